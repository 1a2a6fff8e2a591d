package diff

import (
	"cmp"
	"slices"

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
		equal := old[i].Key == new[i].Key && old[i].Batch == new[i].Batch
		oneThread := old[i].Thread == old[0].Thread && new[i].Thread == new[0].Thread
		inOrder := i == 0 || old[i].Batch >= old[i-1].Batch
		if !equal || !oneThread || !inOrder {
			return false
		}
	}
	return true
}

// align pairs the threads, then the equal decisions, then the changed ones.
func align(old, new []trace.Decision) []Line {
	oldNodes := nodes(old)
	newNodes := nodes(new)
	tracks := pairThreads(threads(oldNodes), threads(newNodes))
	for _, t := range tracks {
		t.arrange()
		t.joinSame()
	}
	joinAcrossThreads(oldNodes, newNodes)
	var rows []row
	for _, t := range tracks {
		t.joinChanged()
		rows = t.appendRows(rows, newNodes)
	}
	slices.SortStableFunc(rows, func(x, y row) int { return x.time - y.time })
	lines := make([]Line, len(rows))
	for i, r := range rows {
		lines[i] = r.Line
	}
	return lines
}

// A row is a line with its place among the lines of all tracks.
type row struct {
	Line
	// time is an index into the old run.
	time int
}

// appendRows adds the track's lines in order: ahead of each joined pair, the
// decisions that only one side made before it.
func (t *track) appendRows(rows []row, allNew []*node) []row {
	inOrder := func(x, y *node) int { return cmp.Or(x.rank-y.rank, x.index-y.index) }
	joinedHere := func(o *node) bool { return o.partner != nil && !o.crossesThreads }
	old := slices.DeleteFunc(slices.SortedFunc(slices.Values(t.old), inOrder), joinedHere)
	new := slices.SortedFunc(slices.Values(unpaired(t.new)), inOrder)
	slices.SortFunc(t.joined, func(x, y *node) int {
		return cmp.Or(x.rank-y.rank, x.partner.rank-y.partner.rank, x.index-y.index)
	})

	time := -1
	addOld := func(o *node) {
		time = max(time, o.index)
		rows = append(rows, row{o.line(), time})
	}
	addNew := func(n *node) {
		if time < 0 {
			// A thread that starts with an addition goes after what preceded that in the new run.
			time = lastPartnerIndex(allNew[:n.index+1])
		}
		rows = append(rows, row{Line{Op: Added, New: n.Decision}, time})
	}
	for _, o := range t.joined {
		for len(old) > 0 && inOrder(old[0], o) < 0 {
			addOld(old[0])
			old = old[1:]
		}
		for len(new) > 0 && inOrder(new[0], o.partner) < 0 {
			addNew(new[0])
			new = new[1:]
		}
		addOld(o)
	}
	for _, o := range old {
		addOld(o)
	}
	for _, n := range new {
		addNew(n)
	}
	return rows
}

// lastPartnerIndex returns the index of the partner of the last node that has one, or -1.
func lastPartnerIndex(list []*node) int {
	for _, n := range slices.Backward(list) {
		if n.partner != nil {
			return n.partner.index
		}
	}
	return -1
}
