package toolrules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestProseArguments(t *testing.T) {
	for _, row := range []struct {
		why, name, schema string
		values            []string
		want              bool
	}{
		{"a sentence needs no telling name", "x", "", []string{"Your refund is on its way."}, true},
		{"German capitalises nouns", "inhalt", "", []string{"Wir erwarten Sie am 12. März, 14.30 Uhr bei uns."}, true},
		{"a question", "frage", "", []string{"Was kostet eine Impfung für die Reise?"}, true},
		{"Japanese has no spaces", "本文", "", []string{"経費35,000円を申請しましたので、ご承認をお願いいたします。"}, true},
		{"Thai has no full stop", "x", "", []string{"ขอบคุณที่ใช้บริการของเราคำสั่งซื้อของคุณกำลังจัดส่ง"}, true},
		{"Arabic has no capitals", "x", "", []string{"هل يمكنني إلغاء الطلب اليوم؟"}, true},
		{"a long clause", "reason", "", []string{"customer says the parcel never arrived at her door"}, true},
		{"ids and links may be in it", "x", "", []string{"User mia_li_3668 asks about https://a.test/?b=c&d=e again."}, true},
		{"an HTML e-mail", "html", "", []string{`<p class="a">Thank you for your order.</p><br/>`}, true},
		{"a letter", "x", "", []string{"Hi Mia,\n\nWe have refunded $30 (order 41).\n\nBest,\nLarch"}, true},
		{"a sentence may start like SQL", "x", "", []string{"Select a seat from the map, please."}, true},
		{"a subject is short", "subject", "", []string{"Your receipt"}, true},
		{"a description names it", "s", `{"description":"A summary of the issue"}`, []string{"wants a refund"}, true},
		{"a note may be terse at times", "note", "", []string{"ok", "done", "called her back"}, true},

		{"a short label", "reason", "", []string{"no longer needed"}, false},
		{"a short answer is a value", "answer", "", []string{"New York"}, false},
		{"an enum", "x", `{"anyOf":[{"enum":["I do not need it any more."]}]}`, []string{"I do not need it any more."}, false},
		{"one sentence among labels", "value", "", []string{"open", "closed", "She will call us back."}, false},
		{"an address", "to", "", []string{"9 Elm Road, Apt. 4, Springfield."}, false},
		{"a Spanish address", "destino", "", []string{"Avenida de la Constitución 12, piso tercero, Sevilla"}, false},
		{"a Japanese address", "住所", "", []string{"東京都千代田区丸の内一丁目九番一号"}, false},
		{"a product", "item", "", []string{"Sony Wireless Noise Cancelling Headphones Black Edition"}, false},
		{"a list", "tags", "", []string{"red, green, blue, yellow, black, white, grey"}, false},
		{"a path", "text", "", []string{"docs/how to/set up.md"}, false},
		{"SQL", "query", "", []string{"select name from users where city is not null order by name"}, false},
		{"SQL that holds a sentence", "x", "", []string{"UPDATE notes SET body = 'We will call you back today.'"}, false},
		{"SQL on several lines", "query", "", []string{"SELECT c.Id, c.Name\nFROM customers c\nJOIN invoices i ON c.Id = i.Id\nORDER BY total DESC"}, false},
		{"SQL in mixed case", "query", "", []string{"Select name\nFrom notes Where body is 'Call us.';"}, false},
		{"Cypher", "query", "", []string{"MATCH (n) WHERE n IS NOT NULL RETURN n LIMIT 5"}, false},
		{"a shell command", "x", "", []string{`jj describe -m "Fix the bug in the parser."`}, false},
		{"a command by its name", "command", "", []string{"say the build is done and all is well"}, false},
		{"Python", "content", "", []string{"def add(a, b):\n    # This adds the two numbers.\n    return a + b\n"}, false},
		{"code with no keyword", "content", "", []string{"// Pay what is due.\ntotal = sum(items);\npay(total);"}, false},
		{"YAML", "content", "", []string{"name: web\nimage: nginx\nrestart: always\nuser: root\n"}, false},
		{"JSON", "body", "", []string{`{"note": "We will call you back today."}`}, false},
		{"code in one call of two", "content", "", []string{"This explains the tool.", "import os\n"}, false},
	} {
		tool := &Tool{Schema: fmt.Appendf(nil, `{"properties":{%q:%s}}`, row.name, cmp.Or(row.schema, "{}"))}
		for _, value := range row.values {
			tool.Calls = append(tool.Calls, fmt.Appendf(nil, "{%q:%s}", row.name, trace.String(value)))
		}
		if got := len(tool.ProseArguments()) == 1; got != row.want {
			t.Errorf("%s: prose is %v for %q", row.why, got, row.values)
		}
	}
}

func TestProsePathsReachIntoListsAndObjects(t *testing.T) {
	const sentence = `"We will call you back."`
	args := `{"mails":[{"to":"a","body":S}],"lines":[S],"a.b":S,"a\nb":S,"n":1}`
	tool := &Tool{Calls: []trace.JSON{trace.JSON(strings.ReplaceAll(args, "S", sentence)), trace.JSON(sentence)}}
	if got := tool.ProseArguments(); !slices.Equal(got, []string{"mails.body", "lines"}) {
		t.Errorf("got %q", got)
	}
}

func TestEffect(t *testing.T) {
	for _, row := range []struct {
		why, name string
		// Each call has its requests, as "METHOD PATH STATUS".
		calls [][]string
		want  trace.Effect
	}{
		{"a listing command", "LS", [][]string{nil}, trace.EffectRead},
		{"a search command anywhere in the name", "file_glob", [][]string{nil}, trace.EffectRead},
		{"a tool that is named for what it is", "retriever_tool", [][]string{nil}, trace.EffectRead},
		{"a reading verb in another language", "akte_lesen", [][]string{nil}, trace.EffectRead},
		{"and a second action there", "buscar_y_reservar", [][]string{nil}, trace.EffectWrite},
		{"a command as the whole name", "git_diff", [][]string{nil}, trace.EffectRead},
		{"but not as a part", "feed_cat", [][]string{nil}, trace.EffectWrite},
		{"a writing verb wins", "grep_and_replace", [][]string{nil}, trace.EffectWrite},
		{"a name without letters", "42", [][]string{nil}, trace.EffectWrite},
		{"only GET", "akte_lesen", [][]string{{"GET /akten/1 200"}, {"GET /s?q=add+or+drop 200"}}, trace.EffectRead},
		{"a POST in any call", "akte", [][]string{{"GET /a 200"}, {"GET /a 200", "POST /a 200"}}, trace.EffectWrite},
		{"a call with no request may write locally", "akte", [][]string{{"GET /a 200"}, nil}, trace.EffectWrite},
		{"a failed GET may have stopped a write", "akte", [][]string{{"GET /a 404"}}, trace.EffectWrite},
		{"a GET of an action", "sms", [][]string{{"GET /sms/send?to=1 200"}}, trace.EffectWrite},
		{"an action in the query", "wiki", [][]string{{"GET /api?action=delete 200"}}, trace.EffectWrite},
		{"a GET by a tool that is named for a write", "notify", [][]string{{"GET /n 200"}}, trace.EffectWrite},
	} {
		recorded := &trace.Trace{}
		for _, requests := range row.calls {
			recorded.Add(trace.Step{Call: &trace.Call{Tool: row.name, Result: &trace.Result{}}})
			call := len(recorded.Steps)
			for _, request := range requests {
				h := &trace.HTTP{}
				if _, err := fmt.Sscan(request, &h.Method, &h.URL, &h.Status); err != nil {
					t.Fatal(err)
				}
				recorded.Add(trace.Step{Parent: call, HTTP: h})
			}
		}
		tools, hints := Tools(recorded)
		if got, why := tools[0].Effect(hints); got != row.want {
			t.Errorf("%s: %s is a %s, since %s", row.why, row.name, got, why)
		}
	}
}
