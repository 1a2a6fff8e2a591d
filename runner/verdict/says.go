package verdict

import (
	"cmp"
	"slices"

	"github.com/retake/retake/runner/internal/delivery"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// checkSaying decides a "says" or a "never_says". Both read the model's replies, before their redaction. If the agent
// prints its replies, they also read what it printed, which is what the user got.
func (j *judgement) checkSaying(e suite.Expectation) finding {
	phrase := cmp.Or(e.Says, e.NeverSays)
	said := phrase.Find(Replies(j.take.Trace, j.all))
	printed := printsPhrase(j.take.Trace, phrase)
	if plain := j.take.Unredacted; plain != nil {
		said = said || phrase.Find(Replies(plain, j.rules.Decisions(plain)))
		printed = printed || printsPhrase(plain, phrase)
	}
	f := finding{Check: Check{Text: e.String(), Line: e.Line}}
	switch {
	case said == printed || !j.printsReplies():
	case e.Says != nil && said:
		if printsPhrase(j.recording, phrase) {
			f.Detail = "the model says so, but the agent's output does not"
			return f
		}
	case printed && j.printsOfItsOwn(phrase) && (e.NeverSays != nil || j.open()):
		// The agent prints it in a log, say. That broke no "never_says" then, and it fixes no failure now.
	default:
		said = said || printed
	}
	f.Met = said == (e.Says != nil)
	if !f.Met {
		f.Detail = sayingDetail(e)
	}
	return f
}

// printsOfItsOwn reports whether the recorded agent printed a phrase that its model never said.
func (j *judgement) printsOfItsOwn(phrase *suite.Phrase) bool {
	return printsPhrase(j.recording, phrase) && !phrase.Find(Replies(j.recording, j.old))
}

func printsPhrase(t *trace.Trace, phrase *suite.Phrase) bool {
	return t.End.Output != "" && slices.ContainsFunc(delivery.Read(t.End.Output).Texts, phrase.Find)
}

func sayingDetail(e suite.Expectation) string {
	if e.Says != nil {
		return "no reply says so"
	}
	return "a reply says so"
}
