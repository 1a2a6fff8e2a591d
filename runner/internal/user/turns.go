package user

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Turn is one thing that the user said, and what the agent did about it.
type Turn struct {
	Text string
	// First and Last bound its steps. Both are 0 if no model heard it.
	First, Last int
	// Number is the Turn of the step that replied, which counts the turns in its request.
	Number int
	// Reply is the last thing that the agent said in it.
	Reply string
}

// Turns are the turns of one run. Turn n is at index n-1.
type Turns []Turn

// ReadTurns divides a run by what its user said.
func ReadTurns(run *tape.Recording) Turns {
	models := slices.DeleteFunc(slices.Clone(run.Models), func(step *trace.Step) bool { return step.Parent != 0 })
	input := run.Trace.Input
	if len(input) == 0 && len(models) > 0 {
		input = run.Conversation(models[len(models)-1]).UserTurns()
	}
	turns := make(Turns, len(input))
	for i, text := range input {
		turns[i].Text = text
	}
	if len(turns) == 0 || len(models) == 0 {
		return turns
	}
	var current *Turn
	repliedWithTools := false
	for i, n := range turnNumbers(run, models, input) {
		step := models[i]
		if turn := &turns[n-1]; turn != current {
			if current != nil {
				current.Last = step.N - 1
			}
			current = turn
			current.First = step.N
			repliedWithTools = false
		}
		// A request without tools that follows the agent's own is a side call, such as one for a title.
		hasTools := step.Model.Request.Tools != nil
		if hasTools || !repliedWithTools {
			current.Reply = step.Model.Text
			current.Number = step.Turn
			repliedWithTools = hasTools
		}
	}
	current.Last = len(run.Trace.Steps)
	return turns
}

// turnNumbers returns the turn of the input to which each model step belongs.
func turnNumbers(run *tape.Recording, models []*trace.Step, input []string) []int {
	numbers := make([]int, len(models))
	reached := 1
	for i, step := range models {
		reached = max(reached, ownTurn(step))
		numbers[i] = reached
	}
	if reached == len(input) {
		return numbers
	}
	// A step's number counts the turns in its request. That is no guide if the
	// agent shortens its history, or if its code took a turn for itself.
	current := 0
	for i, step := range models {
		counted := i > 0 && ownTurn(step) > ownTurn(models[i-1])
		current = turnHeard(newestTurn(run.Conversation(step)), input, current, counted)
		numbers[i] = max(current, 1)
	}
	return numbers
}

// ownTurn returns a step's turn in its own run, which in a take counts the added turns too.
func ownTurn(step *trace.Step) int { return cmp.Or(step.OwnTurn, step.Turn) }

// turnHeard returns the turn of the input that a request's newest message holds, or else the current turn.
// isNew says that the message is known not to be the current turn, even if it has the same words.
func turnHeard(message string, input []string, current int, isNew bool) int {
	holds := func(turn string) bool { return strings.Contains(flatten(message), flatten(turn)) }
	if current > 0 && !isNew && holds(input[current-1]) {
		return current
	}
	return current + 1 + slices.IndexFunc(input[current:], holds)
}

// newestTurn returns the user's words with which a conversation ends, or "".
func newestTurn(c *wire.Conversation) string {
	messages := c.Messages()
	if len(messages) == 0 || messages[len(messages)-1].Role != wire.RoleUser {
		return ""
	}
	return messages[len(messages)-1].Text()
}

func flatten(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

// At returns the turn to which a step belongs. What comes before any model request belongs to the first.
func (t Turns) At(step int) int {
	return max(1, 1+slices.IndexFunc(t, func(turn Turn) bool { return turn.First <= step && step <= turn.Last }))
}
