package trace

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func fixture(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func mustDecode(t interface{ Fatalf(string, ...any) }, text string) *Trace {
	decoded, err := Decode("t.jsonl", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%.2000s", err, text)
	}
	return decoded
}

func mustEncode(t interface{ Fatalf(string, ...any) }, run *Trace, r *Redactor) string {
	data, err := Encode(run, r)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(data)
}

// testdata/v1.jsonl is a promise: every later release must open it and find
// these values. Never edit or regenerate it; a new version gets its own file.
func TestVersion1Opens(t *testing.T) {
	tools := `[{"name":"book","description":"Books a trip for the traveller, and charges the card on file."}]`
	first := JSON(`{"role":"user","content":"Book Tromsø"}`)
	want := &Trace{
		Source: "take", Origin: "run-7", Time: time.Date(2027, 3, 2, 8, 0, 0, 0, time.UTC), Input: []string{"Book Tromsø"},
		Traffic: TrafficSealed, Lacks: []Gap{{LacksResult, 7, "cut"}}, End: End{Crashed, "exit status 1", "Traceback", 90},
	}
	for _, step := range []Step{
		{Turn: 1, Thread: 1, Millis: 40, Model: &Model{
			Protocol: "anthropic-messages", Host: "models.test", Served: "m-1", Text: "Booking.", Usage: Usage{9, 4}, From: FromLive,
			Request: Request{"m", JSON(`{"top_p":1.0}`), JSON(`"You book trips."`), JSON(tools), []JSON{first}},
			Answer:  JSON(`{"echo":` + tools + `,"$same":7300000000000000001}`),
		}},
		{Turn: 1, Thread: 1, Parent: 1, Call: &Call{
			ID: "c1", Tool: "book", Args: JSON(`{"to":"TOS"}`), Result: &Result{JSON(`"sold out"`), true, FromRecording, 2, JSON(`{"ok":true}`)},
		}},
		{Turn: 1, Thread: 1, Parent: 2, Millis: 5, HTTP: &HTTP{
			Method: "POST", URL: "https://shop.test/book?v=2", Type: "text/plain", Body: Body("TOS"), Status: 409,
			Header: map[string][]string{"Content-Type": {"image/png"}}, Response: Body("\x89P\xff"), From: FromStandIn, Like: 3,
		}},
		{Turn: 1, Thread: 1, Parent: 2, RPC: &RPC{
			Via: ViaMCP, Server: "shop", Method: ToolsCall, Params: JSON(`{"name":"book","arguments":{"to":"TOS"}}`),
			Result: JSON(`{"content":[]}`), Notices: []JSON{JSON(`{"method":"ping"}`)}, Replies: []JSON{JSON(`{"result":{}}`)},
			From: FromRepeat, Like: 4,
		}},
		{Turn: 1, RPC: &RPC{Via: ViaWrapper, Method: ToolsCall, Params: JSON(`{"name":"log"}`), Error: JSON(`{"message":"full"}`)}},
		{Turn: 1, Thread: 1, Model: &Model{
			Protocol: "anthropic-messages", Status: 429, Answer: JSON(`{"type":"error"}`),
			Request: Request{Messages: []JSON{first, JSON(`{"role":"user","content":"sold out"}`)}},
		}},
		{Turn: 1, Thread: 1, Parent: 6, Call: &Call{Tool: "web_search", Args: String(`{"q":`), Provider: true}},
		{Turn: 1, HTTP: &HTTP{Method: "POST", URL: "/v1/messages", Provider: "anthropic", Undecoded: "no messages", Error: "refused"}},
		{Wrapped: true, RPC: &RPC{Via: ViaMCP, Method: "initialize", Status: 401, Header: JSON(`{"Retry-After":"1"}`), Lost: true}},
	} {
		want.Add(step)
	}
	got, err := Read("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(fixture(t), mustEncode(t, want, nil)); diff != "" {
		t.Errorf("version 1 is written differently:\n%s", diff)
	}
}

func TestDocsNameEveryFieldAndShowATraceThatOpens(t *testing.T) {
	page, err := os.ReadFile("../../docs/trace-format.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []any{headerLine{}, modelLine{}, callLine{}, httpLine{}, rpcLine{}, partLine{}, endLine{}, Gap{}, Result{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(line)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !strings.Contains(string(page), "`"+name+"`") {
				t.Errorf("docs/trace-format.md does not name %q of %T", name, line)
			}
		}
	}
	mustDecode(t, regexp.MustCompile("(?s)```jsonl(.*?)```").FindStringSubmatch(string(page))[1])
}
