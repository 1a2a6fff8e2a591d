package player

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// pythonEnd is the text of the error with which Python's input meets the end of stdin.
const pythonEnd = "EOF when reading a line"

// endOfInput matches what a runtime prints as it ends a program that asked for a line after its input had ended.
var endOfInput = `(?m)` + strings.Join([]string{
	`^EOFError(: ` + pythonEnd + `)?\s*$`,        // Python's input, and prompt_toolkit
	`Aborted[!.]\s*\z`,                           // click and typer
	`end of file reached \(EOFError\)`,           // Ruby's readline
	`ERR_USE_AFTER_CLOSE\]: readline was closed`, // Node's readline
	`NoSuchElementException: No line found`,      // Java's Scanner
	`^[^"\n]*(\d|:) EOF\s*(exit status \d+)?\z`,  // Go's log.Fatal, unless it quotes the URL of a request
}, "|")

// askedForAnotherTurn reports whether a program failed only because its input had ended, as a chat loop does that
// would run until the user interrupts it. If it stopped at a tool call, or skipped a turn, the verdict still sees that.
func askedForAnotherTurn(stderr string) bool {
	// Python is ended by the last error that it did not ignore.
	stderr, _, _ = strings.Cut(stderr, "Exception ignored")
	if last := strings.LastIndex(stderr, "Traceback (most recent call last)"); last >= 0 {
		stderr = stderr[last:]
	}
	return regexp.MustCompile(endOfInput).MatchString(stderr)
}

// A spinWatch notices a chat loop that catches every error, prints it and goes on. Once its input has ended, such a
// loop would print the same error until its timeout.
type spinWatch struct {
	// spinning is closed once the error has come often enough to be sure.
	spinning chan struct{}

	mu     sync.Mutex
	errors int
}

// spinErrors is more than a traceback and a log line can show of one error.
const spinErrors = 5

func newSpinWatch() *spinWatch { return &spinWatch{spinning: make(chan struct{})} }

// spun reports whether the program was seen to spin.
func (s *spinWatch) spun() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.errors == spinErrors
}

// keep returns the part of some output that comes before the spin is certain.
func (s *spinWatch) keep(output []byte) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := 0
	for s.errors < spinErrors {
		at := bytes.Index(output[end:], []byte(pythonEnd))
		if at < 0 {
			return output
		}
		end += at + len(pythonEnd)
		s.errors++
		if s.errors == spinErrors {
			close(s.spinning)
		}
	}
	return output[:end]
}

// A watchedOutput is one of a program's streams, without the flood of a spin.
type watchedOutput struct {
	to    io.Writer
	watch *spinWatch
}

func (w watchedOutput) Write(p []byte) (int, error) {
	_, err := w.to.Write(w.watch.keep(p))
	return len(p), err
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
			note := "The agent gave a recorded reply without asking the model; " + cacheAdvice + "."
			take.Notes = append(take.Notes, note)
			return
		}
	}
}
