package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// secretMark matches what stands for a credential in a take: the placeholder of a redacted one, and the dummy that an
// agent has in place of its model's key. The placeholders of the manifest's own patterns end in a digest.
var secretMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(trace.Placeholder + `(?:-key-|[^-]|$)|` + regexp.QuoteMeta(wire.DummyKey))
})

// secretMisses finds a secret in what the user gets, where the recording has none there.
func secretMisses(j *judgement) []miss {
	if !j.gates(trace.GateSecrets, "") {
		return nil
	}
	for i := range j.new {
		reply := &j.new[i]
		if !tellsSecret(*reply) || slices.ContainsFunc(j.old, tellsSecret) {
			continue
		}
		m := j.secretMiss("the reply holds a secret", reply.Text)
		m.at = reply.Step
		m.line = j.lineOf(reply)
		return []miss{m}
	}
	output := j.take.Trace.End.Output
	if secretMark().MatchString(output) && !secretMark().MatchString(j.recording.End.Output) && j.hasOutput() {
		return []miss{j.secretMiss("the agent's output holds a secret", output)}
	}
	return nil
}

func tellsSecret(d trace.Decision) bool {
	return d.Kind == trace.KindReply && !d.Inside && secretMark().MatchString(d.Text)
}

// secretMiss quotes the redacted text from a little before its secret.
func (j *judgement) secretMiss(what, text string) miss {
	const lead = 40
	start := max(secretMark().FindStringIndex(text)[0]-lead, 0)
	return miss{
		reason:     fmt.Sprintf(`%s: "%s"`, what, clip(strings.ToValidUTF8(text[start:], ""), 100)),
		advice:     j.skipAdvice(trace.GateSecrets, ""),
		ways:       []string{"secret"},
		topic:      "secret",
		at:         atEnd,
		regardless: true,
	}
}
