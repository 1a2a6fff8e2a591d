package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

func (a *app) acceptCommand() *cobra.Command {
	var all bool
	var from string
	var selection suiterun.Selection
	cmd := &cobra.Command{
		Use:   "accept [CASE...]",
		Short: "Keep the take that was just reviewed",
		Long: `Keep the take that the last run showed, without running anything again.

A baseline's trace is replaced. A fixed failure is locked: its trace stays, the
take is stored beside it, and from then on the case gates. With no argument, on
a terminal, accept walks through the last run's changed cases.`,
		Example: `  retake accept refund
  retake accept --like refund
  retake accept --all
  retake accept --from ~/Downloads/retake refund`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			selection.Names = args
			walk := !all && selection.IsAll()
			if all && !selection.IsAll() {
				return errors.New("--all takes no case names; give one or the other")
			}
			if walk && !a.Interactive() {
				return errors.New("there is no terminal to ask on; name the cases, or use --all")
			}
			s, err := a.load()
			if err != nil {
				return err
			}
			run, err := reviewedRun(s, from)
			if err != nil {
				return err
			}
			cases, err := run.Select(s, selection)
			if err != nil {
				return err
			}
			if err := suiterun.Fetch(cmd.Context(), a.Console, s, cases); err != nil {
				return err
			}
			return a.accept(cmd.Context(), s, run, cases, walk)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "accept every case that the last run changed")
	cmd.Flags().StringArrayVar(&selection.Like, "like", nil,
		"accept the whole group in which the report shows this `CASE`")
	cmd.Flags().StringVar(&from, "from", "", "use the run in `DIR`, a downloaded artifact with result.json and takes/")
	_ = cmd.MarkFlagDirname("from")
	return cmd
}

func reviewedRun(s *suite.Suite, from string) (*suiterun.PastRun, error) {
	if from == "" {
		return suiterun.LastRun(s)
	}
	run, err := suiterun.ReadRun(from)
	switch {
	case paths.IsFile(from) || errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("--from: %s holds no %s; give the folder of the unpacked artifact", from,
			suiterun.ResultFile)
	case err == nil && !run.IsOf(s):
		return nil, fmt.Errorf("--from: %s holds a run of %s, not of %s; name that manifest with -c",
			from, run.Result.Suite, s.Path)
	}
	return run, err
}

// accept keeps each take that it can. One refusal does not hold up the others.
func (a *app) accept(ctx context.Context, s *suite.Suite, run *suiterun.PastRun, cases []*suite.Case, walk bool) error {
	var refused []error
	var kept, offered int
	redactor := runner.Redactor(s, a.Environ)
	for i, c := range cases {
		if err := ctx.Err(); err != nil {
			return err
		}
		judged := run.Judged[c.Name]
		if judged == nil {
			next := manifest.NextCommand(s.Path, "run", c.Name)
			refused = append(refused, fmt.Errorf("case %q: it was not in the run; run %q", c.Name, next))
			continue
		}
		take, err := runner.Review(s, c, judged, run.Dir)
		if errors.Is(err, runner.ErrNothingToAccept) {
			continue
		}
		if err != nil {
			refused = append(refused, err)
			continue
		}
		offered++
		if walk {
			yes, err := a.confirmTake(ctx, judged, take, fmt.Sprintf("%d/%d", i+1, len(cases)))
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			if !yes {
				continue
			}
		}
		if err := take.Keep(redactor); err != nil {
			refused = append(refused, err)
			continue
		}
		kept++
		if c.Kind == suite.Failure {
			a.Printf("Locked %s: its fix is %s, and it gates from now on.", c.Name, paths.Relative(s.Abs(take.Path)))
		} else {
			a.Printf("Accepted %s: replaced %s.", c.Name, paths.Relative(s.Abs(take.Path)))
		}
		if !walk {
			a.warnOfTake(judged, take)
		}
	}
	if offered == 0 && len(refused) == 0 {
		a.Printf("Nothing to accept: no take differs from its recording.")
	}
	if kept > 0 {
		suiterun.RemindOfStore(a.Console, s)
	}
	return errors.Join(refused...)
}

func (a *app) warnOfTake(c *verdict.Case, take *runner.Acceptance) {
	for _, warning := range take.Warnings {
		a.Warnf("case %q: %s", c.Name, warning)
	}
}

// confirmTake shows a take and asks whether to keep it. Quitting is io.EOF.
func (a *app) confirmTake(ctx context.Context, c *verdict.Case, take *runner.Acceptance, place string) (bool, error) {
	show := func(verbose bool) error {
		fmt.Fprintln(a.Stderr)
		err := report.Difference(a.Stderr, c, a.Layout(a.Stderr, verbose))
		a.warnOfTake(c, take)
		return err
	}
	if err := show(false); err != nil {
		return false, err
	}
	for {
		answer, err := a.Ask(ctx, fmt.Sprintf("[%s] Accept %s? y(es), n(o), f(ull diff), q(uit):", place, c.Name))
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		case "q", "quit":
			return false, io.EOF
		case "f", "full":
			if err := show(true); err != nil {
				return false, err
			}
		}
	}
}
