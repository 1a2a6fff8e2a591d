package action

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

func (a *app) checkCommand() *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say whether the suite is fit to replay, and this machine to run it",
		Long: `Say whether the suite is fit to replay, and this machine to run it, with a fix
for each finding. It starts no agent and asks no model. The exit code is 0 where
there is only advice, and 2 where the suite cannot replay.`,
		Example:           "  retake check",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.load()
			if err != nil {
				return err
			}
			o, err := a.options(cmd, s)
			if err != nil {
				return err
			}
			var findings []runner.Finding
			if err := suiterun.Fetch(cmd.Context(), a.Console, s, s.Cases); err != nil {
				findings = append(findings, runner.Finding{Blocks: true, Text: err.Error()})
			}
			findings = append(findings, runner.Check(s, o, time.Now())...)
			if names := settings.MissingInCI(cmd.Context(), a.Console, s); len(names) > 0 {
				findings = append(findings, runner.Finding{
					Text:     "variables that CI will lack, since only a .env that git ignores sets them",
					Subjects: names,
					Fix:      `set those that the agent needs under "agent.env" or in the workflow; make up any key`,
				})
			}
			return a.printCheck(s, o, findings, verbose)
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "cut no list short")
	settings.AddFlags(cmd, "isolation")
	return cmd
}

// printCheck ends the command with status.Usage if a finding blocks.
func (a *app) printCheck(s *suite.Suite, o runner.Options, findings []runner.Finding, verbose bool) error {
	errs := 0
	for _, f := range findings {
		a.printFinding(f, verbose)
		if f.Blocks {
			errs++
		}
	}
	network := "sealed"
	if len(s.Agent.Command) == 0 {
		network = "not used"
	} else if o.Isolation == "off" || runner.CanSeal() != nil {
		network = "best effort"
	}
	models := "none, so a changed request is inconclusive"
	if len(o.Upstreams) > 0 {
		models = strings.Join(slices.Sorted(maps.Keys(o.Upstreams)), ", ")
	}
	a.Printf("Network: %s. Live models: %s.", network, models)
	counts := fmt.Sprintf("%s, %s, %s",
		report.Plural(len(s.Cases), "case"), report.Plural(errs, "error"), report.Plural(len(findings)-errs, "warning"))
	if errs > 0 {
		a.Printf("The suite cannot replay: %s.", counts)
		return status.Exit(status.Usage)
	}
	a.Printf("The suite can replay: %s.", counts)
	return nil
}

func (a *app) printFinding(f runner.Finding, verbose bool) {
	const shown = 8
	label := "warning"
	if f.Blocks {
		label = "error"
	}
	a.Printf("%s: %s", label, f.Text)
	if n := len(f.Subjects); n > shown && !verbose {
		a.Printf("  %s and %d more (--verbose lists them)", strings.Join(f.Subjects[:shown], ", "), n-shown)
	} else if n > 0 {
		a.Printf("  %s", strings.Join(f.Subjects, ", "))
	}
	if f.Fix != "" {
		a.Printf("  fix: %s", f.Fix)
	}
	a.Printf("")
}
