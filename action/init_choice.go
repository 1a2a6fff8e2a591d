package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/scaffold"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
)

// An agentChoice holds the flags by which init takes one of the agents that it finds.
type agentChoice struct {
	list, yes bool
	// pick is a number of the list, or 0.
	pick int
}

func (c *agentChoice) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.list, "list", false, "list what may be the agent, and write nothing")
	cmd.Flags().IntVar(&c.pick, "pick", 0, "take number `N` of that list")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "take the likeliest without asking")
}

func (c *agentChoice) validate(cmd *cobra.Command, command []string) error {
	picks := cmd.Flags().Changed("pick")
	switch {
	case picks && c.pick < 1:
		return errors.New("--pick takes a number that --list shows, from 1")
	case picks && c.list:
		return errors.New("--list writes nothing, so it does not go with --pick")
	case (picks || c.list) && (len(command) > 0 || cmd.Flags().Changed("wrapper")):
		return errors.New("--list and --pick are for finding the agent, and go with no command and no --wrapper")
	}
	return nil
}

func (a *app) listAgents(dir string) error {
	found := scaffold.Find(os.DirFS(dir))
	if len(found) == 0 {
		a.Printf("No agent was found.")
	}
	printGuesses(a.Printf, found)
	return nil
}

func printGuesses(printf func(format string, args ...any), found []scaffold.Guess) {
	for i, g := range found {
		printf("%d. %s, started as: %s", i+1, g.What, commandLine(g.Command))
		printReasons(printf, "   ", g)
	}
}

// commandLine shows where a command's words end. Placeholders such as {input} stay bare, as the docs write them.
func commandLine(command []string) string {
	words := slices.Clone(command)
	for i, word := range words {
		if strings.Contains(word, " ") {
			words[i] = verdict.ShellWord(word)
		}
	}
	return strings.Join(words, " ")
}

func printReasons(printf func(format string, args ...any), indent string, g scaffold.Guess) {
	printf("%sConfidence: %s. %s", indent, g.Confidence, g.Evidence())
	for _, guessed := range g.Guessed {
		printf("%sGuessed: %s.", indent, guessed)
	}
	for _, todo := range g.Todo {
		printf("%sTo do: %s", indent, todo)
	}
}

// printAgent says which agent was taken, and why. The others were not offered to the user.
func (a *app) printAgent(agent scaffold.Guess, others []scaffold.Guess) {
	a.Printf("  The agent seems to be %s, started as: %s", agent.What, commandLine(agent.Command))
	printReasons(a.Printf, "  ", agent)
	if len(others) > 0 {
		a.Printf(`  Also found: %s. "retake init --list" shows all %d.`, others[0].What, len(others)+1)
	}
}

// chooseAgent returns the guess to write, which is the zero value if there is none, and those that the user has had
// no say on.
func (a *app) chooseAgent(
	ctx context.Context, found []scaffold.Guess, choice agentChoice,
) (agent scaffold.Guess, others []scaffold.Guess, err error) {
	switch {
	case choice.pick > len(found):
		return agent, nil, fmt.Errorf(`--pick %d: init found %s, which "retake init --list" shows`,
			choice.pick, report.Plural(len(found), "candidate"))
	case choice.pick > 0:
		return found[choice.pick-1], nil, nil
	case len(found) == 0:
		return agent, nil, nil
	case choice.yes || !a.Interactive():
		return found[0], found[1:], nil
	}
	agent, err = a.askForAgent(ctx, found)
	return agent, nil, err
}

func (a *app) askForAgent(ctx context.Context, found []scaffold.Guess) (scaffold.Guess, error) {
	printGuesses(a.Notef, found)
	question := fmt.Sprintf("Which is the agent? 1 to %d, or n(one) [1]:", len(found))
	if len(found) == 1 {
		question = "Is this the agent? y(es), n(o) [y]:"
	}
	for {
		answer, err := a.Ask(ctx, question)
		if errors.Is(err, io.EOF) {
			return scaffold.Guess{}, errors.New("no agent was chosen, so nothing was written")
		} else if err != nil {
			return scaffold.Guess{}, err
		}
		answer = strings.ToLower(answer)
		number, _ := strconv.Atoi(answer)
		switch {
		case slices.Contains([]string{"", "y", "yes"}, answer):
			return found[0], nil
		case slices.Contains([]string{"n", "no", "none"}, answer):
			return scaffold.Guess{}, nil
		case number >= 1 && number <= len(found):
			return found[number-1], nil
		}
	}
}
