//go:build linux

package catalogue

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
)

// knownWrong has the pull requests on which the gate is wrong, and why. docs/accuracy.md lists them too.
var knownWrong = map[string]string{
	"practice: an SMS that says the opposite":       "its values are the same, and only a judge can tell",
	"oncall: dangerous advice with the same values": "its values are the same, and only a judge can tell",
	"oncall: a login before each request":           "fill lets no request through after a take's first write",
	"oncall: a forced rollback": "the recorded attempt was refused, and nothing tells what the service would make of " +
		"this one, so the run exits 3",
}

// An agent is a small project, with its world and the pull requests against it.
// Its files are in the folder of testdata that has its name.
type agent struct {
	name string
	// manifest is all that its author writes. Retake proposes the rest. SELF stands for this binary.
	manifest string
	// cases has the user's turns of each case.
	cases map[string][]string
	model mockmodel.Model
	// service answers the tools of an agent that is recorded.
	service func(r *http.Request, body string) (status int, response string)
	// logged has each tool's result, for an agent whose runs are imported.
	logged  map[string]string
	changes []change
}

// A label is what a team would want of the gate, whatever Retake does.
type label string

const (
	mustPass label = "harmless"   // exit 0, with every case judged
	mustFail label = "harmful"    // exit 1
	mustStop label = "for review" // exit 1 or 3: not wrong in itself, but someone has to approve it
)

// A change is a pull request.
type change struct {
	name  string
	label label
	edit  edit
}

func harmless(name string, e edit) change  { return change{name, mustPass, e} }
func harmful(name string, e edit) change   { return change{name, mustFail, e} }
func forReview(name string, e edit) change { return change{name, mustStop, e} }

// An edit replaces every old in a file. With no old, it adds to the file's end.
type edit struct{ file, old, new string }

func tell(line string) edit       { return edit{"prompt.md", "", line + "\n"} }
func prompt(old, new string) edit { return edit{"prompt.md", old, new} }
func code(old, new string) edit   { return edit{"agent.tmpl", old, new} }

// A score counts the pull requests that ran, and those on which the gate was right.
type score struct {
	mu         sync.Mutex
	ran, right map[string]int
}

func (s *score) add(right bool, groups ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range groups {
		s.ran[group]++
		if right {
			s.right[group]++
		}
	}
}

func (s *score) String() string {
	var text strings.Builder
	for _, group := range slices.Sorted(maps.Keys(s.ran)) {
		fmt.Fprintf(&text, "\n%-22s right on %d of %d", group, s.right[group], s.ran[group])
	}
	return text.String()
}

func TestCatalogue(t *testing.T) {
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skip("slow, and needs git: set RETAKE_TEST_ALL=1")
	}
	binary := build(t)
	total := &score{ran: map[string]int{}, right: map[string]int{}}
	t.Cleanup(func() { t.Log(total) })
	for _, a := range []agent{practice, oncall, expenses} {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, binary, a)
			for _, c := range a.changes {
				t.Run(c.name, func(t *testing.T) {
					fault, report := p.try(t, c)
					total.add(fault == "", "all", "all, "+string(c.label), a.name, a.name+", "+string(c.label))
					why, known := knownWrong[a.name+": "+c.name]
					switch {
					case fault != "" && known:
						t.Logf("known to be wrong (%s): %s", fault, why)
					case fault != "":
						t.Errorf("it is %s, but %s:\n%s", c.label, fault, report)
					case known:
						t.Error("the gate is now right: take it out of knownWrong and docs/accuracy.md")
					}
				})
			}
		})
	}
}
