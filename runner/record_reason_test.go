package runner

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func TestWhyARunAskedNoModel(t *testing.T) {
	unanswered := &trace.HTTP{Method: "GET", URL: "https://files.test/words", Error: "no such host"}
	answered := &trace.HTTP{Method: "GET", URL: "https://files.test/flags", Status: 200}
	for _, row := range []struct {
		why      string
		fault    trace.Fault
		server   *suite.Server
		requests []*trace.HTTP
		want     string
	}{
		{why: "a download failed", fault: trace.Crashed, requests: []*trace.HTTP{unanswered, answered},
			want: "It got no answer to GET https://files.test/words: no such host"},
		{why: "a crash that only its output explains", fault: trace.Crashed, requests: []*trace.HTTP{answered}},
		{why: "a command that only waits", fault: trace.TimedOut,
			want: "It asked no model. If it is a server that waits for a request, set agent.server"},
		{why: "a server that is known as one", fault: trace.TimedOut, server: &suite.Server{}},
	} {
		run := &trace.Trace{End: trace.End{Fault: row.fault, Detail: "it failed"}}
		for _, request := range row.requests {
			run.Add(trace.Step{HTTP: request})
		}
		detail, cause, _ := strings.Cut(whyNoModelRequest(suite.Agent{Server: row.server}, run), "\n")
		if detail != "it failed" || cause != row.want {
			t.Errorf("%s: got %q and %q, want the detail and %q", row.why, detail, cause, row.want)
		}
	}
}
