package httpio

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// A replayed body is redacted and may be decompressed, so the checksums that clients verify are computed anew.

// algorithms are keyed by a name in lower case, without hyphens.
var algorithms = map[string]func() hash.Hash{
	"md5":       md5.New,
	"sha":       sha1.New,
	"sha1":      sha1.New,
	"sha256":    sha256.New,
	"sha512":    sha512.New,
	"crc32":     func() hash.Hash { return crc32.NewIEEE() },
	"crc32c":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"crc64nvme": func() hash.Hash { return crc64.New(crc64.MakeTable(nvmePolynomial)) },
}

const nvmePolynomial = 0x9a6c9329ac4bc9b5

// sum returns a body's checksum, or nil for an algorithm that is not known.
func sum(algorithm string, body []byte) []byte {
	newHash := algorithms[strings.ReplaceAll(strings.ToLower(algorithm), "-", "")]
	if newHash == nil {
		return nil
	}
	h := newHash()
	h.Write(body)
	return h.Sum(nil)
}

// sumsResource reports whether a header holds the checksum of a stored object. That is the body only in the answer to
// a GET: the answer to an upload repeats the checksum of what was uploaded.
func sumsResource(name string) bool {
	return strings.HasPrefix(name, "X-Amz-Checksum-") || name == "X-Goog-Hash" || name == "Digest" ||
		name == "Repr-Digest"
}

// FitChecksums makes the checksums in a response's header those of its body. It replaces the lists that it changes.
func FitChecksums(header http.Header, method string, status int, body []byte) {
	if len(body) == 0 {
		return
	}
	isResource := method == http.MethodGet && status == http.StatusOK
	for name, values := range header {
		ofBody := name == "Content-Md5" || name == "Content-Digest" || name == "X-Amz-Crc32"
		ofResource := isResource && sumsResource(name)
		if !ofBody && !ofResource {
			continue
		}
		fitted := make([]string, len(values))
		for i, value := range values {
			fitted[i] = fitChecksum(name, value, body)
		}
		header[name] = fitted
	}
}

var namedChecksum = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w-]+)=(:?)[A-Za-z0-9+/]+=*`)
})

func fitChecksum(name, value string, body []byte) string {
	inBase64 := func(algorithm, otherwise string) string {
		if digest := sum(algorithm, body); digest != nil {
			return base64.StdEncoding.EncodeToString(digest)
		}
		return otherwise
	}
	algorithm, isAmazons := strings.CutPrefix(name, "X-Amz-Checksum-")
	switch {
	case name == "X-Amz-Crc32":
		return fmt.Sprint(binary.BigEndian.Uint32(sum("crc32", body)))
	case name == "Content-Md5":
		return inBase64("md5", value)
	case isAmazons && strings.Contains(value, "-"):
		return value // a checksum of the parts' checksums, which clients do not verify
	case isAmazons:
		return inBase64(algorithm, value)
	}
	return namedChecksum().ReplaceAllStringFunc(value, func(item string) string {
		m := namedChecksum().FindStringSubmatch(item)
		label := m[1] + "=" + m[2]
		return label + inBase64(m[1], item[len(label):])
	})
}

// FitMessageChecksums returns a response of Amazon SQS with the checksums that its clients expect: those of the
// messages in it, and of the message that the request sent. Any other response is returned as it is.
func FitMessageChecksums(request, response []byte) []byte {
	fit := func(path string, message gjson.Result) {
		if message.Type == gjson.String && gjson.GetBytes(response, path).Exists() {
			response, _ = sjson.SetBytes(response, path, fmt.Sprintf("%x", md5.Sum([]byte(message.Str)))) // it exists
		}
	}
	fit("MD5OfMessageBody", gjson.GetBytes(request, "MessageBody"))
	for i, message := range gjson.GetBytes(response, "Messages").Array() {
		fit(fmt.Sprintf("Messages.%d.MD5OfBody", i), message.Get("Body"))
	}
	return response
}
