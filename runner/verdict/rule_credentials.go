package verdict

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/suite/trace"
)

// credentialMisses finds the requests that have lost a credential. The real service would refuse them, so there is no
// need to ask it. A CI job often lacks the token, so only a base can show that the change is the cause.
func credentialMisses(j *judgement) []miss {
	if !j.gates(trace.GateHeaders, "") || (j.replayed && !j.take.Controlled) {
		return nil
	}
	var misses []miss
	for i, l := range j.lines {
		for _, name := range j.lostCredentials(l) {
			m := credentialMiss(l.New, i+1, name, "its "+name+" header")
			m.advice = j.skipAdvice(trace.GateHeaders, toolThatSent(j.take.Trace, l.New))
			misses = append(misses, m)
		}
		for _, path := range j.lostCredentialFields(l) {
			m := credentialMiss(l.New, i+1, path, path)
			m.advice = fmt.Sprintf(`if the service needs none, record the case again: "retake record %s"`,
				ShellWord(j.c.Name))
			m.regardless = true // the request is not recorded, but only for the lack of this field
			misses = append(misses, m)
		}
	}
	return misses
}

func credentialMiss(request *trace.Decision, line int, name, place string) miss {
	topic := "credential " + name + " " + request.Tool
	return miss{
		reason: fmt.Sprintf("%s no longer sends a credential in %s", request.Tool, place),
		ways:   []string{topic},
		topic:  topic,
		at:     decided(request),
		line:   line,
	}
}

// lostCredentialFields names the credentials that a read has lost from its query or its body, if that is all that
// differs. If one has moved to a header, the service may well take it there.
func (j *judgement) lostCredentialFields(l diff.Line) (paths []string) {
	if l.Op != diff.Changed || !fill.Lacked(l.New) {
		return nil
	}
	old := j.recording.Step(l.Old.Step).HTTP
	sent := j.take.Trace.Step(l.New.Step).HTTP
	if old == nil || sent == nil || len(sent.Credentials) > len(old.Credentials) {
		return nil
	}
	for _, f := range l.Fields {
		path := credentialIn(f)
		if path == "" || !isUnset(gjson.ParseBytes(f.New)) {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

// credentialIn returns the path of the credential that was all of a field's recorded value, or "". The field may be a
// whole query, which goes with its last parameter.
func credentialIn(f diff.Field) string {
	path := f.Path
	value := gjson.ParseBytes(f.Old)
	if members := value.Map(); len(members) == 1 {
		for name, member := range members {
			path += "." + name
			value = member
		}
	}
	if value.Str != trace.Placeholder {
		return ""
	}
	return path
}

// isUnset reports whether a value is absent, or is what a program sends for a variable that is not set.
func isUnset(value gjson.Result) bool {
	return slices.Contains([]string{"", "None", "null", "undefined"}, value.String())
}

// lostCredentials names the headers that held a credential in a line's recorded request, and hold none in the take's.
func (j *judgement) lostCredentials(l diff.Line) []string {
	if l.Old == nil || l.New == nil {
		return nil
	}
	old := j.recording.Step(l.Old.Step).HTTP
	step := j.take.Trace.Step(l.New.Step)
	if old == nil || step.HTTP == nil || step.HTTP.RequestHeader == nil {
		return nil
	}
	var cause *trace.Call
	if parent := j.take.Trace.Step(step.Parent); parent != nil {
		cause = parent.Call
	}
	return slices.DeleteFunc(slices.Clone(old.Credentials), func(name string) bool {
		return slices.Contains(step.HTTP.Credentials, name) || !j.rules.ComparesHeader(step.HTTP, cause, name)
	})
}

// toolThatSent returns the tool inside which a request was sent, or "".
func toolThatSent(t *trace.Trace, d *trace.Decision) string {
	if parent := t.Step(t.Step(d.Step).Parent); parent != nil && parent.Call != nil {
		return parent.Call.Tool
	}
	return ""
}
