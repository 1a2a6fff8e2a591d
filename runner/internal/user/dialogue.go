package user

import (
	"context"
	"slices"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

// A Dialogue is the input of a command, which gets all its turns before it starts. To answer a question, the
// dialogue is amended after a play, and the command is played again.
type Dialogue struct {
	*User
	lines []line
	// answered is the turn after which the latest answer was added, or 0, and question that turn's reply.
	answered int
	question string
	// before holds the lines without the latest answer, and pending the writes that it was given for.
	before  []line
	pending []Write
}

// A line is one turn of a dialogue.
type line struct {
	text string
	// recorded is the recorded turn whose words it has, or 0.
	recorded int
	added    bool
}

// Dialogue starts with the recorded turns.
func (u *User) Dialogue() *Dialogue {
	d := &Dialogue{User: u}
	for i, turn := range u.script.turns {
		d.lines = append(d.lines, line{text: turn.Text, recorded: i + 1})
	}
	return d
}

// Input returns the turns for the next play.
func (d *Dialogue) Input() []string {
	var input []string
	for _, l := range d.lines {
		input = append(input, l.text)
	}
	return input
}

// Amend adds the answer to a play's first new question, and reports whether it did. A play that makes
// every recorded write needs none: the recorded turns have fitted it well enough.
func (d *Dialogue) Amend(ctx context.Context, play *tape.Recording) bool {
	if len(d.script.Pending(play.Trace, len(play.Trace.Steps))) == 0 {
		return false
	}
	turns := ReadTurns(play)
	for n := d.answered + 1; n <= len(turns); n++ {
		turn := turns[n-1]
		m := Moment{Reply: turn.Reply, Said: d.said(n), Pending: d.script.Pending(play.Trace, turn.Last)}
		if n < len(d.lines) {
			m.Next = d.lines[n].recorded
		}
		if answer := d.Answer(ctx, m); answer.Text != "" {
			d.insert(n, answer)
			d.question = turn.Reply
			d.pending = m.Pending
			return true
		}
	}
	return false
}

// said returns the recorded turns among the first n lines.
func (d *Dialogue) said(n int) []int {
	var turns []int
	for _, l := range d.lines[:n] {
		if l.recorded > 0 && !slices.Contains(turns, l.recorded) {
			turns = append(turns, l.recorded)
		}
	}
	return turns
}

// insert puts an answer after turn n. A later turn that is said now is not said again.
func (d *Dialogue) insert(n int, answer Answer) {
	rest := slices.Clone(d.lines[n:])
	if answer.Kind == Anticipate {
		rest = slices.DeleteFunc(rest, func(l line) bool { return l.recorded == answer.Turn })
	}
	d.before = d.lines
	d.lines = slices.Concat(d.lines[:n], []line{{text: answer.Text, recorded: answer.Turn, added: true}}, rest)
	d.answered = n
}

// WasHeard reports whether a play asked the question again, and then gave the added answer to a model.
// An agent that reads all its input as one turn does not.
func (d *Dialogue) WasHeard(play *tape.Recording) bool {
	turns := ReadTurns(play)
	return turns[d.answered-1].Reply == d.question && turns[d.answered].First > 0
}

// Withdraw takes back the latest answer, and leaves its question open.
func (d *Dialogue) Withdraw() {
	d.lines = d.before
	d.leaveOpen(d.pending, Open{Question: readQuestion(d.question).asking, Unheard: true})
}

// Mark writes the added turns into the last play's trace, and gives each step the turn of the
// recording that the user had reached, so that the two runs compare turn by turn.
func (d *Dialogue) Mark(play *tape.Recording) {
	t := play.Trace
	for i, turn := range ReadTurns(play) {
		if turn.First == 0 {
			continue
		}
		if l := d.lines[i]; l.added {
			t.AddedTurns = append(t.AddedTurns, trace.AddedTurn{Turn: i + 1, Step: turn.First, Recorded: l.recorded})
		}
		reached := d.script.turns[slices.Max(d.said(i+1))-1]
		for _, step := range t.Steps[turn.First-1 : turn.Last] {
			// A side call has a conversation, and so a count of turns, of its own.
			if step.Turn == turn.Number && reached.Number > 0 {
				renumber(step, reached.Number, step.Turn)
			}
		}
	}
}

// renumber gives a step the recorded turn that it stands for, and notes its own if that is another.
func renumber(step *trace.Step, recorded, own int) {
	step.Turn = recorded
	if own != recorded {
		step.OwnTurn = own
	}
}
