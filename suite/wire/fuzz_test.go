package wire

import (
	"testing"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

func wantValid(t *testing.T, what string, raw []byte) {
	t.Helper()
	if err := trace.Valid(raw); err != nil && err.Error() == "not valid JSON" { // wrapping may pass the limit on depth
		t.Fatalf("%s is %v: %s", what, err, raw)
	}
}

func FuzzRequest(f *testing.F) {
	for n, p := range protocols() {
		f.Add(uint8(n), load(f, p).path, []byte(load(f, p).request))
	}
	f.Fuzz(func(t *testing.T, n uint8, path string, body []byte) {
		p := protocols()[int(n)%len(protocols())]
		r, transport, err := p.ParseRequest(path, body)
		if err != nil {
			return
		}
		_, again := p.EncodeRequest(r, transport)
		wantValid(t, "the encoded request", again)
		c := p.Read(r, nil)
		want(t, "length of the digest", len(c.Digest()), 64)
		for _, edited := range []trace.Request{c.WithResults(c.Pairs()).Request, c.WithInstructions("a"), p.WithTools(r, append(p.Tools(r), Tool{Name: "b"}))} {
			_, again = p.EncodeRequest(edited, transport)
			wantValid(t, "the edited request", again)
		}
		for _, to := range protocols() {
			if r, _, err := Translate(c, to); err == nil {
				_, again = to.EncodeRequest(r, Transport{})
				wantValid(t, "the request in "+to.Name, again)
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	for n, p := range protocols() {
		f.Add(uint8(n), []byte(load(f, p).answer))
		f.Add(uint8(n), []byte(load(f, p).stream))
	}
	f.Fuzz(func(t *testing.T, n uint8, body []byte) {
		p := protocols()[int(n)%len(protocols())]
		want(t, "a failure has a message", ReadFailure(500, nil, body).Message != "", true)
		whole, err := p.Assemble("", body)
		if err != nil {
			return
		}
		answer, _ := p.Answer(whole)
		wantValid(t, "the echo", rawjson.List(answer.Echo...))
		for _, call := range answer.Calls {
			wantValid(t, "the arguments", call.Args)
		}
		if _, served := p.Serve(whole, Transport{Stream: true}); len(served) == 0 {
			t.Fatal("nothing was served")
		}
	})
}

func FuzzParseTools(f *testing.F) {
	for _, p := range protocols() {
		f.Add([]byte(load(f, p).request))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if tools, _ := ParseTools(file); tools != nil {
			for _, p := range protocols() {
				wantValid(t, "the tools in "+p.Name, p.WithTools(trace.Request{}, tools).Tools)
			}
		}
	})
}
