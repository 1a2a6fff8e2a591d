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
	var pairs []pair
	firstLive := j.firstLiveStep()
	for i := range j.new {
		new := &j.new[i]
		if new.Kind == trace.KindReply || firstLive == atEnd {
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
	taken := map[*trace.Decision]bool{}
	for _, p := range pairs {
		if taken[p.old] || taken[p.new] {
			continue
		}
		taken[p.old] = true
		taken[p.new] = true
		if p.texts != nil {
			reworded = append(reworded, p.rewordedCall)
		}
	}
	return reworded
}

// distance ranks the ways to pair calls of one tool: by whether they took effect, then by their other arguments,
// and then by their texts.
func (c rewordedCall) distance() int {
	textsDiffer := slices.ContainsFunc(c.texts, func(text prose.Rewording) bool { return changedValues(text) != nil })
	return 8*count(c.old.Refused != c.new.Refused) +
		4*count(!bytes.Equal(c.restored, c.old.Args)) +
		2*count(textsDiffer) +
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
