package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/retake/retake/suite/trace"
)

// A fixture is the conversation that testdata holds for every protocol.
type fixture struct {
	*Protocol
	path, request, answer, stream string
}

// fatal is what testing.T, testing.F and rapid.T share.
type fatal interface {
	Helper()
	Fatalf(format string, args ...any)
}

func load(t fatal, p *Protocol) fixture {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + p.Name + ".txtar")
	if err != nil {
		t.Fatalf("%v", err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = strings.ReplaceAll(string(file.Data), "\r\n", "\n")
	}
	f := fixture{p, strings.TrimSpace(files["path"]), files["request"], files["answer"], files["stream"]}
	if p == &bedrock {
		f.stream = frames(strings.Split(strings.TrimSpace(f.stream), "\n")...)
	}
	return f
}

func each(t *testing.T, test func(t *testing.T, f fixture)) {
	for _, p := range protocols() {
		t.Run(p.Name, func(t *testing.T) { test(t, load(t, p)) })
	}
}

// frames writes lines of "name payload" as Bedrock's binary stream.
func frames(lines ...string) string {
	var body []byte
	for _, line := range lines {
		name, payload, _ := strings.Cut(line, " ")
		body = appendFrame(body, name, []byte(payload))
	}
	return string(body)
}

func sse(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func parse(t fatal, p *Protocol, path, body string) (*Conversation, Transport) {
	t.Helper()
	r, transport, err := p.ParseRequest(path, []byte(body))
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	return p.Read(r, nil), transport
}

func (f fixture) read(t fatal, body string) *Conversation {
	t.Helper()
	c, _ := parse(t, f.Protocol, f.path, body)
	return c
}

// edited returns the request after replacements, each of which must apply.
func (f fixture) edited(t fatal, pairs ...string) *Conversation {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(f.request, pairs[i]) {
			t.Fatalf("the request has no %s", pairs[i])
		}
	}
	return f.read(t, strings.NewReplacer(pairs...).Replace(f.request))
}

func assembled(t fatal, p *Protocol, body string) (trace.JSON, Answer) {
	t.Helper()
	whole, err := p.Assemble("", []byte(body))
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	answer, _ := p.Answer(whole) // Assemble has checked it
	return whole, answer
}

// restreamed returns what a stream of the answer assembles to.
func restreamed(t fatal, p *Protocol, answer trace.JSON) trace.JSON {
	t.Helper()
	_, body := p.Serve(answer, Transport{Stream: true})
	whole, _ := assembled(t, p, string(body))
	return whole
}

// spelled writes calls as `tool{arguments}=result`.
func spelled(calls ...trace.Call) string {
	var texts []string
	for _, call := range calls {
		text := call.Tool + string(trace.Canonical(call.Args))
		if call.Provider {
			text = "provider:" + text
		} else if call.Result != nil {
			text += "=" + call.Result.Text()
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " ")
}

func history(c *Conversation) string {
	var calls []trace.Call
	for _, pair := range c.Pairs() {
		calls = append(calls, pair.Call)
	}
	return spelled(calls...)
}

// meaning writes all that a request says, apart from its protocol.
func meaning(c *Conversation) string {
	text := fmt.Sprintf("%s\n%q\n%s\n", c.Instructions(), c.UserTurns(), history(c))
	for _, m := range c.Messages() {
		for _, part := range m.Parts {
			if part.Kind == PartMedia || part.Kind == PartText && m.Role == RoleAssistant {
				text += fmt.Sprintln(m.Role, part.Text+part.Media.Type+part.Media.Data)
			}
		}
	}
	for _, tool := range c.Protocol.Tools(c.Request) {
		text += fmt.Sprintf("%s: %s %s\n", tool.Name, tool.Description, trace.Canonical(tool.Schema))
	}
	return text
}

func want[T comparable](t fatal, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func wantJSON[A, B ~string | ~[]byte](t fatal, what string, got A, wanted B) {
	t.Helper()
	want(t, what, string(trace.Canonical(trace.JSON(got))), string(trace.Canonical(trace.JSON(wanted))))
}

// wantEqual checks Equal both ways, and that Digest agrees.
func wantEqual(t fatal, what string, a, b *Conversation, equal bool) {
	t.Helper()
	want(t, what+": Equal, Equal reversed, same Digest", [3]bool{a.Equal(b), b.Equal(a), a.Digest() == b.Digest()}, [3]bool{equal, equal, equal})
}

func wantError(t fatal, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Fatalf("got the error %v, want one that says %q", err, says)
	}
}
