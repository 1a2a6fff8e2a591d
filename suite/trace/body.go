package trace

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Body is the bytes of an HTTP message, without any content coding. A file
// holds it as a string, or as {"base64": ...} where it is not UTF-8.
type Body []byte

type binaryBody struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (b Body) MarshalJSON() ([]byte, error) {
	if utf8.Valid(b) {
		return String(string(b)), nil
	}
	return json.Marshal(binaryBody{b})
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Body) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		var text string
		err := json.Unmarshal(data, &text)
		*b = Body(text)
		return err
	}
	var binary binaryBody
	err := json.Unmarshal(data, &binary)
	*b = binary.Base64
	return err
}

func bodyValue(h *HTTP) JSON {
	if len(h.Body) == 0 {
		return nil
	}
	if utf8.Valid(h.Body) && Valid(h.Body) == nil {
		return JSON(h.Body)
	}
	switch kind, params, _ := mime.ParseMediaType(h.Type); {
	case kind == "application/x-www-form-urlencoded":
		return formValue(string(h.Body))
	case strings.HasPrefix(kind, "multipart/"):
		if fields, err := multipartFields(h.Body, params["boundary"]); err == nil {
			return fieldsValue(fields)
		}
	}
	return String(textOrDigest(h.Body))
}

// formValue reads what url.ParseQuery refuses too (a semicolon, a bare percent
// sign), so that one such field does not make the others' order count.
func formValue(form string) JSON {
	fields := url.Values{}
	for pair := range strings.SplitSeq(form, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			fields.Add(unescapeForm(name), unescapeForm(value))
		}
	}
	return fieldsValue(fields)
}

func unescapeForm(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return s
}

// multipartFields reads a form by value, since its boundary differs every time.
func multipartFields(body []byte, boundary string) (url.Values, error) {
	fields := url.Values{}
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means a cut body
			return fields, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		if name := part.FileName(); name != "" {
			fields.Add(part.FormName(), name)
		}
		fields.Add(part.FormName(), textOrDigest(content))
	}
}

// fieldsValue returns a form as an object, in which a repeated field is a list.
func fieldsValue(fields url.Values) JSON {
	var o rawjson.Object
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var values []JSON
		for _, value := range fields[name] {
			values = append(values, String(textOrDigest([]byte(value))))
		}
		value := values[0]
		if len(values) > 1 {
			value = rawjson.List(values...)
		}
		o = o.Set(textOrDigest([]byte(name)), value)
	}
	return o.JSON()
}

// StandsForBytes reports whether a string in a request's arguments is the digest of data that is not text.
func StandsForBytes(text string) bool { return strings.Contains(text, " bytes, sha256 ") }

func textOrDigest(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	return fmt.Sprintf("%d bytes, sha256 %x", len(data), sha256.Sum256(data))
}
