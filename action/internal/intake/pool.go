package intake

import (
	"crypto/sha256"
	"fmt"
)

// A candidate is a run that may be chosen.
type candidate struct {
	// encoded is the run without its trace, which is size bytes at offset in the file.
	encoded
	offset, size int64
	behaviours   []int32
	// incomplete says that it lacks a result or some text, so that a replay may prove nothing.
	incomplete bool
	// repeat says that an earlier candidate shows just the same.
	repeat bool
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

// A pool holds the candidates of a selection. It grows with the number of
// behaviours, and not with the number of runs.
type pool struct {
	// size is how many runs will be chosen.
	size       int
	candidates []candidate
	// seen holds the candidates' digests, and repeats counts those that came again.
	seen    map[[sha256.Size]byte]bool
	repeats int
	// richest says, for each behaviour, how much the best candidate that shows it has to offer.
	richest map[int32]int
}

// Up to this many, a pool takes every run that differs from those in it.
const roomyPool = 4096

func newPool(size int) *pool {
	return &pool{size: size, seen: map[[sha256.Size]byte]bool{}, richest: map[int32]int{}}
}

func (c candidate) digest() [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, c.behaviours, c.incomplete))
}

// richness puts a run that can be replayed to its end before one that shows as much and cannot.
func (c candidate) richness() int {
	if c.incomplete {
		return 2*len(c.behaviours) - 1
	}
	return 2 * len(c.behaviours)
}

// wants reports whether a run may be worth choosing. Of repeats the pool takes
// only enough to fill the selection. Once it is full, it takes only a run that
// is the first or the richest to show some behaviour.
func (p *pool) wants(c candidate) bool {
	if p.seen[c.digest()] {
		return p.repeats < p.size
	}
	if len(p.candidates)-p.repeats < max(roomyPool, p.size) {
		return true
	}
	for _, n := range c.behaviours {
		if c.richness() > p.richest[n] {
			return true
		}
	}
	return false
}

func (p *pool) add(c candidate) {
	c.repeat = p.seen[c.digest()]
	if c.repeat {
		p.repeats++
	}
	p.seen[c.digest()] = true
	for _, n := range c.behaviours {
		p.richest[n] = max(p.richest[n], c.richness())
	}
	p.candidates = append(p.candidates, c)
}
