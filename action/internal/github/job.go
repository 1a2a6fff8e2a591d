package github

import (
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/sethvargo/go-githubactions"
)

// SummaryLimit is the most bytes that a step's summary may hold, less some
// room. The runner drops the whole of a summary above 1 MiB.
const SummaryLimit = 1_000_000

// maxMessage is where the runner cuts an annotation, in characters.
const maxMessage = 4096

// A Level is the kind of an annotation.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Notice  Level = "notice"
)

// A Job is the running step as the runner offers it: inputs, the log, outputs
// and the summary. No method panics, whatever the runner left unset.
type Job struct {
	action *githubactions.Action
	log    io.Writer
}

// NewJob returns the step that getenv describes and whose log is w.
func NewJob(getenv func(string) string, w io.Writer) *Job {
	log := lenient{w}
	return &Job{githubactions.New(githubactions.WithGetenv(getenv), githubactions.WithWriter(log)), log}
}

// lenient hides write errors: a broken log must not cost the verdict.
type lenient struct{ w io.Writer }

func (l lenient) Write(p []byte) (int, error) {
	_, _ = l.w.Write(p)
	return len(p), nil
}

// Input returns an input, trimmed. action.yml spells its variable with
// underscores, which every shell passes on; the runner's own spelling, with
// hyphens, is read too.
func (j *Job) Input(name string) string {
	if value := j.action.GetInput(strings.ReplaceAll(name, "-", "_")); value != "" {
		return value
	}
	return j.action.GetInput(name)
}

// Mask makes the runner hide a secret in the log and in the summary.
func (j *Job) Mask(secret string) {
	if strings.TrimSpace(secret) != "" {
		j.action.AddMask(secret)
	}
}

// Quote runs print with workflow commands switched off, so that nothing that
// it writes to the log is obeyed. The Job's other methods must wait until
// it returns. If print writes nothing, neither does Quote.
func (j *Job) Quote(print func(log io.Writer)) {
	q := &quote{job: j}
	defer q.end()
	print(q)
}

// A quote switches commands off before its first byte.
type quote struct {
	job *Job
	mu  sync.Mutex
	// token switches them on again. It is empty until they are off.
	token string
}

func (q *quote) Write(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.token == "" && len(p) > 0 {
		q.token = rand.Text()
		q.job.action.IssueCommand(&githubactions.Command{Name: "stop-commands", Message: q.token})
	}
	return q.job.log.Write(p)
}

func (q *quote) end() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.token != "" {
		fmt.Fprintln(q.job.log) // the token counts only at the start of a line
		q.job.action.IssueCommand(&githubactions.Command{Name: q.token})
	}
}

// An Annotation is a message on the run's page and, with a File, on that
// file in the pull request.
type Annotation struct {
	Level          Level
	Title, Message string
	// File is a path from the repository's root.
	File string
	Line int
}

// Annotate writes a as one line of the log.
func (j *Job) Annotate(a Annotation) {
	properties := githubactions.CommandProperties{"title": "Retake"}
	if a.Title != "" {
		properties["title"] = a.Title
	}
	if a.File != "" {
		properties["file"] = a.File
		if a.Line > 0 {
			properties["line"] = strconv.Itoa(a.Line)
		}
	}
	if runes := []rune(a.Message); len(runes) > maxMessage {
		a.Message = string(runes[:maxMessage-1]) + "…"
	}
	j.action.IssueCommand(&githubactions.Command{Name: string(a.Level), Message: a.Message, Properties: properties})
}

// Output sets one of the step's outputs to a single line.
func (j *Job) Output(name, value string) error {
	if strings.ContainsAny(value, "\r\n") { // a further line could set another output
		return fmt.Errorf("the output %q would span lines", name)
	}
	return j.toFile("GITHUB_OUTPUT", func() { j.action.SetOutput(name, value) })
}

// Summary adds markdown of at most SummaryLimit bytes to the run's page.
func (j *Job) Summary(markdown string) error {
	return j.toFile("GITHUB_STEP_SUMMARY", func() { j.action.AddStepSummary(markdown) })
}

// toFile runs write if the runner offers the file. The library reports a
// failed write by panicking.
func (j *Job) toFile(variable string, write func()) (err error) {
	if j.action.Getenv(variable) == "" {
		return nil
	}
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%s: %v", variable, failure)
		}
	}()
	write()
	return nil
}
