package diff

import "github.com/aymanbagabas/go-udiff/lcs"

// A pair holds an index into each side.
type pair struct{ old, new int }

func (p pair) next() pair { return pair{p.old + 1, p.new + 1} }

// common returns a long common subsequence, in order on both sides.
// Of repeated items it keeps the first.
func common(a, b []string) []pair {
	var pairs []pair
	prefix := 0
	for prefix < min(len(a), len(b)) && a[prefix] == b[prefix] {
		pairs = append(pairs, pair{prefix, prefix})
		prefix++
	}
	// The library stops searching after 100 edits. Leaving out the items that
	// only one side has, and searching again in what it gave up on, keeps a
	// large edit readable.
	old, oldPlaces := alsoIn(a[prefix:], b[prefix:], prefix)
	new, newPlaces := alsoIn(b[prefix:], a[prefix:], prefix)
	if len(old) == 0 {
		return pairs
	}
	end := lcs.Diff{Start: len(old), End: len(old), ReplStart: len(new), ReplEnd: len(new)}
	var at pair
	for _, d := range append(lcs.DiffLines(old, new), end) {
		for ; at.old < d.Start; at = at.next() {
			pairs = append(pairs, pair{oldPlaces[at.old], newPlaces[at.new]})
		}
		const longestRetry = 20_000 // each retry reads its part again
		size := d.End - d.Start + d.ReplEnd - d.ReplStart
		if size < len(old)+len(new) && size <= longestRetry {
			for _, m := range common(old[d.Start:d.End], new[d.ReplStart:d.ReplEnd]) {
				pairs = append(pairs, pair{oldPlaces[d.Start+m.old], newPlaces[d.ReplStart+m.new]})
			}
		}
		at = pair{d.End, d.ReplEnd}
	}
	return pairs
}

// alsoIn returns the items of a that b holds too, and their places in a plus offset.
func alsoIn(a, b []string, offset int) (items []string, places []int) {
	inB := map[string]bool{}
	for _, item := range b {
		inB[item] = true
	}
	for i, item := range a {
		if inB[item] {
			items = append(items, item)
			places = append(places, offset+i)
		}
	}
	return items, places
}

// edit visits every item of both lists once, in order, removals before additions.
func edit(a, b []string, visit func(Op, string)) {
	var at pair
	for _, m := range append(common(a, b), pair{len(a), len(b)}) {
		for _, item := range a[at.old:m.old] {
			visit(Removed, item)
		}
		for _, item := range b[at.new:m.new] {
			visit(Added, item)
		}
		if m.old < len(a) {
			visit(Same, a[m.old])
		}
		at = m.next()
	}
}
