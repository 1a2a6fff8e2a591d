package sample

import (
	"math"
	"sync"
)

// Causes pools the evidence of a run's cases that miss for one cause, so that
// together they need few more takes than one of them would alone. It is safe for concurrent use.
//
// A case joins a cause by its first take, which is no part of any evidence. Each
// cause's product is then an e-value however its cases take turns. There are at
// most as many causes as cases, and they share causeRisk.
//
// The cases of a cause keep in step: none is taken again while another, with fewer
// takes, may yet make that needless. A second run then needs the same takes, which are saved.
type Causes struct {
	// aside runs wait, during which the case does not count as running.
	aside func(wait func())

	mu      sync.Mutex
	changed sync.Cond
	pool    map[causeKey]*cause
	// unheard counts the cases that have neither joined a cause nor ended, and waiting those that are set aside.
	unheard, waiting int
}

// mostWaiting bounds the memory of the cases that are set aside.
const mostWaiting = 128

// NewCauses returns the Causes of a run that waits to hear from that many cases. Each must get a Member, and Leave.
func NewCauses(cases int, aside func(wait func())) *Causes {
	c := &Causes{aside: aside, pool: map[causeKey]*cause{}, unheard: cases}
	c.changed.L = &c.mu
	return c
}

// Evidence against the base and evidence without one test different things, and are not mixed.
type causeKey struct {
	name   string
	paired bool
}

type cause struct {
	// takes has the number of takes of each case that is still being sampled.
	takes       map[*Member]int
	cases       int
	logEvidence float64
	// sure stays set once the evidence has reached the threshold.
	sure bool
}

// A Member is one case among the Causes. A nil Member pools nothing.
type Member struct {
	causes *Causes
	heard  bool
	// cause is nil until it has missed, and logFactor is its part of that cause's evidence.
	cause     *cause
	logFactor float64
}

// Member returns the Member for one of the run's cases.
func (c *Causes) Member() *Member { return &Member{causes: c} }

// Leave says that the case has ended.
func (m *Member) Leave() { m.join(causeKey{}) }

// join leaves the case's cause, if it has one, and joins another unless that has no name.
func (m *Member) join(key causeKey) {
	if m == nil {
		return
	}
	c := m.causes
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.changed.Broadcast()
	if !m.heard {
		c.unheard--
	}
	if m.cause != nil {
		delete(m.cause.takes, m)
	}
	*m = Member{causes: c, heard: true}
	if key.name == "" {
		return
	}
	if c.pool[key] == nil {
		c.pool[key] = &cause{takes: map[*Member]int{}}
	}
	m.cause = c.pool[key]
	m.cause.cases++
	m.cause.takes[m] = 0
}

// fallsWithItsCause pools the case's own e-value so far, and reports whether it
// needs no more takes: its cause is sure, and all of its takes have missed.
// confirmed says that it has had enough of them to be counted with the others.
func (s *Sampler) fallsWithItsCause(evidence float64, confirmed bool) bool {
	m := s.Member
	if m == nil || m.cause == nil {
		return false
	}
	m.update(evidence, s.made, float64(max(s.Cases, 1))/causeRisk)
	eligible := confirmed && s.Takes.Held == 0 && s.madeEnough()
	s.Pooled = eligible && m.awaitOthers()
	return s.Pooled
}

// update sets the case's factor. It stakes only a part of the product, so that a
// case which missed by chance does not hide the others' fall.
func (m *Member) update(evidence float64, takes int, threshold float64) {
	const stake = 0.75
	m.causes.mu.Lock()
	defer m.causes.mu.Unlock()
	defer m.causes.changed.Broadcast()
	logFactor := math.Log(1 - stake + stake*evidence)
	m.cause.logEvidence += logFactor - m.logFactor
	m.logFactor = logFactor
	m.cause.takes[m] = takes
	if m.cause.cases > 1 && m.cause.logEvidence >= math.Log(threshold) {
		m.cause.sure = true
	}
}

// awaitOthers waits until the cause is sure, or no other case is behind this one. It reports the former.
func (m *Member) awaitOthers() (sure bool) {
	c := m.causes
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.isAhead() && c.waiting < mostWaiting {
		c.waiting++
		c.mu.Unlock()
		c.aside(func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			for m.isAhead() {
				c.changed.Wait()
			}
		})
		c.mu.Lock()
		c.waiting--
	}
	return m.cause.sure
}

func (m *Member) isAhead() bool {
	if m.cause.sure {
		return false
	}
	for _, takes := range m.cause.takes {
		if takes < m.cause.takes[m] {
			return true
		}
	}
	return m.causes.unheard > 0
}
