package action

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON, verbose bool
	cmd := &cobra.Command{
		Use:   "show TRACE",
		Short: "Read one trace",
		Long:  "Read one trace. TRACE is a file's path or a case's name.",
		Example: `  retake show refund
  retake show traces/refund.jsonl --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.loadIfAny()
			if err != nil {
				if !paths.IsFile(args[0]) || a.config != "" {
					return err
				}
				a.Warnf("the manifest's rules are left out: %v", err)
			}
			t, _, err := a.openTrace(cmd.Context(), s, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(report.ShowJSON(t))
			}
			rules := &trace.Rules{}
			if s != nil {
				rules = &s.Rules
			}
			return report.Show(a.Stdout, t, rules, a.Layout(a.Stdout, verbose))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "cut no text short")
	return cmd
}

// openTrace reads the trace that arg names, as a case of s or else as a path.
// It also returns the case that the trace belongs to, if any. s may be nil.
func (a *app) openTrace(ctx context.Context, s *suite.Suite, arg string) (*trace.Trace, *suite.Case, error) {
	if c := manifest.CaseNamed(s, arg); c != nil {
		if err := suiterun.Fetch(ctx, a.Console, s, []*suite.Case{c}); err != nil {
			return nil, nil, err
		}
		t, err := s.Read(c, c.Trace)
		return t, c, err
	}
	if !paths.IsFile(arg) {
		if s == nil {
			return nil, nil, fmt.Errorf("%s: no such file; give a trace's path", arg)
		}
		return nil, nil, fmt.Errorf("%s: no such file, and no such case in %s; give a trace's path or a case's name",
			arg, s.Path)
	}
	t, err := trace.Read(arg)
	if err == nil && s != nil {
		for _, c := range s.Cases {
			isFix := c.Fixed != "" && paths.Same(arg, s.Abs(c.Fixed))
			if isFix || paths.Same(arg, s.Abs(c.Trace)) {
				return t, c, nil
			}
		}
	}
	return t, nil, err
}
