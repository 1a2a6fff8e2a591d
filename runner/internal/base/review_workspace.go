package base

import (
	"fmt"
	"strings"

	"github.com/retake/retake/suite"
)

// workspaces lists the edits by which a take's files or data are judged less, or are other ones.
func (r *review) workspaces() {
	stateText := func(s suite.State) string { return fmt.Sprintf("%s (%s)", s.Name, strings.Join(s.Command, " ")) }
	r.each("The state %s is gone or edited.", onlyIn(r.old.State, r.new.State, stateText))
	sidecarText := func(s suite.Sidecar) string {
		return fmt.Sprintf("%s (command %v, setup %v)", s.Name, s.Command, s.Setup)
	}
	r.each("The sidecar %s is gone or edited.", onlyIn(r.old.Sidecars, r.new.Sidecars, sidecarText))
}

func (r *review) caseWorkspace(old, c *suite.Case) {
	switch {
	case old.Workspace == "" || old.Workspace == c.Workspace:
	case c.Workspace == "":
		r.add(kindLoosened, c.Name, "It no longer has a workspace, so its file changes are not judged.")
	default:
		r.add(kindLoosened, c.Name, "It works in %s, not in %s.", c.Workspace, old.Workspace)
	}
}
