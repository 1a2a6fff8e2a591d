package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/scaffold"
	"github.com/retake/retake/action/internal/wrapper"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func (a *app) initCommand() *cobra.Command {
	var language string
	cmd := &cobra.Command{
		Use:   "init [flags] [-- COMMAND...]",
		Short: "Start a suite and a workflow in this repository",
		Long: `Write a commented retake.yaml in this folder, and a GitHub workflow that gates
pull requests with it. The agent is COMMAND, or else the Python, JavaScript or Go
program here that looks most like one. A file that exists is left as it is.

With --wrapper, write only the file that keeps a tool from running in a replay.`,
		Example: `  retake init
  retake init -- python3 -m shop.agent
  retake init --wrapper python`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, command, err := splitCommand(cmd, args)
			if err != nil {
				return err
			}
			if err := takes(0, 0)(cmd, args); err != nil {
				return err
			}
			if !cmd.Flags().Changed("wrapper") {
				return a.startSuite(cmd.Context(), command)
			}
			if len(command) > 0 {
				return usageError(cmd, errors.New("--wrapper writes only the wrapper, and takes no command"))
			}
			return a.writeWrapper(language)
		},
	}
	cmd.Flags().StringVar(&language, "wrapper", "", "write the tool wrapper for `LANG`: "+strings.Join(wrapper.Languages(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("wrapper", cobra.FixedCompletions(wrapper.Languages(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) startSuite(ctx context.Context, command []string) error {
	manifest := cmp.Or(a.manifest, suite.FileName)
	s, err := loadOrEmpty(manifest)
	if err != nil {
		return err
	}
	dir := os.DirFS(s.Dir)
	if len(s.Agent.Command) > 0 {
		command = s.Agent.Command
	}
	agent := scaffold.Agent{Command: command, Setup: scaffold.Setup(dir, command)}
	if len(agent.Setup) == 0 && (len(command) > 0 || !hasAgent(s)) {
		if guess := scaffold.Detect(dir); len(command) == 0 {
			agent = guess
		} else {
			agent.Setup = guess.Setup
		}
	}
	wrote, err := a.writeNew(manifest, scaffold.Manifest(agent))
	switch {
	case err != nil:
		return err
	case wrote && agent.File != "":
		a.printf("  The agent seems to be %s, started as: %s", agent.File, strings.Join(agent.Command, " "))
	case wrote && len(command) == 0:
		a.printf("  No agent was found: give its command when you record.")
	}
	if err := a.startWorkflow(ctx, s, agent.Setup); err != nil {
		return err
	}
	run := nextCommand(manifest, "run")
	record := []string{"first", "--input", "What a user would say"}
	switch {
	case len(s.Cases) > 0 && hasAgent(s):
		a.printf("\nNext:\n  %s", run)
		return nil
	case hasAgent(s) || wrote && len(agent.Command) > 0:
	case len(agent.Command) > 0: // the kept manifest gets its agent from the recording
		record = slices.Concat(record, []string{"--"}, agent.Command)
	default:
		record = append(record, "--", "COMMAND")
	}
	a.printf("\nNext, with your model's key set:\n  %s\n  %s", nextCommand(manifest, "record", record...), run)
	return nil
}

// startWorkflow names the file after the manifest, so that each suite of a repository has its own.
func (a *app) startWorkflow(ctx context.Context, s *suite.Suite, setup []string) error {
	root, manifest, name := repositoryRoot(s.Dir), pathInRepository(s), "retake"
	if manifest != suite.FileName {
		stem := strings.TrimSuffix(strings.TrimSuffix(manifest, path.Ext(manifest)), "/retake")
		name += "-" + strings.ReplaceAll(stem, "/", "-")
	}
	setup = slices.Clone(setup)
	for i, step := range setup {
		if dir := path.Dir(manifest); dir != "." && strings.HasPrefix(step, "run:") {
			setup[i] += "\nworking-directory: '" + strings.ReplaceAll(dir, "'", "''") + "'"
		}
	}
	branch := a.defaultBranch(ctx, root)
	if err := ctx.Err(); err != nil {
		return err // the branch is a guess then, and the file would keep it
	}
	text := github.Workflow(github.WorkflowOptions{Manifest: manifest, Branch: branch, Setup: setup})
	_, err := a.writeNew(relative(filepath.Join(root, ".github", "workflows", name+".yml")), text)
	return err
}

// writeNew never replaces a file.
func (a *app) writeNew(path string, data []byte) (wrote bool, err error) {
	if exists(path) {
		a.printf("Kept %s, which exists.", path)
		return false, nil
	}
	if err := trace.ReplaceFile(path, data); err != nil {
		return false, err
	}
	a.printf("Wrote %s.", path)
	return true, nil
}
