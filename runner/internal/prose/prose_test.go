package prose

import (
	"encoding/base64"
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestRestore(t *testing.T) {
	for _, row := range []struct{ why, path, recorded, now, want, found string }{
		{"only the text is restored", "b", `{"b":"x","to":1}`, `{"b":"y","to":2}`, `{"b":"x","to":2}`, "b:x>y"},
		{"an equal text is no rewording", "b", `{"b":"x"}`, `{"b":"x"}`, `{"b":"x"}`, ""},
		{"a path passes through a list", "n.*", `{"n":[{"t":"x"}]}`, `{"n":[{"t":"y"}]}`, `{"n":[{"t":"x"}]}`, "n.t:x>y"},
		{"a list of paragraphs is one text", "b", `{"b":["x","y"]}`, `{"b":["z"]}`, `{"b":["x","y"]}`, "b:x\ny>z"},
		{"a renamed argument, with the old name in the rule", "b", `{"b":"x"}`, `{"c":"y"}`, `{"c":"x"}`, "c:x>y"},
		{"and with the new one", "c", `{"b":"x"}`, `{"c":"y"}`, `{"c":"x"}`, "c:x>y"},
		{"a text that is gone stays gone", "b", `{"b":"x"}`, `{"b":null}`, `{"b":null}`, ""},
		{"a number is no prose", "b", `{"b":1}`, `{"b":2}`, `{"b":2}`, ""},
	} {
		got, list := Restore(trace.JSON(row.recorded), trace.JSON(row.now), []string{row.path})
		found := ""
		for _, r := range list {
			found += r.Path + ":" + r.Recorded + ">" + r.Now
		}
		if string(got) != row.want || found != row.found {
			t.Errorf("%s: got %s and %q, want %s and %q", row.why, got, found, row.want, row.found)
		}
	}
}

func TestRestoreIn(t *testing.T) {
	r := Rewording{
		Recorded: "Hello Zoë, your parcel has left our store.\nIt arrives on March 9.",
		Now:      "Good news & thanks: we've sent the parcel.\nExpect it by 9 March.\nRegards",
	}
	type carrier func(text string) string
	field := func(format string) carrier {
		return func(text string) string { return string(trace.String(fmt.Sprintf(format, text))) }
	}
	asHTML := func(text string) string {
		return field("<p>%s</p>")(strings.NewReplacer("&", "&amp;", "'", "&#39;", "\n", "<br>").Replace(text))
	}
	mime := func(to string) carrier {
		return func(text string) string {
			part := base64.StdEncoding.EncodeToString([]byte(text))
			message := "To: " + to + "\r\nContent-Transfer-Encoding: base64\r\n\r\n" + part[:76] + "\r\n" + part[76:] + "\r\n"
			return field("%s")(base64.URLEncoding.EncodeToString([]byte(message)))
		}
	}
	quotedIn := func(format string) carrier {
		return func(text string) string { return field(format)(string(trace.String(text))) }
	}
	inXML := func(to string) carrier {
		return func(text string) string { return field("<to>" + to + "</to><say>%s</say>")(html.EscapeString(text)) }
	}
	blocks := func(text string) string { return `["` + strings.ReplaceAll(text, "\n", `","`) + `"]` }
	for _, row := range []struct {
		why           string
		recorded, now carrier
		equal         bool
	}{
		{"the text itself", field("%s"), field("%s"), true},
		{"in a template", field("%s -- Larch"), field("%s -- Larch"), true},
		{"a changed template shows", field("%s -- Larch"), field("%s -- Birch"), false},
		{"in JSON inside a string", quotedIn(`{"to":"ops","say":%s}`), quotedIn(`{"say": %s, "to": "ops"}`), true},
		{"whose other fields show", quotedIn(`{"to":"ops","say":%s}`), quotedIn(`{"to":"all","say":%s}`), false},
		{"quoted in GraphQL", quotedIn(`{ post(to: OPS, say: %s) }`), quotedIn(`{ post(to: OPS, say: %s) }`), true},
		{"whose other arguments show", quotedIn(`{ post(to: OPS, say: %s) }`), quotedIn(`{ post(to: ALL, say: %s) }`), false},
		{"escaped in XML", inXML("ops"), inXML("ops"), true},
		{"whose other elements show", inXML("ops"), inXML("all"), false},
		{"as HTML", asHTML, asHTML, true},
		{"a block for each paragraph", blocks, blocks, true},
		{"a preview", field("%.25s"), field("%.25s"), true},
		{"a text that is now cut short shows", field("%s"), field("%.25s"), false},
		{"in a raw message", mime("a@a.example"), mime("a@a.example"), true},
		{"whose recipient shows", mime("a@a.example"), mime("b@a.example"), false},
		{"a field that is not from the text shows", field("%.0sfirst class post"), field("%.0ssecond class post"), false},
		{"as does one that no longer is", field("%s"), field("%.0sNone"), false},
	} {
		recorded := trace.Canonical(trace.JSON(`{"body":{"v":` + row.recorded(r.Recorded) + `}}`))
		now := trace.Canonical(trace.JSON(`{"body":{"v":` + row.now(r.Now) + `}}`))
		if got := r.RestoreIn(recorded, now); (string(got) == string(recorded)) != row.equal {
			t.Errorf("%s: got %s for the recorded %s", row.why, got, recorded)
		}
	}
}
