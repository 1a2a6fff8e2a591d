package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// A track is an old thread and the new one that is paired with it. Either may be empty.
type track struct {
	old, new []*node
	// anchors are equal decisions that come in the same order on both sides.
	anchors []pair
	// joined holds the old decisions whose partner is in this track.
	joined []*node
}

// arrange orders each batch, and finds the anchors. It tries the order that suits
// the other side, and also the order of the keys, since repeats can mislead the first.
func (t *track) arrange() {
	for _, n := range slices.Concat(t.old, t.new) {
		n.track = t
	}
	byKey := func(x, y *node) int { return cmp.Or(x.rank-y.rank, strings.Compare(x.Key, y.Key)) }
	oldByKey := slices.SortedStableFunc(slices.Values(t.old), byKey)
	newByKey := slices.SortedStableFunc(slices.Values(t.new), byKey)

	sortToSuit(t.old, t.new, func(i int) int { return t.new[i].rank })
	sortToSuit(t.new, t.old, func(i int) int { return i })
	t.anchors = common(keys(t.old), keys(t.new))

	if anchors := common(keys(oldByKey), keys(newByKey)); len(anchors) > len(t.anchors) {
		t.old = oldByKey
		t.new = newByKey
		t.anchors = anchors
	}
}

// sortToSuit orders each batch of list by the places that its keys have in other.
func sortToSuit(list, other []*node, place func(i int) int) {
	places := map[string][]int{}
	for i, n := range other {
		places[n.Key] = append(places[n.Key], place(i))
	}
	wanted := map[*node]int{}
	for _, n := range list {
		wanted[n] = math.MaxInt
		if left := places[n.Key]; len(left) > 0 {
			wanted[n] = left[0]
			places[n.Key] = left[1:]
		}
	}
	slices.SortStableFunc(list, func(x, y *node) int {
		return cmp.Or(x.rank-y.rank, cmp.Compare(wanted[x], wanted[y]), strings.Compare(x.Key, y.Key))
	})
}

func (t *track) join(old, new *node) {
	old.pairWith(new)
	t.joined = append(t.joined, old)
}

// joinIfInOrder pairs two decisions, unless that contradicts the order of the pairs so far.
func (t *track) joinIfInOrder(old, new *node) {
	for _, p := range t.joined {
		crosses := cmp.Compare(old.rank, p.rank)*cmp.Compare(new.rank, p.partner.rank) < 0
		if crosses {
			return
		}
	}
	t.join(old, new)
}

func (t *track) joinSame() {
	for _, m := range t.anchors {
		t.join(t.old[m.old], t.new[m.new])
	}
	t.joinRest((*node).key)
}

// joinRest pairs decisions of one label that the flat order kept apart, where the batches allow it.
func (t *track) joinRest(label func(*node) string) {
	waiting := groupBy(unpaired(t.new), label)
	for _, old := range unpaired(t.old) {
		list := waiting[label(old)]
		if len(list) == 0 {
			continue
		}
		low, high := t.openRanks(old)
		i := slices.IndexFunc(list, func(n *node) bool { return n.partner == nil && n.rank >= low })
		if i >= 0 && list[i].rank <= high {
			t.joinIfInOrder(old, list[i])
		}
	}
}

// openRanks returns the range of new batches in which the pairs so far allow a partner for old.
func (t *track) openRanks(old *node) (low, high int) {
	high = math.MaxInt
	for _, p := range t.joined {
		if p.rank < old.rank {
			low = max(low, p.partner.rank)
		} else if p.rank > old.rank {
			high = min(high, p.partner.rank)
		}
	}
	return low, high
}

// joinAcrossThreads pairs equal decisions that the two runs made in different threads.
func joinAcrossThreads(old, new []*node) {
	waiting := groupBy(unpaired(new), (*node).key)
	for _, o := range unpaired(old) {
		list := waiting[o.Key]
		i := slices.IndexFunc(list, func(n *node) bool { return n.partner == nil && n.track != o.track })
		if i >= 0 {
			o.pairWith(list[i])
			o.crossesThreads = true
			list[i].crossesThreads = true
		}
	}
}

// joinChanged pairs what is left between each two anchors.
func (t *track) joinChanged() {
	from := pair{}
	for _, m := range append(t.anchors, pair{len(t.old), len(t.new)}) {
		old := unpaired(t.old[from.old:m.old])
		new := unpaired(t.new[from.new:m.new])
		for _, p := range mostAlike(old, new) {
			t.joinIfInOrder(old[p.old], new[p.new])
		}
		from = pair{m.old + 1, m.new + 1}
	}
	t.joinRest((*node).name)
}

// mostAlike returns the pairs of one kind and tool, in order on both sides, that are most alike.
func mostAlike(old, new []*node) []pair {
	const mostCells = 40_000
	if len(old)*len(new) > mostCells {
		return common(names(old), names(new))
	}
	best := bestScores(old, new)
	var pairs []pair
	var at pair
	for at.old < len(old) && at.new < len(new) {
		switch best[at.old][at.new] {
		case best[at.old+1][at.new]:
			at.old++
		case best[at.old][at.new+1]:
			at.new++
		default:
			pairs = append(pairs, at)
			at = at.next()
		}
	}
	return pairs
}

// bestScores returns a table whose cell i, j is the most that pairs from old[i:] and new[j:] can score.
func bestScores(old, new []*node) [][]float64 {
	best := make([][]float64, len(old)+1)
	for i := range best {
		best[i] = make([]float64, len(new)+1)
	}
	for i, o := range slices.Backward(old) {
		for j, n := range slices.Backward(new) {
			best[i][j] = max(best[i+1][j], best[i][j+1])
			if o.Kind != n.Kind || o.Tool != n.Tool {
				continue
			}
			worth := 1 + o.likeness(n)
			if o.Kind != trace.KindReply {
				worth *= 4 // a pair of calls tells more than a pair of replies
			}
			best[i][j] = max(best[i][j], best[i+1][j+1]+worth)
		}
	}
	return best
}
