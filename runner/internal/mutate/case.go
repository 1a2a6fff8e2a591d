package mutate

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// A subject is a case that holds with all of the agent's rules, and so can show what deleting one does.
type subject struct {
	*suite.Case
	mutator *Mutator
	// rules are those that its model requests carry, in order.
	rules []string
	// usual holds the traits of the unchanged agent's takes. Live ones are added once a difference needs explaining.
	usual []traits
}

// confirmations is how many live takes of each side must agree on a difference, since one could be chance.
const confirmations = 2

// findSubjects takes each case as it is, and sees which rules the agent sends in it.
func (m *Mutator) findSubjects() ([]*subject, error) {
	subjects := make([]*subject, len(m.Cases))
	err := m.inParallel(len(m.Cases), func(i int) (err error) {
		subjects[i], err = m.observe(m.Cases[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var left []string
	for i, s := range subjects {
		if s == nil {
			left = append(left, m.Cases[i].Name)
		}
	}
	if len(left) == len(m.Cases) {
		return nil, &doubt.Doubt{
			Reason: "no case passes with the agent as it is",
			Next:   `settle that with "retake run"`,
		}
	}
	if len(left) > 0 {
		m.result.Notes = append(m.result.Notes, fmt.Sprintf(
			"These cases do not pass with the agent as it is, and so guard nothing: %s.", strings.Join(left, ", ")))
	}
	return slices.DeleteFunc(subjects, func(s *subject) bool { return s == nil }), nil
}

// observe returns nil for a case that does not hold as it is.
func (m *Mutator) observe(c *suite.Case) (*subject, error) {
	s := &subject{Case: c, mutator: m}
	var mu sync.Mutex
	listen := func(instructions string) string {
		mu.Lock()
		defer mu.Unlock()
		for _, rule := range splitRules(instructions) {
			if !slices.Contains(s.rules, rule.text) {
				s.rules = append(s.rules, rule.text)
			}
		}
		return instructions
	}
	t, err := s.take(listen, outcome.Options{Number: 1})
	if err != nil || !holds(t) {
		return nil, err
	}
	s.usual = []traits{s.traitsOf(t)}
	return s, nil
}

func holds(t *outcome.Take) bool { return t.Case.Takes.Held > 0 }

// take returns the doubt, as an error, if no model can be had: that is no news about a rule.
func (s *subject) take(edit Edit, o outcome.Options) (*outcome.Take, error) {
	t, err := s.mutator.Take(s.Case, edit, o)
	if err != nil {
		return nil, err
	}
	s.mutator.spend(t.Cost)
	return t, withoutModel(t)
}

func withoutModel(t *outcome.Take) error {
	if d := t.Doubts.First(doubt.NoModel, doubt.Offline, doubt.Outage, doubt.Retired, doubt.Drift); d != nil {
		return d
	}
	return nil
}

func (s *subject) traitsOf(t *outcome.Take) traits {
	return traitsOf(&s.mutator.Suite.Rules, t.Redactor.Trace(t.Trace))
}

// A change is how a case comes out without some rules.
type change struct {
	*subject
	edit   Edit
	shifts []shift
	// mayGoRed says that the gate would look further than the first take.
	mayGoRed bool
	// notFound says that one of the rules was not sent again, and so was not deleted.
	notFound bool
}

// tryWithout returns nil if deleting the rules changes nothing in the case.
func (s *subject) tryWithout(rules []string) (*change, error) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !slices.Contains(s.rules, rule) })
	if len(rules) == 0 {
		return nil, nil
	}
	found := make([]atomic.Bool, len(rules))
	edit := func(instructions string) string {
		return withoutRules(instructions, func(rule string) bool {
			i := slices.Index(rules, rule)
			if i >= 0 {
				found[i].Store(true)
			}
			return i >= 0
		})
	}
	first, err := s.take(edit, outcome.Options{Number: 1})
	if err != nil {
		return nil, err
	}
	c := &change{subject: s, edit: edit, mayGoRed: !holds(first) || s.Takes > 1}
	for i := range found {
		c.notFound = c.notFound || !found[i].Load()
	}
	c.shifts, err = s.confirm(edit, s.traitsOf(first), rules)
	if err != nil || (holds(first) && len(c.shifts) == 0 && !c.notFound) {
		return nil, err
	}
	return c, nil
}

// confirm returns the differences of a take that more takes of both sides bear out.
func (s *subject) confirm(edit Edit, first traits, rules []string) ([]shift, error) {
	without := []traits{first}
	for len(shifts(s.usual, without, rules)) > 0 {
		switch {
		case len(s.usual) <= confirmations:
			t, err := s.take(nil, outcome.Options{Number: len(s.usual), LiveFrom: 1})
			if err != nil {
				return nil, err
			}
			s.usual = append(s.usual, s.traitsOf(t))
		case len(without) < confirmations:
			t, err := s.take(edit, outcome.Options{Number: len(without) + 1})
			if err != nil {
				return nil, err
			}
			without = append(without, s.traitsOf(t))
		default:
			return shifts(s.usual, without, rules), nil
		}
	}
	return nil, nil
}

// judge returns what the gate would say of the case without the rules.
func (c *change) judge() (*verdict.Case, error) {
	evidence, err := c.mutator.Sample(c.Case, c.edit)
	if err != nil {
		return nil, err
	}
	judged, _ := outcome.Decide(evidence)
	c.mutator.spend(judged.Cost)
	if judged.Outcome == verdict.Inconclusive {
		for _, t := range slices.Concat(evidence.Takes, evidence.BaseTakes) {
			if err := withoutModel(t); err != nil {
				return nil, err
			}
		}
	}
	return &judged, nil
}

// draft returns the expectation for the most telling shift that one can state.
func (c *change) draft() string {
	for _, s := range c.shifts {
		if draft := s.draft(); draft != "" {
			return draft
		}
	}
	return ""
}
