package accept

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// keepUnchanged gives the steps of a take that repeat its recording the
// recording's ids, times and token counts. A live model never repeats those, so
// without this an accepted take would rewrite every line of its trace.
func keepUnchanged(take, recording *trace.Trace) {
	r := &renamer{take: take, outsideModel: textOutsideModel(take)}
	for i, step := range take.Steps[:min(len(take.Steps), len(recording.Steps))] {
		old := recording.Steps[i]
		switch {
		case step.Model != nil && old.Model != nil:
			if !sameDecision(take, step, recording, old) || !r.adopt(step.Model, old.Model) {
				continue
			}
		case !sameSubject(step, old):
			continue
		}
		step.Millis = old.Millis
	}
	if take.End.Output == recording.End.Output {
		take.End.Millis = recording.End.Millis
	}
	r.rename()
}

// sameSubject reports whether two steps are of one tool, address or method.
func sameSubject(a, b *trace.Step) bool {
	switch {
	case a.Call != nil && b.Call != nil:
		return a.Call.Tool == b.Call.Tool
	case a.HTTP != nil && b.HTTP != nil:
		return a.HTTP.URL == b.HTTP.URL
	case a.RPC != nil && b.RPC != nil:
		return a.RPC.Method == b.RPC.Method
	}
	return false
}

// sameDecision reports whether two answers of one model say and call the same, at about the same cost.
// A cost that has moved by a tenth is news, since the growth of later runs is measured from it.
func sameDecision(take *trace.Trace, step *trace.Step, recording *trace.Trace, old *trace.Step) bool {
	a := step.Model
	b := old.Model
	tokens := a.Usage.Input + a.Usage.Output
	oldTokens := b.Usage.Input + b.Usage.Output
	sameCost := 10*max(tokens-oldTokens, oldTokens-tokens) <= oldTokens
	sameModel := a.Protocol == b.Protocol && a.Served == b.Served && a.Status == b.Status
	return sameModel && sameCost && a.Text == b.Text && slices.Equal(callsOf(take, step), callsOf(recording, old))
}

func callsOf(t *trace.Trace, answer *trace.Step) []string {
	var calls []string
	for _, step := range t.Steps[answer.N:] {
		if step.Call != nil && step.Parent == answer.N {
			calls = append(calls, step.Call.Tool+" "+string(trace.Canonical(step.Call.Args)))
		}
	}
	return calls
}

// A renamer puts recorded answers into a take, and their ids wherever the take's requests repeat its own.
type renamer struct {
	take *trace.Trace
	// outsideModel is all of the take's text that is no model's request or answer.
	outsideModel []byte
	// pairs holds each of the take's ids, as JSON, and then the recorded one that replaces it.
	pairs []string
}

// isIDField reports whether the path of an answer's field names an id, or the build that served it.
func isIDField(path string) bool {
	endsWith := func(ending string) bool { return strings.HasSuffix("."+path, ending) }
	return slices.ContainsFunc([]string{".id", "_id", "Id", "fingerprint"}, endsWith)
}

// adopt replaces an answer by the recorded one, if they differ only in ids and counts. Anything
// else, such as the signature of the model's thinking, is the answer's own, and later requests repeat it.
func (r *renamer) adopt(m, old *trace.Model) bool {
	var pairs []string
	for _, field := range diff.Fields(old.Answer, m.Answer) {
		was := gjson.ParseBytes(field.Old)
		is := gjson.ParseBytes(field.New)
		isID := was.Type == gjson.String && is.Type == gjson.String && isIDField(field.Path)
		switch {
		case was.Type == gjson.Number && is.Type == gjson.Number:
		case isID && !r.isRepeated(is):
		case isID && r.canRename(m, is, was):
			pairs = append(pairs, is.Raw, was.Raw)
		default:
			return false
		}
	}
	r.pairs = append(r.pairs, pairs...)
	m.Answer = old.Answer
	m.Usage = old.Usage
	return true
}

// isRepeated reports whether an id of an answer occurs in the take's calls or requests.
func (r *renamer) isRepeated(id gjson.Result) bool {
	holdsID := func(value trace.JSON) bool { return bytes.Contains(value, []byte(id.Raw)) }
	for _, step := range r.take.Steps {
		if step.Call != nil && step.Call.ID == id.Str {
			return true
		}
		m := step.Model
		if m != nil && (holdsID(m.Request.Params) || slices.ContainsFunc(m.Request.Messages, holdsID)) {
			return true
		}
	}
	return bytes.Contains(r.outsideModel, []byte(id.Str))
}

// canRename reports whether an id of m's answer stands for nothing else, in
// either spelling. One that the agent passed on to a tool is part of what the tool sent.
func (r *renamer) canRename(m *trace.Model, id, recorded gjson.Result) bool {
	for _, step := range r.take.Steps {
		other := step.Model
		if other == nil || other == m {
			continue
		}
		if bytes.Contains(other.Answer, []byte(id.Raw)) || bytes.Contains(other.Answer, []byte(recorded.Raw)) {
			return false
		}
	}
	return !bytes.Contains(r.outsideModel, []byte(id.Str)) && !r.isRepeated(recorded)
}

func textOutsideModel(t *trace.Trace) []byte {
	values := []any{t.End}
	for _, step := range t.Steps {
		values = append(values, step.HTTP, step.RPC)
		if step.Call != nil {
			values = append(values, step.Call.Args, step.Call.Result)
		}
	}
	text, _ := json.Marshal(values) // they were read from JSON
	return text
}

func (r *renamer) rename() {
	if len(r.pairs) == 0 {
		return
	}
	replacer := strings.NewReplacer(r.pairs...)
	// Requests share their messages, and a long conversation would not fit in memory if each had its own.
	renamed := map[string]trace.JSON{"": nil}
	rename := func(value trace.JSON) trace.JSON {
		if _, ok := renamed[string(value)]; !ok {
			renamed[string(value)] = trace.JSON(replacer.Replace(string(value)))
		}
		return renamed[string(value)]
	}
	for _, step := range r.take.Steps {
		switch {
		case step.Call != nil:
			step.Call.ID = gjson.ParseBytes(rename(trace.String(step.Call.ID))).Str
		case step.Model != nil:
			request := &step.Model.Request
			request.Params = rename(request.Params)
			request.Messages = slices.Clone(request.Messages)
			for i, message := range request.Messages {
				request.Messages[i] = rename(message)
			}
		}
	}
}
