package github

import (
	"bytes"
	"cmp"
	_ "embed"
	"path"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/retake/retake/suite"
)

//go:embed workflow.tmpl
var workflowText string

// AcceptWorkflow is the workflow that answers "/retake accept". One serves all the suites of a repository.
//
//go:embed accept.yml
var AcceptWorkflow []byte

// AcceptWorkflowPath is where the gate looks for that workflow, from the repository's root.
const AcceptWorkflowPath = ".github/workflows/retake-accept.yml"

// WorkflowOptions fits the basic workflow to a repository.
type WorkflowOptions struct {
	// Manifest is the manifest's path from the repository's root, with
	// slashes. The default is "retake.yaml".
	Manifest string
	// Branch is the default branch. The default is "main".
	Branch string
	// Setup holds the steps that install what the agent needs, each a YAML
	// mapping without the leading "- ". Commands run in the manifest's folder.
	Setup []string
}

// Workflow returns the basic workflow, which "retake init" writes and
// examples/workflows/retake.yml shows.
func Workflow(o WorkflowOptions) []byte {
	o.Manifest = cmp.Or(o.Manifest, suite.FileName)
	o.Branch = cmp.Or(o.Branch, "main")
	t := template.Must(template.New("").Delims("<<", ">>").Funcs(template.FuncMap{
		"scalar":  scalar,
		"answers": func() string { return path.Join(path.Dir(o.Manifest), ".retake/answers") },
		"step":    o.step,
	}).Parse(workflowText))
	var out bytes.Buffer
	if err := t.Execute(&out, o); err != nil {
		panic(err) // the template is ours and the buffer cannot fail
	}
	return out.Bytes()
}

// WorkflowPath returns the path of a suite's workflow from the repository's
// root. It is named after the manifest, so that each suite has its own.
func WorkflowPath(manifest string) string {
	name := "retake"
	if manifest != suite.FileName {
		stem := strings.TrimSuffix(strings.TrimSuffix(manifest, path.Ext(manifest)), "/retake")
		name += "-" + strings.ReplaceAll(stem, "/", "-")
	}
	return ".github/workflows/" + name + ".yml"
}

// step indents one of the Setup steps for its place in the list.
func (o WorkflowOptions) step(text string) string {
	text = strings.TrimSpace(text)
	if dir := path.Dir(o.Manifest); dir != "." && strings.HasPrefix(text, "run:") {
		text += "\nworking-directory: '" + strings.ReplaceAll(dir, "'", "''") + "'"
	}
	return strings.ReplaceAll(text, "\n", "\n        ")
}

// scalar spells s so that YAML reads it as that string, in a flow list too.
func scalar(s string) string {
	plain := regexp.MustCompile(`^\.?[A-Za-z][\w./-]*$`)
	yamlWord := regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n|\.inf|\.nan)$`)
	if plain.MatchString(s) && !yamlWord.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}
