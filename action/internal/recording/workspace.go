package recording

import (
	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

// setWorkspace makes the run use its case's workspace, and report the files that it changes without one.
func (r *recording) setWorkspace(o *runner.Options) {
	if r.existing != nil {
		o.Workspace = &r.existing.Workspace
	} else {
		o.Workspace = new(r.suite.WorkspaceOf("traces/" + r.name + ".jsonl"))
	}
	o.ChangedCheckout = func(paths []string) { r.changedFiles = paths }
}

// proposeWorkspace adds the key to the manifest if the run has changed files in the checkout.
func (r *recording) proposeWorkspace() error {
	if len(r.changedFiles) == 0 {
		return nil
	}
	var proposed bool
	err := suite.Edit(r.suite.Path, func(e *suite.Editor) (err error) {
		proposed, err = e.ProposeValue([]string{"workspace"}, ".", "a recording changed files")
		return err
	})
	if err != nil || !proposed {
		return err
	}
	r.Console.Warnf("the run changed %s in your checkout, such as %s",
		report.Plural(len(r.changedFiles), "file"), intake.Excerpt(r.changedFiles[0]))
	r.Console.Printf("Proposed workspace: from now on each run gets a private copy. "+
		"So that the files gate, undo those changes and run %q.", r.again())
	return nil
}
