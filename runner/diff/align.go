package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// Align pairs the decisions of two runs. The lines point into old and new, and:
//
//   - each decision is on exactly one line;
//   - a line is Same exactly when its two Keys are equal;
//   - a Changed line joins decisions of one Kind and Tool;
//   - each old thread's batches keep their order, and so do those of the new
//     thread that it is paired with;
//   - every line is Same if the runs differ only in the order within a batch,
//     or in the order or the numbers of their threads.
func Align(old, new []trace.Decision) []Line {
	if !repeats(old, new) {
		return align(old, new)
	}
	lines := make([]Line, len(old))
	for i := range lines {
		lines[i] = Line{Op: Same, Old: &old[i], New: &new[i]}
	}
	return lines
}

// repeats reports whether new is old again, in one thread with its batches in
// order. Most takes are, and they need no search.
func repeats(old, new []trace.Decision) bool {
	if len(old) != len(new) {
		return false
	}
	for i := range old {
		a, b := &old[i], &new[i]
		if a.Key != b.Key || a.Batch != b.Batch || a.Thread != old[0].Thread || b.Thread != new[0].Thread || i > 0 && a.Batch < old[i-1].Batch {
			return false
		}
	}
	return true
}

func align(old, new []trace.Decision) []Line {
	a, b := nodes(old), nodes(new)
	tracks := pairThreads(threads(a), threads(b))
	for _, t := range tracks {
		t.arrange()
		t.joinSame()
	}
	joinAcrossThreads(a, b)
	var rows []row
	for _, t := range tracks {
		t.joinChanged()
		rows = t.appendRows(rows, b)
	}
	slices.SortStableFunc(rows, func(x, y row) int { return x.time - y.time })
	lines := make([]Line, len(rows))
	for i, r := range rows {
		lines[i] = r.Line
	}
	return lines
}

// A node is a decision while it is being aligned.
type node struct {
	*trace.Decision
	index int // in its run
	rank  int // of its batch in its thread
	twin  *node
	// away says that the twin is in a thread that this one's is not paired with.
	away  bool
	track *track
	words []string
}

func nodes(decisions []trace.Decision) []*node {
	list := make([]*node, len(decisions))
	for i := range decisions {
		list[i] = &node{Decision: &decisions[i], index: i}
	}
	return list
}

func (n *node) name() string { return string(n.Kind) + " " + n.Tool }

func (n *node) likeness(m *node) float64 {
	for _, x := range []*node{n, m} {
		if x.words == nil {
			x.words = wordBag(start(x.Text) + string(x.Args[:min(len(x.Args), telling)]))
		}
	}
	score := overlap(n.words, m.words)
	if n.Turn == m.Turn {
		score++
	}
	return score
}

// A track is an old thread and the new one that is paired with it. Either may be empty.
type track struct {
	old, new []*node
	// anchors are the equal decisions that rise on both sides.
	anchors []pair
	joined  []*node // old ones
}

// arrange orders each batch, and finds the anchors. It tries the order of the
// keys and the order that suits the other side, which repeats can mislead.
func (t *track) arrange() {
	byKey := func(x, y *node) int { return cmp.Or(x.rank-y.rank, strings.Compare(x.Key, y.Key)) }
	old, new := slices.SortedStableFunc(slices.Values(t.old), byKey), slices.SortedStableFunc(slices.Values(t.new), byKey)
	order := func(list, other []*node, place func(i int) int) {
		places := map[string][]int{}
		for i, n := range other {
			places[n.Key] = append(places[n.Key], place(i))
		}
		hint := map[*node]int{}
		for _, n := range list {
			n.track, hint[n] = t, math.MaxInt
			if left := places[n.Key]; len(left) > 0 {
				hint[n], places[n.Key] = left[0], left[1:]
			}
		}
		slices.SortStableFunc(list, func(x, y *node) int {
			return cmp.Or(x.rank-y.rank, cmp.Compare(hint[x], hint[y]), strings.Compare(x.Key, y.Key))
		})
	}
	order(t.old, t.new, func(i int) int { return t.new[i].rank })
	order(t.new, t.old, func(i int) int { return i })
	t.anchors = common(keys(t.old), keys(t.new))
	if anchors := common(keys(old), keys(new)); len(anchors) > len(t.anchors) {
		t.old, t.new, t.anchors = old, new, anchors
	}
}

// join pairs two decisions, unless that contradicts the order of the pairs so far.
func (t *track) join(o, n *node) bool {
	for _, p := range t.joined {
		if cmp.Compare(o.rank, p.rank)*cmp.Compare(n.rank, p.twin.rank) < 0 {
			return false
		}
	}
	o.twin, n.twin, t.joined = n, o, append(t.joined, o)
	return true
}

func (t *track) joinSame() {
	for _, m := range t.anchors {
		o, n := t.old[m.old], t.new[m.new]
		o.twin, n.twin, t.joined = n, o, append(t.joined, o)
	}
	t.joinRest(func(n *node) string { return n.Key })
}

// joinRest pairs what the flat order kept apart although the batches allow it.
func (t *track) joinRest(by func(*node) string) {
	waiting := map[string][]*node{}
	for _, n := range single(t.new) {
		waiting[by(n)] = append(waiting[by(n)], n)
	}
	for _, o := range single(t.old) {
		list := waiting[by(o)]
		if len(list) == 0 {
			continue
		}
		low, high := 0, math.MaxInt
		for _, p := range t.joined {
			if p.rank < o.rank {
				low = max(low, p.twin.rank)
			} else if p.rank > o.rank {
				high = min(high, p.twin.rank)
			}
		}
		i := slices.IndexFunc(list, func(n *node) bool { return n.twin == nil && n.rank >= low })
		if i >= 0 && list[i].rank <= high {
			t.join(o, list[i])
		}
	}
}

// joinAcrossThreads pairs equal decisions that the two runs made in different threads.
func joinAcrossThreads(old, new []*node) {
	waiting := map[string][]*node{}
	for _, n := range single(new) {
		waiting[n.Key] = append(waiting[n.Key], n)
	}
	for _, o := range single(old) {
		list := waiting[o.Key]
		if i := slices.IndexFunc(list, func(n *node) bool { return n.twin == nil && n.track != o.track }); i >= 0 {
			o.twin, o.away, list[i].twin, list[i].away = list[i], true, o, true
		}
	}
}

func (t *track) joinChanged() {
	from := pair{}
	for _, m := range append(t.anchors, pair{len(t.old), len(t.new)}) {
		old, new := single(t.old[from.old:m.old]), single(t.new[from.new:m.new])
		for _, p := range likest(old, new) {
			t.join(old[p.old], new[p.new])
		}
		from = pair{m.old + 1, m.new + 1}
	}
	t.joinRest((*node).name)
}

// likest returns the rising pairs of one kind and tool that are most alike.
func likest(old, new []*node) []pair {
	const mostCells = 40_000
	if len(old)*len(new) > mostCells {
		return common(names(old), names(new))
	}
	best := make([][]float64, len(old)+1)
	for i := len(old); i >= 0; i-- {
		best[i] = make([]float64, len(new)+1)
		for j := len(new) - 1; j >= 0 && i < len(old); j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1])
			if o, n := old[i], new[j]; o.Kind == n.Kind && o.Tool == n.Tool {
				worth := 1 + o.likeness(n)
				if o.Kind != trace.KindReply {
					worth *= 4 // a pair of calls tells more than a pair of replies
				}
				best[i][j] = max(best[i][j], best[i+1][j+1]+worth)
			}
		}
	}
	var pairs []pair
	for i, j := 0, 0; i < len(old) && j < len(new); {
		switch best[i][j] {
		case best[i+1][j]:
			i++
		case best[i][j+1]:
			j++
		default:
			pairs, i, j = append(pairs, pair{i, j}), i+1, j+1
		}
	}
	return pairs
}

// A row is a line with its place among the lines of all tracks.
type row struct {
	Line
	time int
}

func (t *track) appendRows(rows []row, allNew []*node) []row {
	inOrder := func(x, y *node) int { return cmp.Or(x.rank-y.rank, x.index-y.index) }
	old := slices.DeleteFunc(slices.SortedFunc(slices.Values(t.old), inOrder), func(o *node) bool { return o.twin != nil && !o.away })
	new := slices.SortedFunc(slices.Values(single(t.new)), inOrder)
	slices.SortFunc(t.joined, func(x, y *node) int { return cmp.Or(x.rank-y.rank, x.twin.rank-y.twin.rank, x.index-y.index) })
	time := -1
	addOld := func(o *node) {
		time = max(time, o.index)
		rows = append(rows, row{o.line(), time})
	}
	flush := func(before *node) {
		for ; len(old) > 0 && (before == nil || inOrder(old[0], before) < 0); old = old[1:] {
			addOld(old[0])
		}
		for ; len(new) > 0 && (before == nil || inOrder(new[0], before.twin) < 0); new = new[1:] {
			// A thread that starts with an addition goes after what preceded that in the new run.
			for i := new[0].index; time < 0 && i >= 0; i-- {
				if twin := allNew[i].twin; twin != nil {
					time = twin.index
				}
			}
			rows = append(rows, row{Line{Op: Added, New: new[0].Decision}, time})
		}
	}
	for _, o := range t.joined {
		flush(o)
		addOld(o)
	}
	flush(nil)
	return rows
}

// line returns the line of an old node.
func (n *node) line() Line {
	switch {
	case n.twin == nil:
		return Line{Op: Removed, Old: n.Decision}
	case n.twin.Key == n.Key:
		return Line{Op: Same, Old: n.Decision, New: n.twin.Decision}
	}
	return Line{Op: Changed, Old: n.Decision, New: n.twin.Decision, Fields: Fields(n.Args, n.twin.Args)}
}

// single returns the nodes that have no twin yet.
func single(list []*node) []*node {
	var rest []*node
	for _, n := range list {
		if n.twin == nil {
			rest = append(rest, n)
		}
	}
	return rest
}

func keys(list []*node) []string  { return labels(list, func(n *node) string { return n.Key }) }
func names(list []*node) []string { return labels(list, (*node).name) }

func labels(list []*node, label func(*node) string) []string {
	out := make([]string, len(list))
	for i, n := range list {
		out[i] = label(n)
	}
	return out
}
