package player

import (
	"regexp"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// endOfInput matches what a runtime prints as it ends a program that asked for a line after its input had ended.
var endOfInput = regexp.MustCompile(`(?m)` + strings.Join([]string{
	`^EOFError(: EOF when reading a line)?\s*\z`,       // Python's input, and prompt_toolkit
	`^Aborted[!.]\s*\z`,                                // click and typer
	`end of file reached \(EOFError\)`,                 // Ruby's readline
	`ERR_USE_AFTER_CLOSE\]: readline was closed`,       // Node's readline
	`NoSuchElementException: No line found`,            // Java's Scanner
	`(^|: |\d\d:\d\d:\d\d )EOF\s*(exit status \d+)?\z`, // Go's log.Fatal(err)
}, "|"))

// askedForAnotherTurn reports whether a program failed only because its input had ended, as a chat loop does that
// would run until the user interrupts it. If it stopped at a tool call, or skipped a turn, the verdict still sees that.
func askedForAnotherTurn(stderr string) bool {
	// A Go program names the URL whose response broke off.
	return endOfInput.MatchString(stderr) && !strings.Contains(lastLines(stderr, 2), "://")
}

const cacheAdvice = "if its framework keeps a cache of model answers, that may be the cause: switch it off"

// noteCache adds a note to a take that printed a recorded reply which it never asked the model for.
func noteCache(take *verdict.Take, recording *trace.Trace) {
	replies := map[string]bool{}
	for _, step := range take.Trace.Steps {
		if step.Model != nil {
			replies[step.Model.Text] = true
		}
	}
	for _, step := range recording.Steps {
		if take.Touched || step.Model == nil || step.Wrapped || replies[step.Model.Text] {
			continue
		}
		if reply := strings.TrimSpace(step.Model.Text); reply != "" && strings.Contains(take.Trace.End.Output, reply) {
			take.Notes = append(take.Notes, "The agent gave a recorded reply without asking the model; "+cacheAdvice+".")
			return
		}
	}
}
