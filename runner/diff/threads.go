package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// threads splits a run by thread, in order of first appearance, and ranks and
// sorts each thread's batches.
func threads(run []*node) [][]*node {
	var list [][]*node
	places := map[int]int{} // a thread's place in list
	var ranks []map[int]int // for each place, the rank of each batch
	for _, n := range run {
		place, known := places[n.Thread]
		if !known {
			place = len(list)
			places[n.Thread] = place
			list = append(list, nil)
			ranks = append(ranks, map[int]int{})
		}
		rank, known := ranks[place][n.Batch]
		if !known {
			rank = len(ranks[place])
			ranks[place][n.Batch] = rank
		}
		n.rank = rank
		list[place] = append(list[place], n)
	}
	for _, thread := range list {
		slices.SortStableFunc(thread, func(x, y *node) int { return x.rank - y.rank })
	}
	return list
}

// pairThreads gives each thread a track: equal threads first, then those that
// share the most, then the rest in order.
func pairThreads(old, new [][]*node) []*track {
	p := threadPairing{new: new, taken: make([]bool, len(new))}
	for _, thread := range old {
		p.tracks = append(p.tracks, &track{old: thread})
	}
	p.pairEqual()
	p.pairAlike()
	p.pairRest()
	return p.tracks
}

// A threadPairing hands out the new threads to the tracks of the old ones.
type threadPairing struct {
	tracks []*track
	new    [][]*node
	taken  []bool // by index into new
}

func (p *threadPairing) give(t *track, thread int) {
	t.new = p.new[thread]
	p.taken[thread] = true
}

// openTracks returns the tracks that have no new thread yet.
func (p *threadPairing) openTracks() []*track {
	return slices.DeleteFunc(slices.Clone(p.tracks), func(t *track) bool { return t.new != nil })
}

// freeThreads returns the indexes of the new threads that have no track yet.
func (p *threadPairing) freeThreads() []int {
	var free []int
	for thread, taken := range p.taken {
		if !taken {
			free = append(free, thread)
		}
	}
	return free
}

func (p *threadPairing) pairEqual() {
	bySignature := map[string][]int{}
	for j, thread := range p.new {
		s := signature(thread)
		bySignature[s] = append(bySignature[s], j)
	}
	for _, t := range p.tracks {
		s := signature(t.old)
		if equal := bySignature[s]; len(equal) > 0 {
			p.give(t, equal[0])
			bySignature[s] = equal[1:]
		}
	}
}

// pairAlike pairs the threads that are still free, the most alike first.
func (p *threadPairing) pairAlike() {
	const mostPairs = 10_000
	open := p.openTracks()
	free := p.freeThreads()
	if len(open)*len(free) > mostPairs {
		return
	}
	profiles := make([]profile, len(open))
	for i, t := range open {
		profiles[i] = profileOf(t.old)
	}
	type option struct {
		track  *track
		thread int
		score  float64
	}
	var options []option
	for _, thread := range free {
		newProfile := profileOf(p.new[thread])
		for i, t := range open {
			options = append(options, option{t, thread, profiles[i].likeness(newProfile)})
		}
	}
	slices.SortStableFunc(options, func(x, y option) int { return cmp.Compare(y.score, x.score) })
	for _, o := range options {
		if o.track.new == nil && !p.taken[o.thread] {
			p.give(o.track, o.thread)
		}
	}
}

func (p *threadPairing) pairRest() {
	open := p.openTracks()
	for i, thread := range p.freeThreads() {
		if i < len(open) {
			p.give(open[i], thread)
		} else {
			p.tracks = append(p.tracks, &track{new: p.new[thread]})
		}
	}
}

// signature is equal for threads with the same batches.
func signature(thread []*node) string {
	return strings.Join(bag(labels(thread, func(n *node) string {
		if len(n.Key) > comparedBytes {
			return fmt.Sprintf("%d#%x;", n.rank, sha256.Sum256([]byte(n.Key)))
		}
		return strconv.Itoa(n.rank) + strconv.Quote(n.Key)
	})), "")
}

// A profile holds the bags by which two threads are compared.
type profile struct{ keys, names, words []string }

func profileOf(thread []*node) profile {
	heads := labels(thread, func(n *node) string { return head(n.Key) })
	return profile{keys: bag(keys(thread)), names: bag(names(thread)), words: wordBag(strings.Join(heads, " "))}
}

func (a profile) likeness(b profile) float64 {
	return 2*overlap(a.keys, b.keys) + overlap(a.names, b.names) + overlap(a.words, b.words)
}
