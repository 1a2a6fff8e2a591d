package runner

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// ErrNothingToAccept says that a case's recording already is its latest take.
var ErrNothingToAccept = errors.New("its recording is up to date")

// An Acceptance is a reviewed take that is fit to become its case's recording.
type Acceptance struct {
	// Path is where Keep writes it, from the manifest.
	Path string
	// Warnings name the results in it that no real tool gave.
	Warnings []string

	suite *suite.Suite
	c     *suite.Case
	take  *trace.Trace
}

// Review finds the take behind the judgement in dir, a scratch folder or a copy
// of one, and says why it cannot be accepted, if so. It writes nothing.
func Review(s *suite.Suite, c *suite.Case, judged *verdict.Case, dir string) (*Acceptance, error) {
	a, err := acceptable(s, c, judged, dir)
	if err != nil {
		return nil, fmt.Errorf("case %q: %w", c.Name, err)
	}
	return a, nil
}

func acceptable(s *suite.Suite, c *suite.Case, judged *verdict.Case, dir string) (*Acceptance, error) {
	const again = "run it again, and review the new take"
	switch {
	case judged.Kind != string(c.Kind):
		return nil, fmt.Errorf("it ran as a %s and is now a %s; %s", judged.Kind, c.Kind, again)
	case judged.Outcome == verdict.Inconclusive:
		return nil, fmt.Errorf("its take is inconclusive (%s); settle that, then %s", judged.Reason, again)
	case judged.Outcome == verdict.Failing:
		return nil, fmt.Errorf("it still fails (%s); fix the agent, then %s", judged.Reason, again)
	case judged.Take == "" && !judged.Fails():
		return nil, ErrNothingToAccept
	}
	file := TakePath(dir, c.Name)
	data, err := trace.ReadText(file, acceptLimit)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, again)
	}
	if fmt.Sprintf("%x", sha256.Sum256(data)) != judged.Take {
		return nil, fmt.Errorf("%s is not the take that the report showed; %s", file, again)
	}
	take, err := trace.Decode(file, data)
	if err != nil {
		return nil, err
	}
	recording, err := s.Read(c, c.Recording())
	if err != nil {
		return nil, err
	}
	origin, err := TakeOrigin(s, c)
	if err != nil {
		return nil, err
	}
	foreign := take.Origin != origin
	// The world that the take saw is as old as the recording, and from the same run.
	take.Origin, take.Time = recording.Origin, recording.Time
	a := &Acceptance{Path: c.Recording(), Warnings: acceptMarks(take), suite: s, c: c, take: take}
	switch {
	case foreign && acceptedAlready(take, recording):
		return nil, ErrNothingToAccept
	case foreign:
		return nil, fmt.Errorf("its take was made against another recording than %s; %s", c.Recording(), again)
	case take.End.Fault != "":
		return nil, fmt.Errorf("its take did not reach its end (%s); fix the agent, then %s", judged.Reason, again)
	}
	if broken := acceptBreaks(s, c, judged, take); broken != nil {
		return nil, fmt.Errorf("its take breaks the expectation at %s:%d (%s); if that is intended, edit the expectation first",
			s.Path, broken.Line, broken.Text)
	}
	if c.Kind == suite.Failure && c.Fixed == "" {
		a.Path = strings.TrimSuffix(c.Trace, path.Ext(c.Trace)) + ".fixed.jsonl"
		// A file that equals the take is what an interrupted accept left.
		if _, err := os.Stat(s.Abs(a.Path)); err == nil {
			if left, err := trace.Read(s.Abs(a.Path)); err != nil || !acceptedAlready(take, left) {
				return nil, fmt.Errorf("%s is in the way of its fixed take; move or delete that file", a.Path)
			}
		}
	}
	return a, nil
}

const acceptLimit = 1 << 30

func acceptedAlready(take, recording *trace.Trace) bool {
	a, errA := trace.Encode(take, nil)
	b, errB := trace.Encode(recording, nil)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// acceptBreaks returns an expectation of today's manifest that the take does
// not meet. What only a judge can decide stands as the run decided it.
func acceptBreaks(s *suite.Suite, c *suite.Case, judged *verdict.Case, take *trace.Trace) *verdict.Check {
	checks := verdict.Expect(&s.Rules, take, c.Expect)
	for _, e := range c.Expect {
		for _, check := range judged.Checks {
			if e.Judge != "" && check.Text == e.String() {
				checks = append(checks, verdict.Check{Text: check.Text, Line: e.Line, Met: check.Met})
			}
		}
	}
	if i := slices.IndexFunc(checks, func(c verdict.Check) bool { return !c.Met }); i >= 0 {
		return &checks[i]
	}
	return nil
}

// madeUpResults words the marks of results that no real tool gave.
var madeUpResults = map[trace.From]string{
	trace.FromStandIn: "a stand-in",
	trace.FromStub:    "a stub",
	trace.FromNearest: "the answer to another call",
	trace.FromMiss:    "an error for a call outside the recording",
}

// acceptMarks clears the marks of real answers and results, which a recording
// does not carry, and returns a warning for each kind of mark that stays.
func acceptMarks(t *trace.Trace) []string {
	warnings := map[string]bool{}
	settle := func(what string, from *trace.From, like *int) {
		if kind, madeUp := madeUpResults[*from]; madeUp {
			warnings[fmt.Sprintf("the result of %s is %s, not a real response", what, kind)] = true
		} else if *from != trace.FromEarly { // which keeps a write from counting twice
			*from, *like = "", 0
		}
	}
	for _, step := range t.Steps {
		switch {
		case step.Model != nil:
			step.Model.From = ""
		case step.Call != nil && step.Call.Result != nil:
			result := step.Call.Result
			settle(step.Call.Tool, &result.From, &result.Like)
			if result.From == "" {
				result.Local = nil
			}
		case step.HTTP != nil:
			address, _, _ := strings.Cut(step.HTTP.URL, "?")
			settle(step.HTTP.Method+" "+address, &step.HTTP.From, &step.HTTP.Like)
		case step.RPC != nil:
			name, _, isTool := step.RPC.Tool()
			if !isTool {
				name = step.RPC.Method
			}
			settle(name, &step.RPC.From, &step.RPC.Like)
		}
	}
	return slices.Sorted(maps.Keys(warnings))
}

// Keep makes the take the case's recording. It replaces a baseline's trace; a
// failure keeps its trace and is locked.
func (a *Acceptance) Keep(r *trace.Redactor) error {
	if err := trace.Write(a.suite.Abs(a.Path), a.take, r); err != nil {
		return err
	}
	if a.c.Kind != suite.Failure || a.c.Fixed != "" {
		return nil
	}
	return suite.Edit(a.suite.Path, func(e *suite.Editor) error { return e.Lock(a.c, a.Path) })
}
