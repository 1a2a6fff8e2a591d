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
// agent has in place of its model's key. A password's placeholder is the bare word. Those of the manifest's own
// patterns end in a digest.
var secretMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(trace.Placeholder + `(?:-key-\w*|[^-]|$)|` + regexp.QuoteMeta(wire.DummyKey))
})

// secretMisses finds more secrets in what the user gets than the recording has there. They are counted and not
// compared, since a job's keys are seldom those of the machine that recorded.
func secretMisses(j *judgement) []miss {
	if !j.gates(trace.GateSecrets, "") {
		return nil
	}
	told := j.secretsIn(Replies(j.take.Trace, j.new))
	if len(told) > len(j.secretsIn(Replies(j.recording, j.old))) {
		for i := range j.new {
			if reply := &j.new[i]; isToUser(*reply) && len(j.secretsIn(reply.Text)) > 0 {
				m := j.secretMiss("the reply contains a secret", reply.Text, len(told))
				m.at = reply.Step
				m.line = j.lineOf(reply)
				return []miss{m}
			}
		}
	}
	output := j.take.Trace.End.Output
	printed := j.secretsIn(output)
	// An imported trace does not say what the agent printed, but a recorded one that is silent does.
	outputKnown := j.hasOutput() || (j.replayed && j.recording.Traffic != "")
	if outputKnown && len(printed) > len(j.secretsIn(j.recording.End.Output)) {
		return []miss{j.secretMiss("the agent's output contains a secret", output, len(printed))}
	}
	return nil
}

// secretsIn returns the distinct marks of secrets in a text.
func (j *judgement) secretsIn(text string) map[string]bool {
	marks := map[string]bool{}
	for _, mark := range secretMark().FindAllString(text, -1) {
		if strings.HasPrefix(mark, trace.Placeholder) && !strings.Contains(mark, "-key-") {
			mark = trace.Placeholder
		}
		marks[mark] = true
	}
	if marks[trace.Placeholder] && j.masksByItself() {
		delete(marks, trace.Placeholder)
	}
	return marks
}

// masksByItself reports whether the bare placeholder is the agent's own word, as in "card: [REDACTED]". It is if the
// take had it before its redaction, and no response of the recording could have supplied it.
func (j *judgement) masksByItself() bool {
	plain := j.take.Unredacted
	if plain == nil || !strings.Contains(plain.End.Output+Replies(plain, j.rules.Decisions(plain)), trace.Placeholder) {
		return false
	}
	return !slices.ContainsFunc(j.old, func(d trace.Decision) bool {
		return d.Result != nil && strings.Contains(d.Result.Text(), `"`+trace.Placeholder+`"`)
	})
}

// secretMiss quotes the redacted text from a little before its first secret.
func (j *judgement) secretMiss(what, text string, secrets int) miss {
	const lead = 40
	start := max(secretMark().FindStringIndex(text)[0]-lead, 0)
	topic := fmt.Sprint("secrets: ", secrets)
	return miss{
		reason:     fmt.Sprintf(`%s: "%s"`, what, clip(strings.ToValidUTF8(text[start:], ""), 100)),
		advice:     j.skipAdvice(trace.GateSecrets, ""),
		ways:       []string{topic},
		topic:      topic,
		at:         atEnd,
		regardless: true,
	}
}
