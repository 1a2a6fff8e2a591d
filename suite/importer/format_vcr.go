package importer

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// The cassettes of vcrpy, go-vcr and Ruby's VCR are lists of interactions.

var interactionKeys = []string{"interactions", "http_interactions"}

func isCassette(m members) bool {
	all := m.get(interactionKeys...)
	return all.IsArray() && (all.Get("0.request").IsObject() || !all.Get("0").Exists())
}

func readCassette(b *builder, rows []row) error {
	var exchanges []exchange
	for i, v := range first(rows[0].Result, interactionKeys...).Array() {
		request := v.Get("request")
		response := v.Get("response")
		x := exchange{
			method: strings.ToUpper(request.Get("method").Str),
			url:    first(request, "uri", "url").Str,
			status: int(first(response, "status.code", "code", "status_code").Int()),
			start:  parseTime(v.Get("recorded_at")),
		}
		x.duration, _ = time.ParseDuration(response.Get("duration").Str)
		var requestErr, responseErr error
		x.request, requestErr = cassetteMessage(request)
		x.response, responseErr = cassetteMessage(response)
		if err := cmp.Or(requestErr, responseErr); err != nil {
			return fmt.Errorf("request %d: a body is not base64: %w", i+1, err)
		}
		exchanges = append(exchanges, x)
	}
	return b.exchanges(exchanges)
}

func cassetteMessage(v gjson.Result) (httpMessage, error) {
	const binary = "." + records.BinaryKey
	m := httpMessage{header: headersIn(v.Get("headers"))}
	parsed := v.Get("parsed_body")
	encoded := first(v, "body.base64_string", "body.string"+binary, "body"+binary, "content"+binary)
	var err error
	switch {
	case present(parsed):
		m.body = []byte(parsed.Raw)
	case present(encoded):
		m.body, err = base64.StdEncoding.DecodeString(encoded.Str)
	default:
		m.body = []byte(first(v, "body.string", "body", "content").Str)
	}
	return m, err
}
