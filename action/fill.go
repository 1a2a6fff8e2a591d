package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

func (a *app) fillCommand() *cobra.Command {
	var login, yes bool
	cmd := &cobra.Command{
		Use:   "fill [CASE...]",
		Short: "Perform, for real, the reads that the last run lacked",
		Long: `Perform, for real, the reads that the last run lacked, and add them to the traces.

The takes that lacked a read are repeated. Only these requests reach a service:
a GET or HEAD of a read tool, and what a rule under "services" names as a read,
ahead of the take's first write. Everything else is replayed, as in a run.

A case that is given by its name is repeated whatever the last run says. A
captured failure is repeated only then.`,
		Example: `  retake fill
  retake fill refund --login`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.load()
			if err != nil {
				return err
			}
			o, err := a.options(cmd, s)
			if err != nil {
				return err
			}
			fills, err := a.listFills(cmd.Context(), s, args)
			if err != nil || len(fills) == 0 {
				return err
			}
			if !yes && a.Interactive() {
				if err := a.confirmFill(cmd.Context()); err != nil {
					return err
				}
			}
			ctx, progress, stop := a.ShowProgress(cmd.Context(), "case", len(fills))
			o.Progress = progress.Add
			err = runner.FillReads(ctx, s, fills, login, o)
			stop()
			return a.concludeFill(s, fills, err)
		},
	}
	cmd.Flags().BoolVar(&login, "login", false, "also let the agent's requests for an OAuth token through")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	settings.AddFlags(cmd)
	return cmd
}

// listFills prints what the last run lacked in the selected cases, and returns those to repeat, with their traces here.
func (a *app) listFills(ctx context.Context, s *suite.Suite, names []string) ([]*runner.Fill, error) {
	selected, err := s.Select(names)
	if err != nil {
		return nil, err
	}
	isNamed := func(c *suite.Case) bool { return slices.Contains(names, c.Name) }
	last, err := suiterun.LastRun(s)
	if err != nil {
		if slices.ContainsFunc(selected, func(c *suite.Case) bool { return !isNamed(c) }) {
			return nil, err
		}
		last = &suiterun.PastRun{} // the report that advised this may be from CI
	}
	var fills []*runner.Fill
	var cases []*suite.Case
	for _, c := range selected {
		fill := &runner.Fill{Case: c}
		var lacked []string
		if judged := last.Judged[c.Name]; judged != nil {
			fill.Takes = judged.Takes.Of
			lacked = runner.LackedReads(judged)
		}
		switch {
		case lacked == nil && !isNamed(c):
			continue
		case c.Kind == suite.Failure && !isNamed(c):
			a.Printf("Passing over %s: today's answers may hide a captured failure. Name it to fill it.", c.Name)
			continue
		case lacked == nil:
			a.Printf("%s: any read that its take lacks", c.Name)
		default:
			a.Printf("%s lacked: %s", c.Name, strings.Join(lacked, "; "))
		}
		fills = append(fills, fill)
		cases = append(cases, c)
	}
	if len(fills) == 0 {
		a.Printf("Nothing to fill: no selected baseline lacked a read when it last ran.")
		return nil, nil
	}
	return fills, suiterun.Fetch(ctx, a.Console, s, cases)
}

func (a *app) confirmFill(ctx context.Context) error {
	answer, err := a.Ask(ctx, "Send these reads, and any that follow from them, to the real services? y(es), n(o):")
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return &status.Error{Code: status.Undecided, Err: errors.New("nothing was sent")}
	}
	return nil
}

// concludeFill prints what each case gained and still lacks. failure is the error that ended the work, or nil.
func (a *app) concludeFill(s *suite.Suite, fills []*runner.Fill, failure error) error {
	var added, gained, lacking int
	for _, fill := range fills {
		for _, read := range fill.Added {
			a.Printf("%s: added %s", fill.Case.Name, read)
		}
		for _, problem := range fill.Problems {
			a.Warnf("case %q: %s", fill.Case.Name, problem)
		}
		added += len(fill.Added)
		gained += min(len(fill.Added), 1)
		lacking += min(len(fill.Problems), 1)
	}
	switch {
	case added > 0:
		a.Printf("Added %s to %s. Review and commit the traces, then run %q.",
			report.Plural(added, "read"), report.Plural(gained, "case"), manifest.NextCommand(s.Path, "run"))
		suiterun.RemindOfStore(a.Console, s)
	case failure == nil:
		a.Printf("Added no read.")
	}
	if failure == nil && lacking > 0 {
		err := fmt.Errorf("%s could not be filled", report.Plural(lacking, "case"))
		return &status.Error{Code: status.Undecided, Err: err}
	}
	return failure
}
