package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A listing says how "record" and "import" enter new traces in the manifest.
type listing struct {
	failure           bool
	wrong, note, link string
}

// A listed is a trace whose file is written.
type listed struct {
	path  string
	trace *trace.Trace
	// name is empty for the file's stem.
	name string
}

func (l *listing) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&l.failure, "failure", false, "the run went wrong: keep it as a failure to be fixed")
	flags.StringVar(&l.wrong, "wrong", "", "the failure's wrong `DECISION`: a step's number, a tool's name, or reply")
	flags.StringVar(&l.note, "note", "", "`TEXT` for reports to show with the case")
	flags.StringVar(&l.link, "link", "", "the `URL` of the case's bug")
}

// check finds bad flags before any work is done.
func (l *listing) check() error {
	if l.wrong != "" && !l.failure {
		return errors.New("--wrong names a failure's wrong decision; add --failure")
	}
	if l.link != "" && !strings.HasPrefix(l.link, "https://") && !strings.HasPrefix(l.link, "http://") {
		return fmt.Errorf("--link: %q is no URL; give one that starts with https://", l.link)
	}
	return nil
}

// list enters the traces in the manifest, and proposes their tools' effects. A
// failure whose wrong decision is not known is still listed, so that no
// baseline's glob takes it for a healthy run.
func (a *app) list(ctx context.Context, manifest string, l listing, traces []listed) error {
	s, err := loadOrEmpty(manifest)
	if err != nil {
		return err
	}
	known := map[string]*suite.Case{}
	for _, c := range s.Cases {
		known[s.Abs(c.Trace)] = c
	}
	var cases []suite.NewCase
	var unsettled []error
	var open []string
	for _, item := range traces {
		abs, err := filepath.Abs(item.path)
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(s.Dir, abs)
		if err != nil {
			return err
		}
		c := suite.NewCase{Kind: suite.Baseline, Trace: filepath.ToSlash(rel), Note: l.note, Link: l.link}
		if item.name != strings.TrimSuffix(filepath.Base(rel), ".jsonl") {
			c.Name = item.name
		}
		if l.failure {
			c.Kind = suite.Failure
			if old := known[abs]; l.wrong != "" || old == nil || old.Kind != suite.Failure || len(old.Expect) == 0 {
				switch wrong, err := a.wrongDecision(ctx, &s.Rules, item, l.wrong); {
				case wrong != nil:
					c.Expect = []suite.Draft{suite.DraftNever(*wrong)}
				case err == nil && item.trace.End.Fault != "": // not to end so is expectation enough
				default:
					unsettled, open = append(unsettled, err), append(open, item.path)
				}
			}
		}
		cases = append(cases, c)
	}
	var proposed []string
	err = suite.Edit(manifest, func(e *suite.Editor) error {
		for i, c := range cases {
			if err := e.AddCase(c); err != nil {
				return err
			}
			proposed = append(proposed, e.ProposeEffects(traces[i].trace)...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if s, err = suite.Load(manifest); err != nil {
		return err
	}
	a.printListing(s, cases, proposed)
	if len(open) > 0 {
		a.notef(`A failure needs an expectation that its recording breaks. In %s, add one under %s:
    expect:
      - never: TOOL            # the wrong call; or calls: the right one, or says: TEXT
        with: {NAME: VALUE}`, manifest, strings.Join(open, ", "))
	}
	return errors.Join(unsettled...)
}

func (a *app) printListing(s *suite.Suite, added []suite.NewCase, proposed []string) {
	if len(added) != 1 {
		a.printf("%s lists the %s.", s.Path, plural(len(added), "trace"))
	} else if i := slices.IndexFunc(s.Cases, func(c *suite.Case) bool { return c.Trace == added[0].Trace }); i >= 0 {
		c := s.Cases[i]
		a.printf("%s:%d lists it as the %s %s.", s.Path, c.Line, c.Kind, c.Name)
		for _, e := range c.Expect {
			a.printf("  expect: %s", e)
		}
	}
	if len(proposed) > 0 {
		effects := make([]string, len(proposed))
		for i, tool := range proposed {
			effects[i] = fmt.Sprintf("%s (%s)", tool, s.Rules.Effect(tool))
		}
		a.printf("Proposed effects: %s. Check them in %s: only a write gates.", strings.Join(effects, ", "), s.Path)
	}
}

// wrongDecision shows the run's decisions and returns the one that the flag or
// the user names. It returns nil, and no error, where neither does.
func (a *app) wrongDecision(ctx context.Context, rules *trace.Rules, item listed, choice string) (*trace.Decision, error) {
	decisions := rules.Decisions(item.trace)
	if len(decisions) > 0 {
		a.notef("The decisions of %s:", item.path)
	}
	for _, d := range decisions {
		if d.Kind == trace.KindReply {
			a.notef("%4d  reply  %s", d.Step, excerpt(d.Text))
		} else {
			a.notef("%4d  %s  %s", d.Step, d.Tool, excerpt(string(d.Args)))
		}
	}
	if choice != "" {
		d, err := pickDecision(decisions, choice)
		if err != nil {
			return nil, fmt.Errorf("--wrong: %w", err)
		}
		return d, nil
	}
	for len(decisions) > 0 && a.interactive() {
		choice, err := a.ask(ctx, "Which one is wrong? Give its number, or nothing to decide later:")
		if choice == "" {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return nil, err
		}
		d, err := pickDecision(decisions, choice)
		if err == nil {
			return d, nil
		}
		a.notef("%v", err)
	}
	return nil, nil
}

// pickDecision takes a step's number, a tool that was called in one way only,
// or "reply" for the last reply.
func pickDecision(decisions []trace.Decision, choice string) (*trace.Decision, error) {
	var found *trace.Decision
	for i, d := range decisions {
		switch {
		case strconv.Itoa(d.Step) == choice, choice == "reply" && d.Kind == trace.KindReply:
			found = &decisions[i]
		case d.Tool == choice && found != nil && found.Key != d.Key:
			return nil, fmt.Errorf("steps %d and %d call %s with different arguments; give a number", found.Step, d.Step, choice)
		case d.Tool == choice:
			found = &decisions[i]
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%q is none of the run's decisions; give one of their numbers, a tool's name, or reply", choice)
	}
	return found, nil
}

// excerpt returns the start of text, on one line.
func excerpt(text string) string {
	const most = 120
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > most {
		return string(line[:most]) + "..."
	}
	return string(line)
}
