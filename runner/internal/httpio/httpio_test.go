package httpio

import (
	"net/http"
	"strings"
	"testing"
)

func TestFitChecksums(t *testing.T) {
	// The sums are the published check values of each algorithm, for "123456789".
	const md5 = "JfnnlDI7RTiF9RgfG2JNCw=="
	for _, row := range []struct{ why, method, name, value, want string }{
		{"DynamoDB", "POST", "X-Amz-Crc32", "1", "3421780262"},
		{"Azure's blobs", "GET", "Content-Md5", "AAAA", md5},
		{"S3", "GET", "X-Amz-Checksum-Crc32c", "AAAA", "4waSgw=="},
		{"S3's default", "GET", "X-Amz-Checksum-Crc64nvme", "AAAA", "rosUhgp5mIg="},
		{"no sum", "GET", "X-Amz-Checksum-Type", "FULL_OBJECT", "FULL_OBJECT"},
		{"a sum of parts", "GET", "X-Amz-Checksum-Crc32", "AAAA-3", "AAAA-3"},
		{"the sum of an upload", "PUT", "X-Amz-Checksum-Crc32", "AAAA", "AAAA"},
		{"Google's", "GET", "X-Goog-Hash", "crc32c=AAAA==, md5=AAAA", "crc32c=4waSgw==, md5=" + md5},
		{"RFC 9530", "POST", "Content-Digest", "md5=:AAAA:, other=:BB==:", "md5=:" + md5 + ":, other=:BB==:"},
	} {
		header := http.Header{row.name: {row.value}}
		FitChecksums(header, row.method, http.StatusOK, []byte("123456789"))
		if got := header.Get(row.name); got != row.want {
			t.Errorf("%s: got %s, want %s", row.why, got, row.want)
		}
	}
}

func TestFitMessageChecksums(t *testing.T) {
	const sum = "25f9e794323b453885f5181f1b624d0b"
	got := FitMessageChecksums([]byte(`{"MessageBody":"123456789"}`),
		[]byte(`{"MD5OfMessageBody":"0","Messages":[{"Body":"123456789","MD5OfBody":"0"}]}`))
	if strings.Count(string(got), sum) != 2 {
		t.Errorf("got %s", got)
	}
}

func TestNarrow(t *testing.T) {
	whole := Response{Body: []byte("AAAABBBB"), Header: http.Header{
		"Etag": {`"v1"`}, "Last-Modified": {"Wed, 02 Apr 2031 08:00:00 GMT"}, "X-Goog-Hash": {"md5=AAAA"},
	}}
	for _, row := range []struct {
		name, value string
		status      int
		body        string
	}{
		{"range", "bytes=-3", 206, "BBB"},
		{"if-none-match", `"v1"`, 304, ""},
		{"if-none-match", `"v0"`, 200, "AAAABBBB"},
		{"if-modified-since", "Wed, 02 Apr 2031 09:00:00 GMT", 304, ""},
		{"if-match", `"v0"`, 412, ""},
	} {
		got := Narrow(whole, map[string]string{row.name: row.value})
		hasSum := got.Header.Get("X-Goog-Hash") != ""
		if got.Status != row.status || string(got.Body) != row.body || hasSum != (row.status == 200) {
			t.Errorf("%s: %s: got %d %q, %v", row.name, row.value, got.Status, got.Body, got.Header)
		}
	}
}

func TestDecodeLeavesOutTheSignaturesOfAnUploadToAWS(t *testing.T) {
	const framed = "2;chunk-signature=ab12\r\nhi\r\n0;chunk-signature=cd34\r\nx-amz-checksum-crc32:2JMqrA==\r\n\r\n"
	got, err := Decode(http.Header{"Content-Encoding": {"aws-chunked"}}, []byte(framed))
	if string(got) != "hi" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDecodeStartReadsACutBody(t *testing.T) {
	zipped := Gzip([]byte("one two"))
	if got := DecodeStart(http.Header{"Content-Encoding": {"gzip"}}, zipped[:len(zipped)-8]); string(got) != "one two" {
		t.Errorf("got %q", got)
	}
}
