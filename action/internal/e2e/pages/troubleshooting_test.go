package pages

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Readers find an entry by searching for their message. TestPages checks that each example's output is real, so a
// heading that stands in its example is a message that Retake still prints.
func TestTroubleshootingIsHeadedByRealMessages(t *testing.T) {
	data, err := os.ReadFile("../../../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	entries := strings.Split(string(data), "\n### ")
	if len(entries) == 1 || !strings.Contains(entries[0], "\n<!-- test project ") {
		t.Fatal("the page must have entries, below a comment that starts a project")
	}
	for _, entry := range entries[1:] {
		lines := strings.Split(entry, "\n")
		heading := lines[0]
		steps, err := parse(lines)
		if err != nil {
			t.Fatalf("%s: %v", heading, err)
		}
		isMessage := func(line string) bool { return matches([]string{"..." + heading + "..."}, []string{line}) }
		printsMessage := func(s step) bool { return s.verb == "command" && slices.ContainsFunc(s.body, isMessage) }
		if !slices.ContainsFunc(steps, printsMessage) {
			t.Errorf("no command under the heading %q prints that message", heading)
		}
	}
}
