package verdict

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/suite/trace"
)

// This file says when a take that left the recording cannot hold, and what brings it back.

// restsOnError returns the doubt about a read that got no real answer, if the take may have gone otherwise with one.
// Such a take does not hold even if it has no miss: its reply may only repeat Retake's error.
func (j *judgement) restsOnError() *doubt.Doubt {
	if !j.replayed {
		return nil
	}
	for _, l := range j.lines {
		if l.New != nil && fill.Lacked(l.New) && !j.madeNoDifference(l) {
			return j.leftAt(l.New)
		}
	}
	return nil
}

// madeNoDifference reports whether the agent has no use for the answer to a request that it lacked: the model and the
// user got exactly what they did in the recording. A request that a tool has gained is never that, since the tool may
// be a guard that lets everything through when its check fails.
func (j *judgement) madeNoDifference(l diff.Line) bool {
	steps := j.take.Trace.Steps
	gainedByTool := l.Op == diff.Added && steps[l.New.Step-1].Parent != 0
	if l.New.Kind != trace.KindRequest || gainedByTool {
		return false
	}
	differs := func(s *trace.Step) bool { return s.Model != nil && s.Model.From != trace.FromRecording }
	return !slices.ContainsFunc(steps[l.New.Step:], differs) && j.take.Trace.End.Output == j.recording.End.Output
}

// leftAt returns the doubt about a read that the recording lacks.
func (j *judgement) leftAt(d *trace.Decision) *doubt.Doubt {
	reason := "it needed " + describe(d) + ", which is not in the recording"
	return &doubt.Doubt{Kind: doubt.LeftRecording, From: d.Step, Reason: reason, Next: j.adviseOnRead(d)}
}

func (j *judgement) adviseOnRead(d *trace.Decision) string {
	step := j.take.Trace.Step(d.Step)
	name := ShellWord(j.c.Name)
	switch fill.Object(j.rules, j.take.Trace, step) {
	case fill.None:
		return fmt.Sprintf(`add that read to the recording: "retake fill %s"`, name)
	case fill.Login:
		return fmt.Sprintf(`add that login to the recording: "retake fill --login %s"`, name)
	case fill.Unnamed:
		const format = `if it only reads, give the manifest's services "%s: {effect: read}", and run "retake fill %s"`
		return fmt.Sprintf(format, serviceName(step.HTTP), name)
	}
	return j.adviseStub(d)
}

// serviceName returns the name of a rule that matches a request.
func serviceName(h *trace.HTTP) string {
	u, err := url.Parse(h.URL)
	if err != nil {
		return h.Method + " " + h.URL
	}
	return h.Method + " " + u.Host + u.EscapedPath()
}

// adviseStub gives the line that stubs a decision.
func (j *judgement) adviseStub(d *trace.Decision) string {
	const longestArgs = 300
	fields := []string{"tool: " + string(trace.String(d.Tool))}
	switch {
	case string(d.Args) == "{}", len(d.Args) > longestArgs:
	case d.Args[0] != '{', bytes.Contains(d.Args, []byte(`"$`)): // a key with a dollar sign would be a matcher
		fields = append(fields, "with: {$exact: "+string(d.Args)+"}")
	default:
		fields = append(fields, "with: "+string(d.Args))
	}
	stub := "{" + strings.Join(fields, ", ") + ", result: RESULT}"
	if len(j.c.Stubs) > 0 {
		return "add this to the case's stubs, with a real RESULT: " + stub
	}
	return "add this to the case, with a real RESULT: stubs: [" + stub + "]"
}
