// Package user stands in for the person whom a recording was made with.
//
// The recorded turns are said word for word while they fit. If the agent asks
// something new while a recorded write is still to come, a User chooses the
// answer among the recorded turns and "yes". It never writes one, so it invents
// no fact, and it says yes only to what the recorded user got.
package user

import (
	"context"
	"fmt"
	"slices"
)

// MaxAdded is how many turns are added in a row while the agent makes none of the writes that are to come.
const MaxAdded = 3

// Yes is the one answer that is not recorded. In lower case, it suits code that compares it as well as a model.
const Yes = "yes"

// A Kind is what the user does about a reply.
type Kind int

// The kinds of answer.
const (
	// GoOn adds nothing: the next recorded turn follows, or the conversation ends.
	GoOn Kind = iota
	// Confirm says Yes.
	Confirm
	// Repeat says a recorded turn again.
	Repeat
	// Anticipate says a later recorded turn now.
	Anticipate
	// NoFit is a question that nothing recorded answers. Writes that are not made after it prove nothing.
	NoFit
	// Exhausted is a question after MaxAdded answers that led to no write.
	Exhausted
)

// An Answer is the user's choice.
type Answer struct {
	Kind Kind
	// Text is what the user says, or "" if nothing is added.
	Text string
	// Turn is the recorded turn that Text is, or 0.
	Turn int
}

// An Open question is one that got no answer. The writes that it held up prove nothing if they are not made.
type Open struct {
	// Tool is that of the write.
	Tool string
	// Question holds the sentences that ask.
	Question string
	// Unheard says that there was an answer, and the agent did not take it.
	Unheard bool
}

// A Moment is the point at which an agent has replied, and waits for the user.
type Moment struct {
	Reply string
	// Said holds the recorded turns that the user has said so far, from 1.
	Said []int
	// Next is the recorded turn that the agent would get now, or 0 if it would get none.
	Next int
	// Pending holds the recorded writes that the take has not made.
	Pending []Write
}

// reached returns the furthest recorded turn that has been said.
func (m Moment) reached() int {
	return slices.Max(append([]int{0}, m.Said...))
}

// overdue returns the pending writes that the recorded agent had made by now.
func (m Moment) overdue() []Write {
	return slices.DeleteFunc(slices.Clone(m.Pending), func(w Write) bool { return w.Turn > m.reached() })
}

// A User answers the questions of one take.
type User struct {
	script *Script
	pick   Picker
	// silent says that the user answers no new question.
	silent bool
	// added counts the turns that were added, by the writes that were pending then.
	added map[string]int
	// repeats counts how often each recorded turn was chosen.
	repeats map[int]int
	// open holds, by the step of a recorded write, the question that last held it up.
	open map[int]Open
	// exhausted says that the agent still asked after MaxAdded answers.
	exhausted bool
}

// New returns the user for one take. pick settles what code cannot, and may be nil.
func New(script *Script, pick Picker) *User {
	return &User{script: script, pick: pick, added: map[string]int{}, repeats: map[int]int{}, open: map[int]Open{}}
}

// NewSilent returns a user who notes each new question, and answers none.
func NewSilent(script *Script) *User {
	u := New(script, nil)
	u.silent = true
	return u
}

// Answer chooses what to say at a moment.
func (u *User) Answer(ctx context.Context, m Moment) Answer {
	if len(m.Pending) == 0 {
		return Answer{}
	}
	q := readQuestion(m.Reply)
	if !q.asks() || u.nextTurnFits(q, m) {
		return Answer{}
	}
	progress := fmt.Sprint(stepsOf(m.Pending))
	if u.added[progress] == MaxAdded {
		u.exhausted = true
		u.close(m.Pending)
		return Answer{Kind: Exhausted}
	}
	answer := u.choose(ctx, q, m)
	switch {
	case answer.Kind == NoFit:
		u.leaveOpen(m.Pending, Open{Question: q.asking})
	case answer.Text != "":
		u.added[progress]++
		u.repeats[answer.Turn]++
		u.close(m.Pending)
	}
	return answer
}

func (u *User) leaveOpen(writes []Write, question Open) {
	for _, w := range writes {
		question.Tool = w.Tool
		u.open[w.Step] = question
	}
}

func (u *User) close(writes []Write) {
	for _, w := range writes {
		delete(u.open, w.Step)
	}
}

// OpenQuestions returns, by the step of a recorded write, the unanswered question that held it up.
func (u *User) OpenQuestions() map[int]Open { return u.open }

// Exhausted reports whether the agent still asked, and did not write, after MaxAdded answers.
func (u *User) Exhausted() bool { return u.exhausted }

// nextTurnFits reports whether the recording answers the question as it stands.
func (u *User) nextTurnFits(q question, m Moment) bool {
	recorded := u.script.questionAfter(m.reached())
	if m.Next > 0 {
		recorded = u.script.questionAfter(m.Next - 1)
	}
	if overdue := m.overdue(); len(overdue) > 0 {
		// The recorded agent spoke after the write, so its user's next turn is no yes to that write.
		if agreement, _ := u.script.agreement(q, overdue); agreement == plain {
			return false
		}
	} else if q.wantsYes && (recorded.offers || StanceOf(u.script.text(m.Next)) != Neutral) {
		return true // if the agent offers something else than it did, what it then does is the evidence
	}
	givesFact := q.mayWantFact() && m.Next > 0 && u.script.coverage(q, m.Next, m.Pending) > plainCoverage
	return givesFact || q.repeats(recorded)
}

// choose answers a new question: in code if the answer is plain, and else through the model.
func (u *User) choose(ctx context.Context, q question, m Moment) Answer {
	agreement, write := u.script.agreement(q, m.Pending)
	if u.silent || agreement == contradicted {
		return Answer{Kind: NoFit}
	}
	if agreement == plain && !q.wantsFact {
		return u.confirm(write, m)
	}
	// A fact in answer to an offer of something else would be taken for a yes to that.
	offersOther := agreement == unclear && q.offers
	if turn := u.turnWithFact(q, m); turn > 0 && !offersOther {
		return u.say(turn, m)
	}
	if agreement == plain { // half an answer, after which the agent can ask for the rest
		return u.confirm(write, m)
	}
	var choices []Answer
	for turn := 1; turn <= len(u.script.turns); turn++ {
		// A recorded "Yes please" is a consent like any other, so it is not offered as a fact.
		if turn == m.Next || !IsBare(u.script.text(turn)) {
			choices = append(choices, u.say(turn, m))
		}
	}
	if agreement == unclear {
		choices = append(choices, u.confirm(write, m))
	}
	if picked, ok := u.askModel(ctx, q, m, choices); ok {
		return picked
	}
	// Before a write is due, the question is most likely the recorded one in other words.
	yesForAFact := !q.wantsYes && IsBare(u.script.text(m.Next))
	if len(m.overdue()) == 0 && !yesForAFact {
		return Answer{}
	}
	return Answer{Kind: NoFit}
}

// plainCoverage is the share of a question's topic that a turn must exceed to be its plain answer.
const plainCoverage = 0.5

// turnWithFact returns the recorded turn that plainly gives the fact which is asked for, or 0.
// It prefers one that was not tried before, then the best match, then one that the agent has not heard.
func (u *User) turnWithFact(q question, m Moment) int {
	if !q.mayWantFact() {
		return 0
	}
	best := 0
	var bestRank []float64
	for turn := 1; turn <= len(u.script.turns); turn++ {
		coverage := u.script.coverage(q, turn, m.Pending)
		if coverage <= plainCoverage {
			continue
		}
		// Of the turns to come the first is nearest, and of those that were said, the last.
		nearness := 1 / float64(turn)
		if slices.Contains(m.Said, turn) {
			nearness = -nearness
		}
		rank := []float64{-float64(u.repeats[turn]), coverage, nearness}
		if best == 0 || slices.Compare(rank, bestRank) > 0 {
			best = turn
			bestRank = rank
		}
	}
	return best
}

// say returns the answer that is a recorded turn.
func (u *User) say(turn int, m Moment) Answer {
	switch {
	case turn == m.Next:
		return Answer{Turn: turn}
	case slices.Contains(m.Said, turn):
		return Answer{Kind: Repeat, Turn: turn, Text: u.script.text(turn)}
	}
	return Answer{Kind: Anticipate, Turn: turn, Text: u.script.text(turn)}
}

// confirm agrees to a write, in the user's own words if the recording holds a yes to it that is still to come.
func (u *User) confirm(write Write, m Moment) Answer {
	if !slices.Contains(m.Said, write.Turn) && StanceOf(u.script.text(write.Turn)) == Agrees {
		return u.say(write.Turn, m)
	}
	return Answer{Kind: Confirm, Text: Yes}
}
