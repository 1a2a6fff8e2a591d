package action

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
)

// eachCommand visits the root and every subcommand, except cobra's one for each shell.
func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		if !sub.Hidden && cmd.Name() != "completion" {
			eachCommand(sub, visit)
		}
	}
}

func TestCommandsAreSorted(t *testing.T) {
	if !slices.IsSortedFunc(newApp().commands(), func(a, b *cobra.Command) int { return strings.Compare(a.Name(), b.Name()) }) {
		t.Error("the table in commands.go is not sorted by name")
	}
}

func TestHelp(t *testing.T) {
	eachCommand(newApp().rootCommand(), func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		var got bytes.Buffer
		a, words := newApp(), strings.Fields(cmd.CommandPath())
		a.Stdout = &got
		if code := a.execute(t.Context(), append(words[1:], "--help")); code != status.Pass {
			t.Errorf("%s --help: exit %d", cmd.CommandPath(), code)
		}
		golden := filepath.Join("testdata", "help", strings.Join(words, "-")+".txt")
		if *update {
			if err := os.WriteFile(golden, got.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(golden) // a missing file shows as a difference
		if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got.String()); diff != "" {
			t.Errorf("%s differs; if that is intended, run go test ./action -run TestHelp -update\n%s", golden, diff)
		}
	})
}

func TestDocsNameEveryCommandFlagAndSetting(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "docs", "cli.md"))
	if err != nil {
		t.Fatal(err)
	}
	mentions := func(word string) {
		if !bytes.Contains(page, []byte(word)) {
			t.Errorf("docs/cli.md does not mention %s", word)
		}
	}
	for _, cmd := range newApp().commands() {
		if cmd.Hidden {
			continue
		}
		mentions("retake " + cmd.Name())
		// A command with a page of its own has no section here.
		if bytes.Contains(page, []byte("\n## "+cmd.Name()+"\n")) {
			cmd.Flags().VisitAll(func(f *pflag.Flag) { mentions("--" + f.Name) })
		}
	}
	for _, s := range settings.All {
		mentions("`" + s.Key + "`")
	}
}
