package action

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/suite"
)

// stepInputs are the action's inputs, apart from the flat settings.
type stepInputs struct {
	// manifest is the path to open, and suite the same from the repository's root.
	manifest, suite string

	token, base, label, shard, results string
	cases                              []string
	failOnInconclusive, comment        bool
}

// readInputs reports all bad inputs at once, and gives each its default all
// the same, so that the error can be delivered like a verdict.
func (a *app) readInputs(job *github.Job) (stepInputs, error) {
	var bad []error
	enabled := func(name string) bool {
		value := cmp.Or(job.Input(name), "true")
		on, err := strconv.ParseBool(value)
		if err != nil {
			bad = append(bad, fmt.Errorf("input %q: bad value %q; use true or false", name, value))
		}
		return on || err != nil
	}
	in := stepInputs{
		manifest:           manifestAt(cmp.Or(job.Input("suite"), a.manifest)),
		token:              job.Input("github-token"),
		base:               cmp.Or(job.Input("base"), "auto"),
		label:              job.Input("label"),
		shard:              job.Input("shard"),
		results:            job.Input("results"),
		failOnInconclusive: enabled("fail-on-inconclusive"),
		comment:            enabled("comment"),
	}
	in.suite = a.pathInWorkspace(in.manifest)
	for line := range strings.Lines(job.Input("cases")) {
		if name := strings.TrimSpace(line); name != "" {
			in.cases = append(in.cases, name)
		}
	}
	if _, err := parseShard(in.shard); err != nil {
		bad = append(bad, fmt.Errorf(`input "shard": %w`, err))
	}
	if in.results != "" && (in.shard != "" || in.cases != nil) {
		bad = append(bad, errors.New(`input "results" runs no case, so it takes neither "shard" nor "cases"; give those to the jobs that run the suite`))
	}
	for _, s := range settingTable {
		name := flagName(s.key)
		a.override(s.key, job.Input(name), fmt.Sprintf("input %q", name))
	}
	return in, errors.Join(bad...)
}

// manifestAt returns the path of the manifest that the input names. It need
// not exist: a job that only reports has no checkout.
func manifestAt(input string) string {
	if input == "" {
		if found, err := suite.Find("."); err == nil {
			return found
		}
	}
	input = filepath.Clean(input)
	info, err := os.Stat(input)
	if ext := filepath.Ext(input); err == nil && !info.IsDir() || err != nil && (ext == ".yaml" || ext == ".yml") {
		return input
	}
	usual, other := filepath.Join(input, suite.FileName), filepath.Join(input, "retake.yml")
	if !exists(usual) && exists(other) {
		return other
	}
	return usual
}

// pathInWorkspace returns a path from the root of its repository, with slashes.
// Without git, as in a job with no checkout, the workspace stands for the root.
func (a *app) pathInWorkspace(file string) string {
	abs, _ := filepath.Abs(file)
	root := repositoryRoot(filepath.Dir(abs))
	if !exists(filepath.Join(root, ".git")) {
		root, _ = filepath.Abs(a.getenv("GITHUB_WORKSPACE"))
	}
	if rel, err := filepath.Rel(root, abs); err == nil {
		file = rel
	}
	return filepath.ToSlash(file)
}

// suiteID is equal for all spellings of one suite: its folder, or its manifest
// under either usual name.
func suiteID(manifest string) string {
	if name := path.Base(manifest); name == suite.FileName || name == "retake.yml" {
		return path.Dir(manifest)
	}
	return path.Clean(manifest)
}

// key names the comment. It comes from the workflow alone, never from a result.
func (in stepInputs) key() string {
	return suiteID(in.suite) + "\n" + in.label
}

// artifactName is unique in a run, and begins so that a pattern can pick the
// shards or the whole results, of all labels or of one.
func (in stepInputs) artifactName() string {
	kind, part := "result", ""
	if in.shard != "" {
		kind, part = "shard", strings.Replace(in.shard, "/", " of ", 1)
	}
	sum := sha256.Sum256([]byte(in.key()))
	name := fmt.Sprintf("retake %s %.60s %.60s %x %.20s", kind, in.label, suiteID(in.suite), sum[:3], part)
	return strings.Join(regexp.MustCompile(`[A-Za-z0-9_]+`).FindAllString(name, -1), "-")
}
