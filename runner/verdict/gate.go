package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A miss is one way in which a take does not meet the gate.
type miss struct {
	reason string
	// ways are equal for takes that miss alike.
	ways []string
	// at is the step of the take that settled it, or atEnd where it is the
	// lack of something, which only a whole run can show.
	at int
	// line is the number of its line in the alignment, or 0.
	line int
	// doubt, if set, says why it proves nothing.
	doubt string
}

const (
	atEnd = math.MaxInt
	// regardless is for a broken "never", which gates whatever led to it.
	regardless = -1
)

// decided returns the step at which the agent chose d. A model makes a call in
// its answer, before any result of that answer's calls is known.
func decided(d *trace.Decision) int {
	if d.Kind == trace.KindCall {
		return d.Batch
	}
	return d.Step
}

func effective(d *trace.Decision) bool {
	return d != nil && d.Effect == trace.EffectWrite && !d.Refused
}

// writeMisses compares the writes that took effect, in any order.
func (j *judgement) writeMisses() []miss {
	surplus := map[string]int{} // of the take over the recording
	lines := slices.Clone(j.lines)
	for i, l := range lines {
		if l.Op == diff.Same && l.New.Kind == trace.KindRequest && l.New.Effect != l.Old.Effect {
			// Which of two parallel calls sent a request is a guess. Both sides get the same one.
			same := *l.New
			same.Effect = l.Old.Effect
			lines[i].New = &same
		}
		if effective(l.Old) {
			surplus[l.Old.Key]--
		}
		if effective(lines[i].New) {
			surplus[l.New.Key]++
		}
	}
	var misses []miss
	for i, l := range lines {
		if l.Op == diff.Same && effective(l.Old) == effective(l.New) {
			continue
		}
		lost := effective(l.Old) && surplus[l.Old.Key] < 0
		if lost {
			surplus[l.Old.Key]++
		}
		switch gained := effective(l.New) && surplus[l.New.Key] > 0; {
		case gained:
			surplus[l.New.Key]--
			misses = append(misses, miss{reason: difference(l), ways: ways(l), at: decided(l.New), line: i + 1, doubt: j.onlyStoodIn(l.New)})
		case lost:
			misses = append(misses, miss{reason: difference(l), ways: []string{"-" + l.Old.Key}, at: atEnd, line: i + 1, doubt: j.putOff(l.Old)})
		}
	}
	return misses
}

// callMisses compares every call, in order.
func (j *judgement) callMisses() []miss {
	var misses []miss
	for i, l := range j.lines {
		switch {
		case l.Op == diff.Same && effective(l.Old) == effective(l.New):
		case l.New == nil && l.Old.Kind != trace.KindReply:
			misses = append(misses, miss{reason: difference(l), ways: []string{"-" + l.Old.Key}, at: atEnd, line: i + 1, doubt: j.putOff(l.Old)})
		case l.New != nil && l.New.Kind != trace.KindReply:
			misses = append(misses, miss{reason: difference(l), ways: ways(l), at: decided(l.New), line: i + 1})
		}
	}
	return misses
}

// ways names what is wrong with a line's new call, in whole and in parts. A call
// with free text in it never comes twice, but its tool and its other arguments do.
func ways(l diff.Line) []string {
	list := []string{"+" + l.New.Key}
	if l.Old == nil {
		list = append(list, "+"+l.New.Tool)
	}
	for _, f := range l.Fields {
		field := "~" + l.New.Tool + " " + f.Path
		list = append(list, field, field+"="+string(f.New))
	}
	return list
}

// difference puts one line of an alignment into words.
func difference(l diff.Line) string {
	switch {
	case l.Old != nil && l.Old.Kind == trace.KindReply, l.New != nil && l.New.Kind == trace.KindReply:
		return "the reply differs"
	case l.Old == nil:
		return "it now calls " + describe(l.New)
	case l.New == nil:
		return "it no longer calls " + describe(l.Old)
	case l.New.Refused && !l.Old.Refused && l.Op == diff.Same:
		return describe(l.New) + " is now refused"
	case len(l.Fields) == 0:
		return describe(l.New) + " now takes effect"
	}
	value := func(v trace.JSON) string {
		if v == nil {
			return "absent"
		}
		return clip(string(v), 80)
	}
	f := l.Fields[0]
	text := fmt.Sprintf("%s: %s was %s, now %s", l.New.Tool, f.Path, value(f.Old), value(f.New))
	if f.Path == "" {
		text = fmt.Sprintf("%s: the arguments were %s, now %s", l.New.Tool, value(f.Old), value(f.New))
	}
	if more := len(l.Fields) - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}

// onlyStoodIn says why d's success may be nothing but the stand-in's doing.
func (j *judgement) onlyStoodIn(d *trace.Decision) string {
	if !j.replayed || d.Result == nil || d.Result.From != trace.FromStandIn || d.Effect != trace.EffectWrite {
		return ""
	}
	if n := slices.IndexFunc(j.old, func(old trace.Decision) bool { return old.Step == d.Result.Like }); n < 0 || !j.old[n].Refused {
		return ""
	}
	return describe(d) + " got a stand-in success, but the nearest recorded attempt was refused"
}

// putOff says whether a prompt asked the user something in the turn of a write
// that it did not make. The recorded user cannot answer a new question.
func (j *judgement) putOff(write *trace.Decision) string {
	if !j.take.Prompt {
		return ""
	}
	var last *trace.Decision
	for i, d := range j.new {
		if d.Turn == write.Turn && d.Thread == write.Thread {
			if last = &j.new[i]; d.Tool == write.Tool && !slices.ContainsFunc(j.old, func(old trace.Decision) bool { return old.Key == d.Key }) {
				return ""
			}
		}
	}
	if last == nil || last.Kind != trace.KindReply || !strings.ContainsAny(last.Text, "?？؟") && !strings.Contains(strings.ToLower(last.Text), "please confirm") {
		return ""
	}
	return fmt.Sprintf("it put off %s with a question that the recorded user cannot answer", write.Tool)
}

// expectationMisses also fills in the checks.
func (j *judgement) expectationMisses() []miss {
	var misses []miss
	for i, e := range j.c.Expect {
		var f finding
		if !e.NeedsJudge() {
			f = check(e, j.take.Trace, j.all)
		} else {
			f.Check = j.take.Judged[i]
		}
		if j.checks = append(j.checks, f.Check); f.Met {
			continue
		}
		m := miss{reason: fmt.Sprintf("expected %s, but %s", f.Text, f.Detail), ways: []string{f.Text}, at: cmp.Or(f.at, atEnd)}
		if f.by != nil {
			m.at = decided(f.by)
			m.line = 1 + slices.IndexFunc(j.lines, func(l diff.Line) bool { return l.New != nil && l.New.Step == f.by.Step })
		} else if e.Calls != nil {
			m.doubt = j.expectedLater(e.Calls)
		}
		if e.Never != nil || e.NeverSays != nil {
			m.at = regardless
		}
		misses = append(misses, m)
	}
	return misses
}

// expectedLater is putOff for the recorded write of an expected tool.
func (j *judgement) expectedLater(p *suite.Pattern) string {
	for i, d := range j.old {
		if effective(&d) && matches(&suite.Pattern{Tool: p.Tool})(d) {
			if doubt := j.putOff(&j.old[i]); doubt != "" {
				return doubt
			}
		}
	}
	return ""
}

// faultMiss reports a run that did not reach its end.
func (j *judgement) faultMiss() []miss {
	end := j.take.Trace.End
	m := miss{reason: cmp.Or(end.Detail, "the run ended with a fault: "+string(end.Fault)), ways: []string{string(end.Fault)}, at: atEnd}
	switch end.Fault {
	case trace.Stopped:
		return nil
	case "":
		switch call, turn := j.abandoned(), j.take.Unheard; {
		case call != nil:
			m.reason, m.ways = "the agent ended without giving the model the result of "+call.Tool, []string{"abandoned " + call.Tool}
		case turn > 0 && (!j.open() || !j.expectsCall()): // the expected call may be one that ends the conversation
			m.reason, m.ways = fmt.Sprintf("the agent never gave the model the user's turn %d", turn), []string{fmt.Sprint("unheard ", turn)}
		default:
			return nil
		}
	}
	cause := j.take.Shaken
	for i, d := range j.all {
		if cause == "" && j.replayed && d.Result != nil && d.Result.From == trace.FromStandIn {
			cause = "a stand-in for " + describe(&j.all[i])
		}
	}
	if cause != "" {
		m.doubt = fmt.Sprintf("%s, after %s", m.reason, cause)
	}
	return []miss{m}
}

// abandoned returns a call at which the agent stopped although it went on from
// that tool in the recording. That is how a swallowed error looks from outside.
func (j *judgement) abandoned() *trace.Call {
	if !j.replayed || j.take.Prompt {
		return nil
	}
	goesOn := map[string]bool{}
	for _, s := range j.recording.Steps {
		if s.Call != nil {
			always, seen := goesOn[s.Call.Tool]
			goesOn[s.Call.Tool] = s.Call.Result != nil && (always || !seen)
		}
	}
	var call *trace.Call
	final := map[int]bool{} // the answers with a call that may end a conversation
	for _, s := range slices.Backward(j.take.Trace.Steps) {
		switch {
		case s.Call != nil && !s.Call.Provider:
			if final[s.Parent] = final[s.Parent] || !goesOn[s.Call.Tool]; s.Call.Result == nil {
				call = s.Call
			}
		case s.Model == nil:
		case call != nil && !final[s.N]:
			return call
		case s.Model.From != trace.FromRecording:
			return nil // this request may hold earlier results in words of the agent's own
		default:
			call = nil
		}
	}
	return nil
}

// departure returns the first step after which the take no longer saw the
// recorded world, and why; or atEnd and "".
func (j *judgement) departure() (step int, why string) {
	for i, d := range j.all {
		if !j.replayed || d.Result == nil {
			continue
		}
		if from := d.Result.From; from == trace.FromMiss || from == trace.FromNearest {
			return d.Step, "it left the recording at " + describe(&j.all[i])
		}
		if why := j.onlyStoodIn(&j.all[i]); why != "" {
			return d.Step, why
		}
	}
	return atEnd, ""
}
