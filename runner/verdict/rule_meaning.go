package verdict

import (
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Two texts with the same values can mean the opposite. Only a judge model can tell, so a take that holds otherwise
// lists such texts in Judgement.Unread. Once the judge has read them, the take is judged again with Take.Findings.

// meaningMisses reports each text that the judge finds to mean something else.
func meaningMisses(j *judgement) []miss {
	var misses []miss
	for _, w := range j.wordings() {
		found := j.take.Findings[w.Rewording]
		if !found.Decided || found.Same {
			continue
		}
		like := miss{at: w.at, line: w.line, advice: j.skipAdvice(w.gate, w.Tool)}
		reason := "the judge finds that " + w.subject() + " means something else: " + found.Reason
		misses = append(misses, like.onWording("meaning of "+w.subject(), reason))
	}
	return misses
}

// A wording is a text on whose meaning the case rests.
type wording struct {
	prose.Rewording
	// gate switches off the comparison of this text.
	gate trace.Gate
	// at and line are as in a miss.
	at, line int
}

func (w wording) subject() string {
	if w.Tool == "" {
		return "the reply"
	}
	return "the " + w.Path + " of " + w.Tool
}

// wordings returns what the judge is asked about: the prose of a write that a live model has reworded, and the
// replies of a case that has nothing else to gate on.
func (j *judgement) wordings() []wording {
	if !j.replayed || !j.gates(trace.GateJudge, "") {
		return nil
	}
	var list []wording
	for _, call := range j.gatedProse() {
		for _, text := range call.texts {
			text.Tool = call.new.Tool
			list = append(list, wording{text, trace.GateProse, decided(call.new), j.lineOf(call.new)})
		}
	}
	if j.restsOnReplies() && j.judgesReplies() {
		replies := prose.Rewording{Recorded: Replies(j.recording, j.old), Now: Replies(j.take.Trace, j.new)}
		w := wording{Rewording: replies, gate: trace.GateReply, at: atEnd}
		for i, l := range j.lines {
			if l.Op != diff.Same && isReply(l) {
				w.line = i + 1
			}
		}
		list = append(list, w)
	}
	return list
}

// noteUnchecked sets out.Unread, and marks a case that holds as unchecked if no finding vouches for its wording.
func (j *judgement) noteUnchecked(out *Judgement) {
	c := &out.Case
	c.Unchecked = j.filesUnchecked() || (j.restsOnReplies() && !j.judgesReplies())
	for _, w := range j.wordings() {
		found, asked := j.take.Findings[w.Rewording]
		switch {
		case w.Recorded == w.Now: // only a sub-agent's words differ
		case found.Decided:
			addNote(c, sentence("the judge finds that "+w.subject()+" means the same: "+found.Reason))
		case asked:
			c.Unchecked = true
			const why = " is unchecked, since the judge could not decide: "
			addNote(c, sentence("the wording of "+w.subject()+why+found.Reason))
		default:
			c.Unchecked = true
			out.Unread = append(out.Unread, w.Rewording)
		}
	}
}

func (j *judgement) judgesReplies() bool { return j.comparesReplies() && j.gates(trace.GateJudge, "") }

// restsOnReplies reports whether a live take's reply differs, in a case that has nothing else to gate on. Writes that
// match say too little if one of them was refused, since only the reply can tell the user of that.
func (j *judgement) restsOnReplies() bool {
	replyDiffers := slices.ContainsFunc(j.lines, func(l diff.Line) bool { return l.Op != diff.Same && isReply(l) })
	gates := func(d trace.Decision) bool {
		if j.c.Compare == suite.CompareExact {
			return d.Kind != trace.KindReply && !isHandoff(&d)
		}
		return j.c.Compare != suite.CompareExpect && effective(&d) && !isHandoff(&d)
	}
	gatesOnCalls := slices.ContainsFunc(j.old, gates) && !j.leavesAWriteRefused()
	gatesOnMore := len(j.c.Expect) > 0 || gatesOnCalls || j.gatesOnWorkspace()
	return j.take.LiveFrom > 0 && replyDiffers && !gatesOnMore
}

// handoffName matches the names that agent frameworks give a handoff, and that people give their own.
var handoffName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:transfer_?(?:back_?)?to|(?:route|switch)_?to|delegate)|hand_?(?:off|over)`)
})

// isHandoff reports whether d only passes the conversation on. That gates the route, and says nothing of what the
// user is then told. A call with a number in its arguments, such as transfer_to_savings, moves more than that.
func isHandoff(d *trace.Decision) bool {
	if d.Kind != trace.KindCall || !handoffName().MatchString(d.Tool) {
		return false
	}
	for _, value := range gjson.ParseBytes(d.Args).ForEach {
		if value.Type == gjson.Number {
			return false
		}
	}
	return true
}
