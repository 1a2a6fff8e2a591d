package verdict

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/suite/trace"
)

// A live model never words an e-mail the same way twice. So before the decisions are aligned, this file puts the
// recorded words into the take's arguments under "text". The rules about writes then see no wording at all.
// rule_prose.go and rule_meaning.go judge the words that were taken out, and the report shows them.

// A rewordedCall is a call of the take's that stands for a recorded one, in other words.
type rewordedCall struct {
	old, new *trace.Decision
	// restored are the new arguments with the recorded words.
	restored trace.JSON
	texts    []prose.Rewording
}

// restoreWording sets j.reworded, and edits j.new.
func (j *judgement) restoreWording() {
	j.reworded = j.pairProse()
	for _, call := range j.reworded {
		setArgs(call.new, call.restored)
		for _, text := range call.texts {
			for _, request := range requestsOf(j.new, call.new) {
				for _, recorded := range requestsOf(j.old, call.old) {
					setArgs(request, text.RestoreIn(recorded.Args, request.Args))
				}
			}
		}
	}
	if j.take.Prompt && j.reworded != nil {
		j.old = slices.DeleteFunc(slices.Clone(j.old), j.couldNotRepeat)
	}
}

// couldNotRepeat reports whether a prompt's take lacks a recorded decision only because that was made inside a call
// which the take rewords. A prompt runs no tools, and gets what happened inside one only for an equal call.
func (j *judgement) couldNotRepeat(old trace.Decision) bool {
	for step := j.recording.Step(old.Step); step != nil; step = j.recording.Step(step.Parent) {
		if slices.ContainsFunc(j.reworded, func(call rewordedCall) bool { return call.old.Step == step.Parent }) {
			return !slices.ContainsFunc(j.new, func(new trace.Decision) bool { return new.Key == old.Key })
		}
	}
	return false
}

func setArgs(d *trace.Decision, args trace.JSON) {
	d.Key = strings.Replace(d.Key, string(d.Args), string(args), 1)
	d.Args = args
}

// requestsOf returns the requests that a call may have sent. Which of several parallel calls sent one is a guess.
func requestsOf(decisions []trace.Decision, call *trace.Decision) (requests []*trace.Decision) {
	for i := range decisions {
		d := &decisions[i]
		if call.Kind == trace.KindCall && d.Kind == trace.KindRequest && d.Batch == call.Batch {
			requests = append(requests, d)
		}
	}
	return requests
}

// pairProse gives each recorded call that has prose the nearest call of the take's, and returns the reworded pairs.
func (j *judgement) pairProse() []rewordedCall {
	type pair struct {
		rewordedCall
		distance int
	}
	firstLive := j.firstLiveStep()
	if firstLive == atEnd || !hasProse(j.rules) {
		return nil
	}
	var pairs []pair
	for i := range j.new {
		new := &j.new[i]
		if new.Kind == trace.KindReply {
			continue
		}
		for k := range j.old {
			old := &j.old[k]
			paths := slices.Concat(j.rules.Tools[old.Tool].Text, j.rules.Tools[new.Tool].Text)
			if len(paths) == 0 || !j.standsFor(new, old) {
				continue
			}
			call := rewordedCall{old: old, new: new, restored: new.Args}
			if new.Step > firstLive { // before that, only code can have changed a text
				call.restored, call.texts = prose.Restore(old.Args, new.Args, paths)
			}
			pairs = append(pairs, pair{call, call.distance()})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	var reworded []rewordedCall
	partner := map[*trace.Decision]*trace.Decision{}
	take := func(p pair) {
		partner[p.new] = p.old
		if p.texts != nil {
			reworded = append(reworded, p.rewordedCall)
		}
	}
	for _, p := range pairs {
		if partner[p.old] == nil && partner[p.new] == nil {
			partner[p.old] = p.new
			take(p)
		}
	}
	// A prompt starts each turn from the recorded history, so it may make a write early and then again in other words.
	for _, p := range pairs {
		again := partner[p.old]
		isEarly := j.take.Prompt && again != nil && partner[p.new] == nil && p.new.Turn < again.Turn
		if isEarly && effective(p.new) && bytes.Equal(p.restored, p.old.Args) {
			markEarly(p.new)
			take(p)
		}
	}
	return reworded
}

func hasProse(rules *trace.Rules) bool {
	for _, tool := range rules.Tools {
		if len(tool.Text) > 0 {
			return true
		}
	}
	return false
}

// markEarly lets a write count only in the later turn that makes it again.
func markEarly(d *trace.Decision) {
	d.Effect = trace.EffectRead
	d.Result = new(*cmp.Or(d.Result, &trace.Result{}))
	d.Result.From = trace.FromEarly
}

// distance ranks the ways to pair calls of one tool: by whether they took effect, then by their other arguments,
// by their values, by their turns, and then by their words.
func (c rewordedCall) distance() int {
	textsDiffer := slices.ContainsFunc(c.texts, func(text prose.Rewording) bool { return changedValues(text) != nil })
	return 16*count(c.old.Refused != c.new.Refused) +
		8*count(!bytes.Equal(c.restored, c.old.Args)) +
		4*count(textsDiffer) +
		2*count(c.old.Turn != c.new.Turn) +
		count(c.texts != nil)
}

// firstLiveStep returns the take's first step at which a model chose its own words, or atEnd.
func (j *judgement) firstLiveStep() int {
	if !j.replayed {
		return 0
	}
	for _, s := range j.take.Trace.Steps {
		if s.Model != nil && (s.Model.From == trace.FromLive || s.Model.From == trace.FromSaved) {
			return s.N
		}
	}
	return atEnd
}

// standsFor reports whether new is a call of the tool that old called, which may have another name by now.
func (j *judgement) standsFor(new, old *trace.Decision) bool {
	if new.Kind != old.Kind {
		return false
	}
	if new.Tool == old.Tool || j.rules.Tools[new.Tool].Was == old.Tool {
		return true
	}
	if slices.ContainsFunc(j.old, func(d trace.Decision) bool { return d.Tool == new.Tool }) {
		return false
	}
	recorded := requestsOf(j.old, old)
	return slices.ContainsFunc(requestsOf(j.new, new), func(request *trace.Decision) bool {
		sameWrite := func(d *trace.Decision) bool { return d.Effect == trace.EffectWrite && d.Tool == request.Tool }
		return slices.ContainsFunc(recorded, sameWrite)
	})
}

// linesAsWorded returns j.lines with the take's own words in them again.
func (j *judgement) linesAsWorded() []diff.Line {
	if j.reworded == nil {
		return j.lines
	}
	worded := map[int]trace.JSON{}
	for _, d := range j.all {
		worded[d.Step] = d.Args
	}
	lines := slices.Clone(j.lines)
	for i, l := range lines {
		if l.New == nil || bytes.Equal(l.New.Args, worded[l.New.Step]) {
			continue
		}
		lines[i].New = new(*l.New)
		setArgs(lines[i].New, worded[l.New.Step])
		if l.Old != nil {
			lines[i].Op = diff.Changed
			lines[i].Fields = diff.Fields(l.Old.Args, lines[i].New.Args)
		}
	}
	return lines
}
