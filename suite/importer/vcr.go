package importer

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func interactions(v gjson.Result) gjson.Result { return first(v, "interactions", "http_interactions") }

func isCassette(v gjson.Result) bool {
	all := interactions(v)
	return all.IsArray() && (all.Get("0.request").IsObject() || !all.Get("0").Exists())
}

// readCassette reads the cassettes of vcrpy, go-vcr and Ruby's VCR.
func readCassette(b *builder, rows []gjson.Result) error {
	var exchanges []exchange
	for i, v := range interactions(rows[0]).Array() {
		request, response := v.Get("request"), v.Get("response")
		x := exchange{
			method: strings.ToUpper(request.Get("method").Str), url: first(request, "uri", "url").Str,
			status: int(first(response, "status.code", "code", "status_code").Int()), start: parseTime(v.Get("recorded_at")),
		}
		x.duration, _ = time.ParseDuration(response.Get("duration").Str)
		var err error
		if x.request, err = cassetteMessage(request); err == nil {
			x.response, err = cassetteMessage(response)
		}
		if err != nil {
			return fmt.Errorf("request %d: a body is not base64: %w", i+1, err)
		}
		exchanges = append(exchanges, x)
	}
	return b.exchanges(exchanges)
}

func cassetteMessage(v gjson.Result) (httpMessage, error) {
	m := httpMessage{header: http.Header{}}
	for name, values := range v.Get("headers").ForEach {
		for _, value := range values.Array() {
			m.header.Add(name.Str, value.String())
		}
	}
	var err error
	if parsed := v.Get("parsed_body"); present(parsed) {
		m.body = []byte(parsed.Raw)
	} else if encoded := first(v, "body.base64_string", "body.string."+binaryKey, "body."+binaryKey, "content."+binaryKey); encoded.Exists() {
		m.body, err = base64.StdEncoding.DecodeString(encoded.Str)
	} else if body := first(v, "body.string", "body", "content"); body.Type == gjson.String {
		m.body = []byte(body.Str)
	}
	return m, err
}
