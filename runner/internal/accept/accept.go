package accept

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// ErrUpToDate says that a case's recording already is its latest take.
var ErrUpToDate = errors.New("its recording is up to date")

const (
	runAgain = "run it again, and review the new take"
	// maxTake is the size in bytes of the largest take that is read.
	maxTake = 1 << 30
)

// A Take has been reviewed, and is fit to become its case's recording.
type Take struct {
	// Path is where it belongs, from the manifest.
	Path string
	// Warnings name the recorded writes that it lacks, and the results in it that no real tool gave.
	Warnings []string

	suite *suite.Suite
	c     *suite.Case
	trace *trace.Trace
}

// Review reads the take behind a judgement from a scratch folder, and says why
// it cannot be accepted, if so. It writes nothing.
func Review(s *suite.Suite, c *suite.Case, judged *verdict.Case, scratch string) (*Take, error) {
	if err := checkJudgement(c, judged); err != nil {
		return nil, err
	}
	take, err := readJudged(TakePath(scratch, c.Name), judged)
	if err != nil {
		return nil, err
	}
	recording, err := s.Read(c, c.Recording())
	if err != nil {
		return nil, err
	}
	origin, err := Origin(s, c)
	if err != nil {
		return nil, err
	}
	recordingChanged := take.Origin != origin
	// The world that the take saw is as old as the recording, and from the same run.
	take.Origin = recording.Origin
	take.Time = recording.Time
	warnings := droppedWrites(s, c, recording, take)
	for _, madeUp := range clearMarks(take) {
		warnings = append(warnings, madeUp+"; "+realResultAdvice(c))
	}
	unfit := checkTake(s, c, judged, take) // by its own token counts
	if !c.Open() {
		keepUnchanged(take, recording)
	}
	switch {
	case recordingChanged && equal(take, recording):
		return nil, ErrUpToDate
	case recordingChanged:
		return nil, fmt.Errorf("its take was made against another recording than %s; %s", c.Recording(), runAgain)
	case unfit != nil:
		return nil, unfit
	}
	destination, err := destination(s, c, take)
	if err != nil {
		return nil, err
	}
	return &Take{Path: destination, Warnings: warnings, suite: s, c: c, trace: take}, nil
}

func realResultAdvice(c *suite.Case) string {
	if c.Kind == suite.Failure { // recording it again would replace the failure with a good run
		return "record the same input as a new baseline to get a real one"
	}
	return "record the case again to get a real one"
}

// droppedWrites warns of each write that the case gates on now, and would not once the take is its recording.
func droppedWrites(s *suite.Suite, c *suite.Case, recording, take *trace.Trace) (warnings []string) {
	if c.Open() {
		return nil // a fix is meant to drop the wrong write
	}
	compared := verdict.Compare(&s.Rules, &suite.Case{Kind: suite.Baseline}, recording, take)
	for _, n := range compared.Gating {
		line := compared.Diff[n-1]
		if line.New != nil || line.Old.Effect != trace.EffectWrite {
			continue
		}
		warning := "its take no longer calls " + line.Old.Tool + ", so the case will stop checking that write"
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// checkJudgement refuses what can be refused without reading the take.
func checkJudgement(c *suite.Case, judged *verdict.Case) error {
	switch {
	case judged.Kind != string(c.Kind):
		return fmt.Errorf("it ran as a %s and is now a %s; %s", judged.Kind, c.Kind, runAgain)
	case judged.Refusal() == verdict.RefusedInconclusive:
		return fmt.Errorf("its take is inconclusive (%s); settle that, then %s", judged.Reason, runAgain)
	case judged.Refusal() == verdict.RefusedFailing:
		return fmt.Errorf("it still fails (%s); fix the agent, then %s", judged.Reason, runAgain)
	case judged.Take == "" && !judged.Fails():
		return ErrUpToDate
	}
	return nil
}

// readJudged reads a kept take, if it is the one that the judgement is of.
func readJudged(file string, judged *verdict.Case) (*trace.Trace, error) {
	data, err := trace.ReadText(file, maxTake)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, runAgain)
	}
	if digest(data) != judged.Take {
		return nil, fmt.Errorf("%s is not the take that the report showed; %s", file, runAgain)
	}
	return trace.Decode(file, data)
}

// checkTake brings the judgement up to date with the take itself and with
// today's manifest, whose expectations may have been edited to allow the take.
func checkTake(s *suite.Suite, c *suite.Case, judged *verdict.Case, take *trace.Trace) error {
	today := verdict.Case{Outcome: judged.Outcome, Fault: take.End.Fault}
	broken := brokenExpectation(s, c, judged, take)
	if broken != nil {
		today.Checks = []verdict.Check{*broken}
	}
	switch today.Refusal() {
	case verdict.RefusedUnfinished:
		return fmt.Errorf("its take did not reach its end (%s); fix the agent, then %s", judged.Reason, runAgain)
	case verdict.RefusedExpectation:
		return fmt.Errorf(
			"its take breaks the expectation at %s:%d (%s); if that is intended, edit the expectation first",
			s.Path, broken.Line, broken.Text)
	}
	return nil
}

// brokenExpectation returns an expectation of today's manifest that the take does
// not meet, or nil. What only a judge can decide stands as the run decided it.
func brokenExpectation(s *suite.Suite, c *suite.Case, judged *verdict.Case, take *trace.Trace) *verdict.Check {
	checks := verdict.Expect(&s.Rules, take, c.Expect)
	for _, e := range c.Expect {
		for _, check := range judged.Checks {
			if e.Judge != "" && check.Text == e.String() {
				checks = append(checks, verdict.Check{Text: check.Text, Line: e.Line, Met: check.Met})
			}
		}
	}
	if i := slices.IndexFunc(checks, func(check verdict.Check) bool { return !check.Met }); i >= 0 {
		return &checks[i]
	}
	return nil
}

// destination returns the path for the take. A failure's first fix goes beside its trace.
func destination(s *suite.Suite, c *suite.Case, take *trace.Trace) (string, error) {
	if !c.Open() {
		return c.Recording(), nil
	}
	fixed := strings.TrimSuffix(c.Trace, path.Ext(c.Trace)) + ".fixed.jsonl"
	if _, err := os.Stat(s.Abs(fixed)); err == nil {
		// A file that equals the take is what an interrupted accept left.
		if left, err := trace.Read(s.Abs(fixed)); err != nil || !equal(take, left) {
			return "", fmt.Errorf("%s is in the way of its fixed take; move or delete that file", fixed)
		}
	}
	return fixed, nil
}

func equal(a, b *trace.Trace) bool {
	encodedA, errA := trace.Encode(a, nil)
	encodedB, errB := trace.Encode(b, nil)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// Write stores the take at a path from the manifest, and locks a failure to it.
func (t *Take) Write(path string, r *trace.Redactor) error {
	if err := trace.Write(t.suite.Abs(path), t.trace, r); err != nil {
		return err
	}
	if !t.c.Open() {
		return nil
	}
	return suite.Edit(t.suite.Path, func(e *suite.Editor) error { return e.Lock(t.c, path) })
}
