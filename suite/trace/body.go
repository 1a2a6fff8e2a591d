package trace

import (
	"encoding/json"
	"unicode/utf8"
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
