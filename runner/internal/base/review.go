package base

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/trim"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
	"github.com/retake/retake/suite/trace"
)

// The kinds of verdict.SuiteChange.
const (
	kindRemoved  = "removed"
	kindLoosened = "loosened"
	kindAnswers  = "answers"
	kindTrace    = "trace"
)

// A review collects the differences between the base's suite and the change's.
type review struct {
	redactor *trace.Redactor
	old, new *suite.Suite
	// edited holds the files, by path from the manifest, that differ from the base's.
	edited  map[string]bool
	changes []verdict.SuiteChange
}

// Review lists how the change edits the suite that is about to judge it. Any of
// these edits can be right, but each can also turn the gate green.
func (c *Checkout) Review(ctx context.Context, redactor *trace.Redactor) []verdict.SuiteChange {
	r := &review{redactor: redactor, new: c.changed}
	if err := r.compare(ctx, c); err != nil {
		why, _, _ := strings.Cut(c.withoutWorktree(err), "\n")
		r.add(kindLoosened, "", "The base's suite cannot be read, so edits to the suite are not listed: %s", why)
	}
	return r.changes
}

func (r *review) compare(ctx context.Context, c *Checkout) error {
	old, err := c.manifest()
	if err != nil {
		return err
	}
	if old.Path == "" { // a manifest that the base lacks may be another one, moved
		for _, name := range c.deletedManifests(ctx) {
			r.add(kindRemoved, "",
				"The manifest %s is gone and this one is new, so edits to the suite are not listed.", name)
		}
		return nil
	}
	r.old = old
	r.edited, err = c.editedFiles(ctx, old)
	if err != nil {
		return err
	}
	r.cases(ctx)
	r.rules()
	r.answers()
	return nil
}

func (r *review) add(kind, caseName, format string, args ...any) {
	text := r.redactor.Text(fmt.Sprintf(format, args...))
	r.changes = append(r.changes, verdict.SuiteChange{Kind: kind, Case: caseName, Text: text})
}

func (c *Checkout) deletedManifests(ctx context.Context) []string {
	deleted, _ := c.git(ctx, c.root, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", c.commit,
		"--", "*retake*.yaml", "*retake*.yml")
	return slices.DeleteFunc(strings.Split(deleted, "\x00"), func(name string) bool {
		return name == "" || strings.HasPrefix(name, ".github/") // a workflow is often named after Retake too
	})
}

// editedFiles returns the files that differ from the base's, by path from the
// manifest. For a trace that is kept in a store, the lock file tells.
func (c *Checkout) editedFiles(ctx context.Context, old *suite.Suite) (map[string]bool, error) {
	tracked, err := c.git(ctx, c.root, "diff", "-z", "--name-only", "--no-renames", c.commit)
	if err != nil {
		return nil, err
	}
	untracked, err := c.git(ctx, c.root, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	edited := map[string]bool{}
	for name := range strings.SplitSeq(tracked+"\x00"+untracked, "\x00") {
		if rest, err := filepath.Rel(filepath.Join(".", c.prefix), name); name != "" && err == nil {
			edited[filepath.ToSlash(rest)] = true
		}
	}
	before, err := suite.ReadLock(old.LockPath())
	if err != nil {
		return nil, err
	}
	after, err := suite.ReadLock(c.changed.LockPath())
	if err != nil {
		return nil, err
	}
	for name, digest := range before.Traces {
		if after.Traces[name] != digest {
			edited[name] = true
		}
	}
	return edited, nil
}

// cases pairs each of the base's cases with the change's, by name or else by trace.
func (r *review) cases(ctx context.Context) {
	byName := map[string]*suite.Case{}
	byTrace := map[string]*suite.Case{}
	for _, c := range r.new.Cases {
		byName[c.Name] = c
		byTrace[c.Trace] = c
	}
	for _, old := range r.old.Cases {
		c := cmp.Or(byName[old.Name], byTrace[old.Trace])
		if c == nil {
			r.add(kindRemoved, old.Name, "The %s is no longer in the suite.", old.Kind)
			continue
		}
		r.caseSettings(old, c)
		r.expectations(old, c)
		if old.Recording() != c.Recording() || r.isEdited(c.Recording()) {
			r.recording(ctx, old, c)
		}
	}
}

// isEdited reports whether a file differs from the base's. Of a submodule, git names only the folder.
func (r *review) isEdited(file string) bool {
	file = path.Clean(file)
	for dir := path.Dir(file); dir != path.Dir(dir); dir = path.Dir(dir) {
		if r.edited[dir] {
			before, _ := os.ReadFile(r.old.Abs(file)) // a file that is absent differs
			after, _ := os.ReadFile(r.new.Abs(file))
			return !bytes.Equal(before, after)
		}
	}
	return r.edited[file]
}

// recording shows what a case's new recording decides differently.
func (r *review) recording(ctx context.Context, old, c *suite.Case) {
	before, errBefore := r.readStored(ctx, r.old, old)
	after, errAfter := r.readStored(ctx, r.new, c)
	if errBefore != nil || errAfter != nil {
		r.add(kindTrace, c.Name, "Its trace changed, and the two versions could not be compared.")
		return
	}
	what := "Its trace changed"
	switch {
	case old.Fixed == "" && c.Fixed != "":
		what = "A fix was accepted"
	case after.Source == "take":
		what = "A take was accepted"
	case after.Source == "record":
		what = "It was recorded again, or its trace was edited"
	}
	plain := &suite.Case{Kind: suite.Baseline}
	compared := verdict.Compare(&r.old.Rules, plain, r.redactor.Trace(before), r.redactor.Trace(after))
	switch {
	case compared.Divergence > 0:
		r.add(kindTrace, c.Name, "%s: %s.", what, compared.Reason)
		r.changes[len(r.changes)-1].Diff = trim.Results(compared.Diff)
	case filledReads(after) > filledReads(before) && sameWorld(&r.old.Rules, before, after):
		r.add(kindTrace, c.Name, `"retake fill" added to its reads, and its decisions are the same.`)
	case !sameWorld(&r.old.Rules, before, after):
		r.add(kindTrace, c.Name, "%s, with the same decisions but other input or tool results.", what)
	default:
		r.add(kindTrace, c.Name, "%s, with the same decisions.", what)
	}
}

func filledReads(t *trace.Trace) (n int) {
	for _, step := range t.Steps {
		if step.Filled() {
			n++
		}
	}
	return n
}

// sameWorld reports whether two runs had the same input, and the same results for equal calls.
func sameWorld(rules *trace.Rules, a, b *trace.Trace) bool {
	otherResult := func(line diff.Line) bool {
		bothAnswered := line.Op == diff.Same && line.Old.Result != nil && line.New.Result != nil
		return bothAnswered && line.Old.Result.Text() != line.New.Result.Text()
	}
	lines := diff.Align(rules.Decisions(a), rules.Decisions(b))
	return slices.Equal(a.Input, b.Input) && !slices.ContainsFunc(lines, otherResult)
}

// readStored reads a case's trace, from the store if need be. A folder that
// serves as the store is the checkout's, not the worktree's.
func (r *review) readStored(ctx context.Context, s *suite.Suite, c *suite.Case) (*trace.Trace, error) {
	if s.Store != "" {
		from := *s
		if !strings.Contains(s.Store, "://") {
			from.Store = r.new.Abs(s.Store)
		}
		if _, err := store.Fetch(ctx, &from, []*suite.Case{c}, false); err != nil {
			return nil, err
		}
	}
	return s.Read(c, c.Recording())
}

// answers counts the saved answers that the change brings, since a run believes them.
func (r *review) answers() {
	for _, dir := range slices.Compact([]string{r.new.Answers, ".retake/answers"}) {
		if dir == "" {
			continue
		}
		var added, edited int
		for name := range r.edited {
			isAnswer := strings.HasPrefix(name, path.Clean(dir)+"/") && isFile(r.new.Abs(name))
			switch {
			case isAnswer && isFile(r.old.Abs(name)):
				edited++
			case isAnswer:
				added++
			}
		}
		if added+edited > 0 {
			r.add(kindAnswers, "",
				"Saved answers in %s, which replace the live model's: %d edited, %d added.", dir, edited, added)
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
