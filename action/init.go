package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/scaffold"
	"github.com/retake/retake/action/internal/wrapper"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
	"github.com/retake/retake/suite/trace"
)

func (a *app) initCommand() *cobra.Command {
	var language string
	var choice agentChoice
	cmd := &cobra.Command{
		Use:   "init [flags] [-- COMMAND...]",
		Short: "Start a suite and a workflow in this repository",
		Long: `Write a commented retake.yaml in this folder, a GitHub workflow that gates pull
requests with it, and one that accepts takes on them. A file that exists is left
as it is.

The agent is COMMAND. Without one, init reads what the project declares and what
its source shows, says how sure it is, and asks if there is a terminal. For an
agent that is only an object, such as a LangGraph graph, it writes a driver.

With --wrapper, write only the file that keeps a tool from running in a replay.`,
		Example: `  retake init
  retake init --list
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
			file := cmp.Or(a.config, suite.FileName)
			if err := choice.validate(cmd, command); err != nil {
				return usageError(cmd, err)
			}
			if choice.list {
				return a.listAgents(filepath.Dir(file))
			}
			if !cmd.Flags().Changed("wrapper") {
				return a.startSuite(cmd.Context(), file, command, choice)
			}
			if len(command) > 0 {
				return usageError(cmd, errors.New("--wrapper writes only the wrapper, and takes no command"))
			}
			return a.writeWrapper(filepath.Dir(file), language)
		},
	}
	choice.addFlags(cmd)
	languages := wrapper.Languages()
	cmd.Flags().StringVar(&language, "wrapper", "", "write the tool wrapper for `LANG`: "+strings.Join(languages, ", "))
	_ = cmd.RegisterFlagCompletionFunc("wrapper", cobra.FixedCompletions(languages, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) startSuite(ctx context.Context, file string, command []string, choice agentChoice) error {
	s, err := intake.LoadOrEmpty(file)
	if err != nil {
		return err
	}
	if len(s.Agent.Command) > 0 {
		command = s.Agent.Command
	}
	agent, wrote, err := a.startManifest(ctx, s, file, command, choice)
	if err != nil {
		return err
	}
	if err := a.startWorkflows(ctx, s, agent.Steps); err != nil {
		return err
	}

	run := manifest.NextCommand(file, "run")
	if len(s.Cases) > 0 && manifest.HasAgent(s) {
		a.Printf("\nNext:\n  %s", run)
		return nil
	}
	record := []string{"first", "--input", cmp.Or(agent.Input, "What a user would say")}
	switch {
	case manifest.HasAgent(s):
	case len(agent.Command) == 0:
		record = append(record, "--", "COMMAND")
	case !wrote && !agent.NeedsMoreThanCommand(): // the manifest that was kept gets its agent from the recording
		record = slices.Concat(record, []string{"--"}, agent.Command)
	}
	a.Printf("\nNext, with your model's key set:\n  %s\n  %s", manifest.NextCommand(file, "record", record...), run)
	return nil
}

// startManifest writes the manifest, unless it exists, and the driver that its agent needs.
func (a *app) startManifest(
	ctx context.Context, s *suite.Suite, file string, command []string, choice agentChoice,
) (agent scaffold.Guess, wrote bool, err error) {
	var found, others []scaffold.Guess
	switch dir := os.DirFS(s.Dir); {
	case len(command) > 0:
		agent.Agent = scaffold.ForCommand(dir, command)
	case !manifest.HasAgent(s):
		found = scaffold.Find(dir)
		agent, others, err = a.chooseAgent(ctx, found, choice)
		if err != nil {
			return agent, false, err
		}
	}
	wrote, err = a.writeNew(file, scaffold.Manifest(agent.Agent))
	switch {
	case err != nil:
		return agent, false, err
	case agent.What != "":
		a.printAgent(agent, others)
	case len(found) > 0:
		a.Printf("  No agent was chosen: give its command when you record.")
	case wrote && len(command) == 0:
		a.Printf("  No agent was found: give its command when you record.")
	}
	if wrote && len(agent.Setup) > 0 {
		a.Printf("  Setup: %s", commandLine(agent.Setup))
		a.Printf(`    "run --base" installs the base's own packages with that line, which needs the network.`)
		a.Printf(`    Delete "setup" from the manifest to let the base use the packages that you have installed.`)
	}
	if !wrote && agent.NeedsMoreThanCommand() {
		a.Printf("  It needs more than a command, so add these lines to %s:\n", file)
		a.printIndented(scaffold.AgentBlock(agent.Agent))
	}
	if driver := agent.Driver; driver != nil {
		_, err = a.writeNew(filepath.Join(filepath.Dir(file), filepath.FromSlash(driver.File)), driver.Text)
	}
	return agent, wrote, err
}

func (a *app) startWorkflows(ctx context.Context, s *suite.Suite, steps []string) error {
	root := paths.RepositoryRoot(s.Dir)
	o := github.WorkflowOptions{
		Manifest: manifest.InRepository(s),
		Branch:   defaultBranch(ctx, git.Repo{Dir: root, Env: a.Environ}),
		Setup:    steps,
	}
	if err := ctx.Err(); err != nil {
		return err // the branch is a guess then, and the file would keep it
	}
	inRoot := func(file string) string { return paths.Relative(filepath.Join(root, file)) }
	if _, err := a.writeNew(inRoot(github.WorkflowPath(o.Manifest)), github.Workflow(o)); err != nil {
		return err
	}
	_, err := a.writeNew(inRoot(github.AcceptWorkflowPath), github.AcceptWorkflow)
	return err
}

// defaultBranch asks the remote's HEAD, and else looks for a master with no main.
// If git is absent or there is no repository, it is main.
func defaultBranch(ctx context.Context, repo git.Repo) string {
	head, _ := repo.Run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	if branch, ok := strings.CutPrefix(head, "refs/remotes/origin/"); ok {
		return branch
	}
	local, _ := repo.Run(ctx, "branch", "--list", "--format=%(refname:short)", "main", "master")
	if local == "master" {
		return "master"
	}
	return "main"
}

// writeWrapper puts a language's wrapper into dir.
func (a *app) writeWrapper(dir, language string) error {
	w, source, err := wrapper.For(language)
	if err != nil {
		return err
	}
	if _, err := a.writeNew(filepath.Join(dir, filepath.FromSlash(w.Path)), source); err != nil {
		return err
	}
	a.Printf("\nWrap each tool that must not run in a replay, then record its cases again:")
	a.printIndented(w.Use)
	return nil
}

func (a *app) printIndented(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		a.Printf("%s", strings.TrimRight("  "+line, " "))
	}
}

// writeNew never replaces a file.
func (a *app) writeNew(path string, data []byte) (wrote bool, err error) {
	if paths.Exists(path) {
		a.Printf("Kept %s, which exists.", path)
		return false, nil
	}
	if err := trace.ReplaceFile(path, data); err != nil {
		return false, err
	}
	a.Printf("Wrote %s.", path)
	return true, nil
}
