package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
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

	candidates []candidate
	// seen holds a digest of each candidate's behaviours. repeats counts those that are like an earlier one.
	seen    map[[sha256.Size]byte]bool
	repeats int
	// offered counts the runs to choose from, and listed those that are cases already.
	offered, listed int

	file     *os.File
	fileSize int64
}

// A candidate is a run that may be chosen.
type candidate struct {
	// encoded is the run without its trace, which is size bytes at offset in the file.
	encoded
	offset, size int64
	behaviours   []int32
	// incomplete says that it lacks a result or some text, so that a replay may prove nothing.
	incomplete bool
	repeat     bool
}

// newSelection starts a choice of size runs. s, which may be nil, is the suite that they add to.
func newSelection(size int, s *suite.Suite, console Console) (*selection, error) {
	file, err := os.CreateTemp("", "retake-select-*")
	if err != nil {
		return nil, fmt.Errorf("--select needs a temporary file: %w", err)
	}
	_ = os.Remove(file.Name()) // where the system allows it, not even a kill leaves it behind
	sel := &selection{
		size: size, rules: &trace.Rules{}, file: file,
		covered: map[int32]bool{}, inSuite: map[string]bool{}, seen: map[[sha256.Size]byte]bool{},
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

// offer makes a run a candidate. Of the runs that are like an earlier one, it keeps only enough to fill the selection.
func (s *selection) offer(run encoded, t *trace.Trace, data []byte) error {
	if abs, _ := filepath.Abs(run.path); run.present && s.inSuite[abs] {
		s.listed++
		return nil
	}
	s.offered++
	c := candidate{encoded: run, offset: s.fileSize, size: int64(len(data))}
	c.behaviours = s.catalogue.behavioursOf(t, s.rules)
	c.incomplete = slices.ContainsFunc(t.Lacks, func(g trace.Gap) bool {
		return g.What == trace.LacksResult || g.What == trace.LacksText
	})
	digest := sha256.Sum256(fmt.Append(nil, c.behaviours, c.incomplete))
	c.repeat = s.seen[digest]
	s.seen[digest] = true
	if c.repeat {
		if s.repeats >= s.size {
			return nil
		}
		s.repeats++
	}
	if _, err := s.file.Write(data); err != nil {
		return fmt.Errorf("--select cannot keep the runs in a temporary file: %w", err)
	}
	s.fileSize += c.size
	s.candidates = append(s.candidates, c)
	return nil
}

// choose returns the chosen runs in the order of the sources, and how many runs would cover everything.
func (s *selection) choose() (chosen []candidate, enough int) {
	preferred := slices.Clone(s.candidates)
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

// drawback orders the runs that add as much behaviour as each other.
func (c candidate) drawback() int {
	switch {
	case c.incomplete:
		return 2
	case c.repeat:
		return 1
	}
	return 0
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
