package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
	"github.com/retake/retake/suite/trace"
)

// A review lists how a change edits the suite that is about to judge it. Any of
// these edits can be right, but each can also turn the gate green.
type review struct {
	*studio
	ctx      context.Context
	old, new *suite.Suite
	// edited holds the files, by path from the manifest, that differ from the base's.
	edited  map[string]bool
	changes []verdict.SuiteChange
}

func (st *studio) suiteChanges(ctx context.Context) []verdict.SuiteChange {
	r := &review{studio: st, ctx: ctx, new: st.suite}
	var err error
	if r.old, err = st.base.manifest(); err == nil && r.old.Path == "" {
		r.newSuite()
		return r.changes
	}
	if err == nil {
		err = r.findEdits()
	}
	if err != nil {
		first, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), st.base.worktree+string(filepath.Separator), ""), "\n")
		r.add("loosened", "", "The base's suite cannot be read, so edits to the suite are not listed: %s", first)
		return r.changes
	}
	r.cases()
	r.rules()
	r.answers()
	return r.changes
}

func (r *review) add(kind, name, format string, args ...any) {
	r.changes = append(r.changes, verdict.SuiteChange{Kind: kind, Case: name, Text: r.redactor.Text(fmt.Sprintf(format, args...))})
}

// newSuite covers a manifest that the base lacks. If the base has another, this may be that one, moved.
func (r *review) newSuite() {
	gone, _ := git(r.ctx, r.base.root, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", r.base.commit, "--", "*retake*.yaml", "*retake*.yml")
	for name := range strings.SplitSeq(gone, "\x00") {
		if name != "" && !strings.HasPrefix(name, ".github/") {
			r.add("removed", "", "The manifest %s is gone and this one is new, so edits to the suite are not listed.", name)
		}
	}
}

func (r *review) findEdits() error {
	tracked, err := git(r.ctx, r.base.root, "diff", "-z", "--name-only", "--no-renames", r.base.commit)
	if err != nil {
		return err
	}
	untracked, err := git(r.ctx, r.base.root, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	r.edited = map[string]bool{}
	for name := range strings.SplitSeq(tracked+"\x00"+untracked, "\x00") {
		if rest, err := filepath.Rel(filepath.Join(".", r.base.prefix), name); name != "" && err == nil {
			r.edited[filepath.ToSlash(rest)] = true
		}
	}
	before, err := suite.ReadLock(r.old.LockPath())
	if err != nil {
		return err
	}
	after, err := suite.ReadLock(r.new.LockPath())
	if err != nil {
		return err
	}
	for name, digest := range before.Traces {
		r.edited[name] = r.edited[name] || after.Traces[name] != digest
	}
	return nil
}

func (r *review) cases() {
	byName, byTrace := map[string]*suite.Case{}, map[string]*suite.Case{}
	for _, c := range r.new.Cases {
		byName[c.Name], byTrace[c.Trace] = c, c
	}
	for _, old := range r.old.Cases {
		c := cmp.Or(byName[old.Name], byTrace[old.Trace])
		if c == nil {
			r.add("removed", old.Name, "The %s is no longer in the suite.", old.Kind)
			continue
		}
		r.settings(old, c)
		if old.Recording() != c.Recording() || r.edited[path.Clean(c.Recording())] {
			r.trace(old, c)
		}
	}
}

// trace shows what a case's new recording decides differently.
func (r *review) trace(old, c *suite.Case) {
	before, err := r.readStored(r.old, old)
	var after *trace.Trace
	if err == nil {
		after, err = r.readStored(r.new, c)
	}
	if err != nil {
		r.add("trace", c.Name, "Its trace changed, and the two versions could not be compared.")
		return
	}
	compared := Diff(r.old, r.redactor.Trace(before), r.redactor.Trace(after), nil)
	what := "Its trace changed"
	switch {
	case old.Fixed == "" && c.Fixed != "":
		what = "A fix was accepted"
	case after.Source == "take":
		what = "A take was accepted"
	case after.Source == "record":
		what = "It was recorded again, or its trace was edited"
	}
	switch {
	case compared.Divergence > 0:
		r.add("trace", c.Name, "%s: %s.", what, compared.Reason)
		r.changes[len(r.changes)-1].Diff = compared.Diff
	case !sameWorld(&r.old.Rules, before, after):
		r.add("trace", c.Name, "%s, with the same decisions but other input or tool results.", what)
	default:
		r.add("trace", c.Name, "%s, with the same decisions.", what)
	}
}

func sameWorld(rules *trace.Rules, a, b *trace.Trace) bool {
	return slices.Equal(a.Input, b.Input) && !slices.ContainsFunc(diff.Align(rules.Decisions(a), rules.Decisions(b)), func(l diff.Line) bool {
		return l.Op == diff.Same && l.Old.Result != nil && l.New.Result != nil && l.Old.Result.Text() != l.New.Result.Text()
	})
}

// readStored reads a case's trace, from the store if need be. A folder that
// serves as the store is the checkout's, not the worktree's.
func (r *review) readStored(s *suite.Suite, c *suite.Case) (*trace.Trace, error) {
	if s.Store != "" {
		from := *s
		if !strings.Contains(s.Store, "://") {
			from.Store = r.new.Abs(s.Store)
		}
		if _, err := store.Fetch(r.ctx, &from, []*suite.Case{c}, false); err != nil {
			return nil, err
		}
	}
	return s.Read(c, c.Recording())
}

// answers counts the saved answers that the change brings, since a run believes them.
func (r *review) answers() {
	for _, dir := range slices.Compact([]string{r.new.Answers, ".retake/answers"}) {
		var added, edited int
		for name := range r.edited {
			if dir == "" || !strings.HasPrefix(name, path.Clean(dir)+"/") || !isFile(r.new.Abs(name)) {
				continue
			}
			if isFile(r.old.Abs(name)) {
				edited++
			} else {
				added++
			}
		}
		if added+edited > 0 {
			r.add("answers", "", "Saved answers in %s, which stand in for the live model: %d edited, %d added.", dir, edited, added)
		}
	}
}
