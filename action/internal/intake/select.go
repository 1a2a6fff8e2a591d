package intake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/report"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A selection chooses the runs that cover the most behaviour. It reads each
// source once: of a run it holds only the numbers of its behaviours, while the
// trace, redacted, waits in a temporary file.
type selection struct {
	size      int
	rules     *trace.Rules
	catalogue catalogue
	// covered holds what the suite's cases show, and inSuite the absolute paths of their traces.
	covered map[int32]bool
	inSuite map[string]bool

	pool *pool
	// offered counts the runs to choose from, and listed those that are cases already.
	offered, listed int

	file     *os.File
	fileSize int64
}

// newSelection starts a choice of size runs. s, which may be nil, is the suite that they add to.
func newSelection(size int, s *suite.Suite, console Console) (*selection, error) {
	file, err := os.CreateTemp("", "retake-select-*")
	if err != nil {
		return nil, fmt.Errorf("--select needs a temporary file: %w", err)
	}
	_ = os.Remove(file.Name()) // where the system allows it, not even a kill leaves it behind
	sel := &selection{
		size: size, pool: newPool(size), rules: &trace.Rules{}, file: file,
		covered: map[int32]bool{}, inSuite: map[string]bool{},
	}
	if s == nil {
		return sel, nil
	}
	sel.rules = &s.Rules
	for _, c := range s.Cases {
		t, err := s.Read(c, cmp.Or(c.Fixed, c.Trace))
		if err != nil {
			console.Notef("what %s covers is not counted: %v", c.Name, err)
			continue
		}
		sel.inSuite[s.Abs(c.Trace)] = true
		for _, n := range sel.catalogue.behavioursOf(t, sel.rules) {
			sel.covered[n] = true
		}
	}
	return sel, nil
}

func (s *selection) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// offer makes a run a candidate, if the pool takes it. encode returns its file form, or false if it has none.
func (s *selection) offer(path string, t *trace.Trace, encode func() (encoded, []byte, bool)) error {
	c := candidate{behaviours: s.catalogue.behavioursOf(t, s.rules), offset: s.fileSize}
	c.incomplete = slices.ContainsFunc(t.Lacks, func(g trace.Gap) bool {
		return g.What == trace.LacksResult || g.What == trace.LacksText
	})
	abs, _ := filepath.Abs(path)
	if !s.inSuite[abs] && !s.pool.wants(c) {
		s.offered++
		return nil
	}
	run, data, ok := encode()
	switch {
	case !ok:
		return nil
	case run.present && s.inSuite[abs]:
		s.listed++
		return nil
	}
	if _, err := s.file.Write(data); err != nil {
		return fmt.Errorf("--select cannot keep the runs in a temporary file: %w", err)
	}
	c.encoded = run
	c.size = int64(len(data))
	s.fileSize += c.size
	s.offered++
	s.pool.add(c)
	return nil
}

// choose returns the chosen runs in the order of the sources, and how many runs would cover everything.
func (s *selection) choose() (chosen []candidate, enough int) {
	preferred := slices.Clone(s.pool.candidates)
	slices.SortStableFunc(preferred, func(a, b candidate) int { return a.drawback() - b.drawback() })
	runs := make([][]int32, len(preferred))
	for i, c := range preferred {
		runs[i] = c.behaviours
	}
	order := s.catalogue.rank(runs, s.covered)
	enough = len(order)
	ranked := map[int]bool{}
	for _, i := range order {
		ranked[i] = true
	}
	for i := range preferred {
		if !ranked[i] {
			order = append(order, i)
		}
	}
	for _, i := range order[:min(s.size, len(order))] {
		chosen = append(chosen, preferred[i])
	}
	slices.SortFunc(chosen, func(a, b candidate) int { return cmp.Compare(a.offset, b.offset) })
	return chosen, enough
}

// placeSelected writes the chosen runs, and says what they cover.
func (im *importing) placeSelected(ctx context.Context) error {
	s := im.selection
	chosen, enough := s.choose()
	var accounts []*account
	for _, c := range chosen {
		if err := ctx.Err(); err != nil {
			return err
		}
		data := make([]byte, c.size)
		if _, err := s.file.ReadAt(data, c.offset); err != nil {
			return fmt.Errorf("--select cannot read the runs back from a temporary file: %w", err)
		}
		t, err := trace.Decode(c.path, data)
		if err != nil {
			return err
		}
		if len(accounts) == 0 || accounts[len(accounts)-1].source != c.source {
			accounts = append(accounts, &account{source: c.source})
		}
		if err := im.place(c.encoded, t, data, im.Redactor, accounts[len(accounts)-1]); err != nil {
			return err
		}
		for _, n := range c.behaviours {
			s.covered[n] = true
		}
	}
	for _, a := range accounts {
		a.print(im.Console)
	}
	if s.offered+s.listed > 0 {
		im.Console.Printf("%s", im.Redactor.Text(s.summary(len(chosen), enough)))
	}
	return nil
}

const uncoveredShown = 20

// summary says what is covered now, and what is not.
func (s *selection) summary(chosen, enough int) string {
	var all, covered [callsInOrder + 1]int
	var uncovered []behaviour
	for n, b := range s.catalogue.all {
		all[b.kind]++
		if s.covered[int32(n)] {
			covered[b.kind]++
		} else {
			uncovered = append(uncovered, b)
		}
	}
	text := fmt.Sprintf("Selected %d of %s", chosen, report.Plural(s.offered, "run"))
	if s.listed > 0 {
		text += fmt.Sprintf(", apart from %d in the suite already", s.listed)
	}
	text += ". Covered"
	if len(s.inSuite) > 0 {
		text += fmt.Sprintf(", with the suite's %s", report.Plural(len(s.inSuite), "case"))
	}
	text += fmt.Sprintf(": %d of %s, %d of %s, %d of %s of calls in a row.",
		covered[callsTool], report.Plural(all[callsTool], "tool"),
		covered[meetsError], report.Plural(all[meetsError], "tool error"),
		covered[callsInOrder], report.Plural(all[callsInOrder], "pair"))
	if uncovered == nil {
		return text
	}
	needed := report.Plural(enough-chosen, "more run")
	lines := []string{text + fmt.Sprintf("\nNot covered (%s would cover these):", needed)}
	slices.SortStableFunc(uncovered, func(a, b behaviour) int { return cmp.Compare(a.kind, b.kind) })
	for _, b := range uncovered[:min(len(uncovered), uncoveredShown)] {
		lines = append(lines, b.String())
	}
	if more := len(uncovered) - uncoveredShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}
