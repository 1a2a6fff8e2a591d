// Package mutate is "retake mutate": it deletes the rules of the agent's instructions in turn, and says which of them
// the cases guard.
package mutate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/promptsource"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// An Edit rewrites the instructions of each model request of a take, on their way to the model.
type Edit func(instructions string) string

// A Mutator deletes rules from the agent's instructions, to see which of them the suite guards.
type Mutator struct {
	Suite    *suite.Suite
	Cases    []*suite.Case
	Jobs     int
	Redactor *trace.Redactor
	// Take makes one take of a case. edit may be nil.
	Take func(c *suite.Case, edit Edit, o outcome.Options) (*outcome.Take, error)
	// Sample takes a case as often as the gate would, with the unedited agent as its base.
	Sample func(c *suite.Case, edit Edit) (*outcome.Evidence, error)
	// IsNew, if set, picks the rules to try. file is where the rule is written, or "".
	IsNew func(file, rule string) bool
	// Progress is told how many rules have a status.
	Progress func(done, total int)

	mu     sync.Mutex
	result verdict.Mutation
	// texts holds each of the result's rules as the agent sends it, secrets and all.
	texts    []string
	subjects []*subject
	// unnoticed holds the rules whose deletion has changed nothing so far.
	unnoticed []int
}

// Run returns the status of each rule. A rule that it could not get to is
// undecided. An error means that Retake itself could not work.
func (m *Mutator) Run(ctx context.Context) (*verdict.Mutation, error) {
	m.result = verdict.Mutation{Version: verdict.Version, Rules: []verdict.Rule{}}
	var err error
	m.subjects, err = m.findSubjects()
	if err == nil {
		m.findRules(ctx)
		m.report()
		err = m.searchAll()
	}
	if ctx.Err() != nil && err != nil {
		err = new(doubt.OfEnd(ctx))
	}
	if stopped, ok := errors.AsType[*doubt.Doubt](err); ok {
		m.result.Stopped = m.Redactor.Text(stopped.Error())
	} else if err != nil {
		return nil, err
	}
	m.noteWording()
	return &m.result, nil
}

// findRules lists the rules that the agent sends, in order.
func (m *Mutator) findRules(ctx context.Context) {
	var texts []string
	senders := map[string]int{}
	for _, s := range m.subjects {
		for _, text := range s.rules {
			senders[text]++
			if senders[text] == 1 {
				texts = append(texts, text)
			}
		}
	}
	for i, at := range promptsource.Rules(ctx, m.Suite, texts) {
		text := texts[i]
		// Text that no file holds, and that only one case of several gets, is data that the agent looked up.
		isData := at.File == "" && senders[text] == 1 && len(m.subjects) > 1
		if isData || (m.IsNew != nil && !m.IsNew(at.File, text)) {
			continue
		}
		m.texts = append(m.texts, text)
		m.result.Rules = append(m.result.Rules, verdict.Rule{
			Text:   m.Redactor.Text(strings.Join(strings.Fields(text), " ")),
			Status: verdict.Untried,
			File:   at.File,
			Line:   at.Number,
		})
	}
}

// searchAll gives each rule its status. One deletion can hide another: without
// "take the cheapest", the agent may take a nonstop flight whether or not it is told to.
// So the unnoticed rules are deleted again, in other company and with all the others in place.
func (m *Mutator) searchAll() error {
	all := make([]int, len(m.texts))
	for i := range all {
		all[i] = i
	}
	if err := m.search(all, m.subjects); err != nil {
		return err
	}
	for {
		suspects := m.unnoticed
		m.unnoticed = nil
		slices.Sort(suspects)
		var alternate [2][]int
		for n, i := range suspects {
			alternate[n%2] = append(alternate[n%2], i)
		}
		for _, group := range alternate {
			if err := m.search(group, m.subjects); err != nil {
				return err
			}
		}
		if len(m.unnoticed) == len(suspects) {
			break
		}
	}
	for _, i := range m.unnoticed {
		m.result.Rules[i].Status = verdict.Unexercised
	}
	m.report()
	return nil
}

// search finds the rules of a group whose deletion changes something. It deletes the whole
// group first, and then halves of it, each time in only the cases that the last deletion changed.
func (m *Mutator) search(group []int, subjects []*subject) error {
	changes, err := m.changesWithout(group, subjects)
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
		m.unnoticed = append(m.unnoticed, group...)
		return nil
	case len(group) == 1:
		return m.classify(group[0], changes, subjects)
	}
	var changed []*subject
	for _, c := range changes {
		changed = append(changed, c.subject)
	}
	half := len(group) / 2
	if err := m.search(group[:half], changed); err != nil {
		return err
	}
	return m.search(group[half:], changed)
}

// changesWithout returns how the cases that change do so, once a group of rules is deleted.
func (m *Mutator) changesWithout(group []int, subjects []*subject) ([]*change, error) {
	var rules []string
	for _, i := range group {
		rules = append(rules, m.texts[i])
	}
	changes := make([]*change, len(subjects))
	err := m.inParallel(len(subjects), func(i int) (err error) {
		changes[i], err = subjects[i].tryWithout(rules)
		return err
	})
	return slices.DeleteFunc(changes, func(c *change) bool { return c == nil }), err
}

// classify gives its status to a rule whose deletion changes some of the cases that were tried.
// Before it calls the rule unguarded, it tries the cases that the search had dropped.
func (m *Mutator) classify(i int, changes []*change, tried []*subject) error {
	rule, err := m.decide(m.result.Rules[i], changes)
	if err != nil {
		return err
	}
	if rule.Status != verdict.Guarded {
		wasTried := func(s *subject) bool { return slices.Contains(tried, s) }
		dropped := slices.DeleteFunc(slices.Clone(m.subjects), wasTried)
		more, err := m.changesWithout([]int{i}, dropped)
		if err == nil && len(more) > 0 {
			rule, err = m.decide(m.result.Rules[i], append(more, changes...))
		}
		if err != nil {
			return err
		}
	}
	m.result.Rules[i] = rule
	m.report()
	return nil
}

// decide returns the rule with the status that these changes give it.
func (m *Mutator) decide(rule verdict.Rule, changes []*change) (verdict.Rule, error) {
	set := func(status verdict.RuleStatus, c *change, effect string) {
		rule.Status = status
		rule.Case = c.Name
		rule.Effect = m.Redactor.Text(effect)
	}
	var unsettled *change
	for _, c := range changes {
		if !c.mayGoRed {
			continue
		}
		judged, err := c.judge()
		if err != nil {
			return rule, err
		}
		if judged.Fails() {
			set(verdict.Guarded, c, judged.Reason)
			return rule, nil
		}
		if judged.Outcome == verdict.Inconclusive {
			unsettled = c
		}
	}
	shifted := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return len(c.shifts) == 0 })
	switch {
	case len(shifted) > 0:
		c := slices.MinFunc(shifted, func(a, b *change) int { return int(a.shifts[0].kind - b.shifts[0].kind) })
		set(verdict.Unguarded, c, c.shifts[0].String())
		rule.Draft = m.Redactor.Text(c.draft())
	case unsettled != nil:
		set(verdict.Unguarded, unsettled, "its takes can no longer be judged")
	case slices.ContainsFunc(changes, func(c *change) bool { return c.notFound }):
		rule.Effect = "its text is different in each take, so it cannot be deleted"
	default:
		rule.Status = verdict.Unexercised // a take missed by chance
	}
	return rule, nil
}

func (m *Mutator) report() {
	total := len(m.result.Rules)
	m.Progress(total-len(m.result.With(verdict.Untried)), total)
}

func (m *Mutator) spend(cost verdict.Cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.result.Cost.Add(cost)
}

// inParallel calls work for 0..n-1. After an error it starts no more.
func (m *Mutator) inParallel(n int, work func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(m.Jobs)
	for i := range n {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			return work(i)
		})
	}
	return group.Wait()
}

// noteWording says how many cases could not show a rule that only changes how a reply is worded.
func (m *Mutator) noteWording() {
	varying := slices.DeleteFunc(slices.Clone(m.subjects), func(s *subject) bool { return !wordingVaries(s.usual) })
	if len(varying) > 0 {
		m.result.Notes = append(m.result.Notes, fmt.Sprintf(
			"In %d of %d cases the unchanged agent words its replies differently each time. "+
				"There a change of wording counts only if a word of the rule itself comes or goes.",
			len(varying), len(m.subjects)))
	}
}
