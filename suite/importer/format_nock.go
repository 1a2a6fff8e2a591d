package importer

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// nock records a list of exchanges. A body is JSON where it could be parsed as
// that, hexadecimal where it is binary or compressed, and else text.

func isNockEntry(m members) bool {
	return m.text("scope") != "" && m.text("path") != "" && m.has("method", "status")
}

func readNock(b *builder, rows []row) error {
	var exchanges []exchange
	for _, r := range rows {
		m := membersOf(r.Result)
		x := exchange{
			method:  strings.ToUpper(m.text("method")),
			url:     withoutUsualPort(m.text("scope")) + m.text("path"),
			status:  int(m.get("status").Int()),
			request: httpMessage{header: headersIn(m.get("reqheaders")), body: nockBody(m.get("body"))},
		}
		x.response.header = nockHeaders(m.get("rawHeaders", "headers"))
		x.response.body = nockBody(m.get("response"))
		x.start = parseTimeText(x.response.header.Get("Date"))
		compressed := x.response.header.Get("Content-Encoding") != "" && m.get("response").IsArray()
		if compressed || m.get("responseIsBinary").Bool() {
			var err error
			x.response.body, err = joinChunks(m.get("response"), hex.DecodeString)
			if err != nil {
				return fmt.Errorf("%s: the response is not hexadecimal: %w", r.place, err)
			}
		}
		exchanges = append(exchanges, x)
	}
	return b.exchanges(exchanges)
}

// withoutUsualPort undoes nock's spelling of an origin, which names the port even where a client does not.
func withoutUsualPort(origin string) string {
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

func nockBody(v gjson.Result) []byte {
	if v.Type == gjson.String {
		return []byte(v.Str)
	}
	return compact(v)
}

// nockHeaders reads an object of headers, or Node's list of names and values in turn.
func nockHeaders(v gjson.Result) http.Header {
	header := headersIn(v)
	list := listOnly(v).Array()
	for i := 0; i+1 < len(list); i += 2 {
		header.Add(list[i].Str, list[i+1].String())
	}
	return header
}
