package intake

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retake/retake/report"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Listing says how "record" and "import" enter new traces in the manifest.
type Listing struct {
	Failure           bool
	Wrong, Note, Link string
}

// A Written is a trace whose file is in place.
type Written struct {
	Path  string
	Trace *trace.Trace
	// Name is the case's name. If it is empty, the case is named after the file.
	Name string
}

// AddFlags declares the flags that fill l.
func (l *Listing) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&l.Failure, "failure", false, "the run went wrong: keep it as a failure to be fixed")
	flags.StringVar(&l.Wrong, "wrong", "", "the failure's wrong `DECISION`: a step's number, a tool's name, or reply")
	flags.StringVar(&l.Note, "note", "", "`TEXT` for reports to show with the case")
	flags.StringVar(&l.Link, "link", "", "the `URL` of the case's bug")
}

// Check finds bad flags before any work is done.
func (l Listing) Check() error {
	if l.Wrong != "" && !l.Failure {
		return errors.New("--wrong names a failure's wrong decision; add --failure")
	}
	isURL := strings.HasPrefix(l.Link, "https://") || strings.HasPrefix(l.Link, "http://")
	if l.Link != "" && !isURL {
		return fmt.Errorf("--link: %q is no URL; give one that starts with https://", l.Link)
	}
	return nil
}

const expectationAdvice = `A failure needs an expectation that its recording breaks. In %s, add one under %s:
    expect:
      - never: TOOL            # the wrong call; or calls: the right one, or says: TEXT
        with: {NAME: VALUE}`

// List enters the traces in the manifest, and proposes their tools' rules. A
// failure whose wrong decision is not known is still listed, so that no
// baseline's glob takes it for a healthy run.
func (l Listing) List(ctx context.Context, console Console, manifest string, traces []Written) error {
	s, err := LoadOrEmpty(manifest)
	if err != nil {
		return err
	}
	hasExpectation := map[string]bool{}
	for _, c := range s.Cases {
		hasExpectation[s.Abs(c.Trace)] = c.Kind == suite.Failure && len(c.Expect) > 0
	}
	var cases []suite.NewCase
	var choiceErrors []error
	var withoutExpectation []string
	for _, item := range traces {
		c, err := l.newCase(s, item)
		if err != nil {
			return err
		}
		needsExpectation := l.Wrong != "" || !hasExpectation[s.Abs(c.Trace)]
		if l.Failure && needsExpectation {
			wrong, err := console.wrongDecision(ctx, &s.Rules, item, l.Wrong)
			switch {
			case wrong != nil:
				c.Expect = []suite.Draft{suite.DraftNever(*wrong)}
			case err == nil && item.Trace.End.Fault != "":
				// The run crashed, and not to crash is expectation enough.
			default:
				choiceErrors = append(choiceErrors, err)
				withoutExpectation = append(withoutExpectation, item.Path)
			}
		}
		cases = append(cases, c)
	}
	if err := addCases(console, s, cases, traces); err != nil {
		return err
	}
	if len(withoutExpectation) > 0 {
		console.Notef(expectationAdvice, manifest, strings.Join(withoutExpectation, ", "))
	}
	return errors.Join(choiceErrors...)
}

func (l Listing) newCase(s *suite.Suite, item Written) (suite.NewCase, error) {
	abs, err := filepath.Abs(item.Path)
	if err != nil {
		return suite.NewCase{}, err
	}
	rel, err := filepath.Rel(s.Dir, abs)
	if err != nil {
		return suite.NewCase{}, err
	}
	c := suite.NewCase{Kind: suite.Baseline, Trace: filepath.ToSlash(rel), Note: l.Note, Link: l.Link}
	if item.Name != strings.TrimSuffix(filepath.Base(rel), ".jsonl") {
		c.Name = item.Name
	}
	if l.Failure {
		c.Kind = suite.Failure
	}
	return c, nil
}

// addCases edits the manifest and says what it now holds. cases[i] is the case of traces[i].
func addCases(console Console, before *suite.Suite, cases []suite.NewCase, traces []Written) error {
	var proposed []string
	proposedGrowth := false
	err := suite.Edit(before.Path, func(e *suite.Editor) (err error) {
		if isNewSuite(before, cases) {
			proposedGrowth, err = e.ProposeValue([]string{"max_growth"}, "3",
				"the cases may use this many times their recorded tokens")
			if err != nil {
				return err
			}
		}
		recorded := make([]*trace.Trace, len(cases))
		for i, c := range cases {
			if err := e.AddCase(c); err != nil {
				return err
			}
			recorded[i] = traces[i].Trace
		}
		proposed = e.ProposeRules(recorded...)
		return nil
	})
	if err != nil {
		return err
	}
	s, err := suite.Load(before.Path)
	if err != nil {
		return err
	}
	printCases(console, s, cases)
	printEffects(console, s, proposed)
	if proposedGrowth {
		console.Printf("Proposed max_growth: a run fails past %v times the recorded tokens.", s.MaxGrowth)
	}
	return nil
}

// isNewSuite reports whether the added cases are the suite's first. Their files
// are in place, so a glob may already match them. Tool rules then show an earlier recording.
func isNewSuite(s *suite.Suite, added []suite.NewCase) bool {
	if len(s.Cases) > 0 && len(s.Rules.Tools) > 0 {
		return false
	}
	isAdded := map[string]bool{}
	for _, c := range added {
		isAdded[c.Trace] = true
	}
	return !slices.ContainsFunc(s.Cases, func(c *suite.Case) bool { return !c.Globbed || !isAdded[c.Trace] })
}

func printCases(console Console, s *suite.Suite, added []suite.NewCase) {
	if len(added) != 1 {
		console.Printf("%s lists the %s.", s.Path, report.Plural(len(added), "trace"))
		return
	}
	i := slices.IndexFunc(s.Cases, func(c *suite.Case) bool { return c.Trace == added[0].Trace })
	if i < 0 {
		return
	}
	c := s.Cases[i]
	console.Printf("%s:%d lists it as the %s %s.", s.Path, c.Line, c.Kind, c.Name)
	for _, e := range c.Expect {
		console.Printf("  expect: %s", e)
	}
}

func printEffects(console Console, s *suite.Suite, tools []string) {
	if len(tools) == 0 {
		return
	}
	effects := make([]string, len(tools))
	for i, tool := range tools {
		details := string(s.Rules.Effect(tool))
		rule := s.Rules.Tools[tool]
		if len(rule.Text) > 0 {
			details += ", with prose in " + strings.Join(rule.Text, " and ")
		}
		if rule.Nearest {
			details += ", nearest match"
		}
		effects[i] = fmt.Sprintf("%s (%s)", tool, details)
	}
	console.Printf("Proposed effects: %s. Check them in %s: a read does not gate.", strings.Join(effects, ", "), s.Path)
}
