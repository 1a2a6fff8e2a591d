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
)

//go:embed workflow.tmpl
var workflowText string

// WorkflowOptions fits the basic workflow to a repository.
type WorkflowOptions struct {
	// Manifest is the manifest's path from the repository's root, with
	// slashes. The default is "retake.yaml".
	Manifest string
	// Branch is the default branch. The default is "main".
	Branch string
	// Setup holds the steps that install what the agent needs, each a YAML
	// mapping without the leading "- ".
	Setup []string
}

// Workflow returns the basic workflow, which "retake init" writes and
// examples/workflows/retake.yml shows.
func Workflow(o WorkflowOptions) []byte {
	o.Manifest, o.Branch = cmp.Or(o.Manifest, "retake.yaml"), cmp.Or(o.Branch, "main")
	t := template.Must(template.New("").Delims("<<", ">>").Funcs(template.FuncMap{
		"scalar":  scalar,
		"answers": func() string { return path.Join(path.Dir(o.Manifest), ".retake/answers") },
		"step":    func(s string) string { return strings.ReplaceAll(strings.TrimSpace(s), "\n", "\n        ") },
	}).Parse(workflowText))
	var out bytes.Buffer
	if err := t.Execute(&out, o); err != nil {
		panic(err) // the template is ours and the buffer cannot fail
	}
	return out.Bytes()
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
