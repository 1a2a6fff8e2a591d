package diff

import "github.com/retake/retake/suite/trace"

// A node is a decision while it is being aligned.
type node struct {
	*trace.Decision
	index int // in its run
	rank  int // of its batch in its thread
	// partner is the decision of the other run that shares this one's line.
	partner *node
	// crossesThreads says that the partner is in another track.
	crossesThreads bool
	track          *track
	words          []string
}

func nodes(decisions []trace.Decision) []*node {
	list := make([]*node, len(decisions))
	for i := range decisions {
		list[i] = &node{Decision: &decisions[i], index: i}
	}
	return list
}

func (n *node) key() string  { return n.Key }
func (n *node) name() string { return string(n.Kind) + " " + n.Tool }

func (n *node) pairWith(other *node) {
	n.partner = other
	other.partner = n
}

// comparedBytes bounds how much of a decision is read to tell what it is like.
// All of a flood of uploads would fill the memory.
const comparedBytes = 16 << 10

func head[T ~string | ~[]byte](text T) string { return string(text[:min(len(text), comparedBytes)]) }

func (n *node) wordBag() []string {
	if n.words == nil {
		n.words = wordBag(head(n.Text) + head(n.Args))
	}
	return n.words
}

// likeness scores the words that two decisions share, and adds 1 if they were made in the same turn.
func (n *node) likeness(other *node) float64 {
	score := overlap(n.wordBag(), other.wordBag())
	if n.Turn == other.Turn {
		score++
	}
	return score
}

// line returns the line of an old node.
func (n *node) line() Line {
	switch {
	case n.partner == nil:
		return Line{Op: Removed, Old: n.Decision}
	case n.partner.Key == n.Key:
		return Line{Op: Same, Old: n.Decision, New: n.partner.Decision}
	}
	return Line{Op: Changed, Old: n.Decision, New: n.partner.Decision, Fields: Fields(n.Args, n.partner.Args)}
}

// unpaired returns the nodes that have no partner yet.
func unpaired(list []*node) []*node {
	var rest []*node
	for _, n := range list {
		if n.partner == nil {
			rest = append(rest, n)
		}
	}
	return rest
}

func keys(list []*node) []string  { return labels(list, (*node).key) }
func names(list []*node) []string { return labels(list, (*node).name) }

func labels(list []*node, label func(*node) string) []string {
	out := make([]string, len(list))
	for i, n := range list {
		out[i] = label(n)
	}
	return out
}

func groupBy(list []*node, label func(*node) string) map[string][]*node {
	groups := map[string][]*node{}
	for _, n := range list {
		groups[label(n)] = append(groups[label(n)], n)
	}
	return groups
}
