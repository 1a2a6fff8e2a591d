package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An HTTP archive lists its exchanges as entries. Browsers, proxies and Polly.js write them.

func isHAR(m members) bool { return m.get("log").Get("entries").IsArray() }

func readHAR(b *builder, rows []row) error {
	var exchanges []exchange
	for i, v := range rows[0].Get("log.entries").Array() {
		request := v.Get("request")
		response := v.Get("response")
		x := exchange{
			method:   strings.ToUpper(request.Get("method").Str),
			url:      request.Get("url").Str,
			status:   max(0, int(response.Get("status").Int())), // -1 is a request that got no response
			start:    parseTime(v.Get("startedDateTime")),
			duration: time.Duration(v.Get("time").Float() * float64(time.Millisecond)),
		}
		var requestErr, responseErr error
		x.request, requestErr = harMessage(request, request.Get("postData"))
		x.response, responseErr = harMessage(response, response.Get("content"))
		if err := cmp.Or(requestErr, responseErr); err != nil {
			return fmt.Errorf("entry %d: a body is not in the encoding that it names: %w", i+1, err)
		}
		exchanges = append(exchanges, x)
	}
	// The format does not promise an order, and Polly.js has its own.
	slices.SortStableFunc(exchanges, func(a, b exchange) int { return a.start.Compare(b.start) })
	return b.exchanges(exchanges)
}

func harMessage(v, content gjson.Result) (httpMessage, error) {
	m := httpMessage{header: http.Header{}}
	for _, h := range v.Get("headers").Array() {
		if name := h.Get("name").Str; !strings.HasPrefix(name, ":") {
			m.header.Add(name, h.Get("value").String())
		}
	}
	if kind := content.Get("mimeType").Str; kind != "" && m.header.Get("Content-Type") == "" {
		m.header.Set("Content-Type", kind)
	}
	text := content.Get("text")
	decode := base64.StdEncoding.DecodeString
	switch {
	case !text.Exists():
		form := url.Values{}
		for _, param := range content.Get("params").Array() {
			form.Add(param.Get("name").Str, param.Get("value").Str)
		}
		m.body = []byte(form.Encode())
		m.absent = content.Get("size").Int() > 0
		return m, nil
	case content.Get("_isBinary").Bool():
		decode = hex.DecodeString
	case content.Get("encoding").Str != "base64":
		m.body = []byte(text.Str)
		return m, nil
	}
	// Polly.js keeps a list of the chunks, each encoded by itself.
	var err error
	m.body, err = joinChunks(unquote(text), decode)
	return m, err
}

// joinChunks decodes a string, or each of a list of strings.
func joinChunks(chunks gjson.Result, decode func(string) ([]byte, error)) ([]byte, error) {
	var body []byte
	for _, chunk := range chunks.Array() {
		data, err := decode(chunk.Str)
		if err != nil {
			return nil, err
		}
		body = append(body, data...)
	}
	return body, nil
}
