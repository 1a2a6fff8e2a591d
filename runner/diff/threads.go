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
	var batches []int
	place, ranks := map[int]int{}, map[[2]int]int{}
	for _, n := range run {
		t, ok := place[n.Thread]
		if !ok {
			t, place[n.Thread], list, batches = len(list), len(list), append(list, nil), append(batches, 0)
		}
		batch := [2]int{t, n.Batch}
		if _, ok := ranks[batch]; !ok {
			ranks[batch] = batches[t]
			batches[t]++
		}
		n.rank, list[t] = ranks[batch], append(list[t], n)
	}
	for _, thread := range list {
		slices.SortStableFunc(thread, func(x, y *node) int { return x.rank - y.rank })
	}
	return list
}

// pairThreads gives each thread a track: equal threads first, then those that
// share the most, then the rest in order.
func pairThreads(old, new [][]*node) []*track {
	tracks := make([]*track, len(old))
	taken := make([]bool, len(new))
	equal := map[string][]int{}
	for j, thread := range new {
		s := signature(thread)
		equal[s] = append(equal[s], j)
	}
	var open []int
	for i, thread := range old {
		tracks[i] = &track{old: thread}
		if s := signature(thread); len(equal[s]) > 0 {
			j := equal[s][0]
			tracks[i].new, taken[j], equal[s] = new[j], true, equal[s][1:]
		} else {
			open = append(open, i)
		}
	}
	const mostPairs = 10_000
	if len(open)*(len(new)-len(old)+len(open)) <= mostPairs {
		for _, p := range byOverlap(old, new, open, taken) {
			if tracks[p.old].new == nil && !taken[p.new] {
				tracks[p.old].new, taken[p.new] = new[p.new], true
			}
		}
	}
	for j, thread := range new {
		for len(open) > 0 && tracks[open[0]].new != nil {
			open = open[1:]
		}
		switch {
		case taken[j]:
		case len(open) > 0:
			tracks[open[0]].new = thread
		default:
			tracks = append(tracks, &track{new: thread})
		}
	}
	return tracks
}

// signature is equal for threads with the same batches.
func signature(thread []*node) string {
	return strings.Join(bag(labels(thread, func(n *node) string {
		if len(n.Key) > telling {
			return fmt.Sprintf("%d#%x;", n.rank, sha256.Sum256([]byte(n.Key)))
		}
		return strconv.Itoa(n.rank) + strconv.Quote(n.Key)
	})), "")
}

// The first bytes of a decision tell what it is like, and all of a flood of uploads would fill the memory.
const telling = 16 << 10

func start(text string) string { return text[:min(len(text), telling)] }

// byOverlap lists the pairs of threads that are still free, the most alike first.
func byOverlap(old, new [][]*node, open []int, taken []bool) []pair {
	type profile struct{ keys, names, words []string }
	describe := func(thread []*node) profile {
		return profile{bag(keys(thread)), bag(names(thread)), wordBag(strings.Join(labels(thread, func(n *node) string { return start(n.Key) }), " "))}
	}
	profiles := make([]profile, len(open))
	for k, i := range open {
		profiles[k] = describe(old[i])
	}
	var pairs []pair
	score := map[pair]float64{}
	for j, thread := range new {
		if taken[j] {
			continue
		}
		b := describe(thread)
		for k, a := range profiles {
			p := pair{open[k], j}
			pairs, score[p] = append(pairs, p), 2*overlap(a.keys, b.keys)+overlap(a.names, b.names)+overlap(a.words, b.words)
		}
	}
	slices.SortStableFunc(pairs, func(x, y pair) int { return cmp.Compare(score[y], score[x]) })
	return pairs
}
