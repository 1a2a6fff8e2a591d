package intake

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A behaviour is one thing that a run can show of an agent.
type behaviour struct {
	kind behaviourKind
	// next is the tool that was called after tool, for an order.
	tool, next string
}

type behaviourKind int

const (
	callsTool behaviourKind = iota
	meetsError
	callsInOrder
)

// weight makes a tool that no case calls count most, then its error, then an order.
func (k behaviourKind) weight() int { return [...]int{100, 3, 1}[k] }

func (b behaviour) String() string {
	switch b.kind {
	case meetsError:
		return "an error from " + b.tool
	case callsInOrder:
		return b.tool + " then " + b.next
	}
	return b.tool
}

// A catalogue numbers the behaviours in the order in which they are first seen.
type catalogue struct {
	all     []behaviour
	numbers map[behaviour]int32
}

// behavioursOf returns the numbers of what a run shows, sorted, each once.
func (c *catalogue) behavioursOf(t *trace.Trace, rules *trace.Rules) []int32 {
	var numbers []int32
	lastTool := map[int]string{}
	for _, step := range t.Steps {
		if step.Call == nil {
			continue
		}
		tool := step.Call.Tool
		numbers = append(numbers, c.number(behaviour{kind: callsTool, tool: tool}))
		if rules.Refused(step.Call.Result) || readsAsError(step.Call.Result) {
			numbers = append(numbers, c.number(behaviour{kind: meetsError, tool: tool}))
		}
		if before := lastTool[step.Thread]; before != "" {
			numbers = append(numbers, c.number(behaviour{callsInOrder, before, tool}))
		}
		lastTool[step.Thread] = tool
	}
	slices.Sort(numbers)
	return slices.Clone(slices.Compact(numbers))
}

func (c *catalogue) number(b behaviour) int32 {
	n, known := c.numbers[b]
	if !known {
		if c.numbers == nil {
			c.numbers = map[behaviour]int32{}
		}
		// The names point into the run's source, which must not stay in memory for them.
		b = behaviour{b.kind, strings.Clone(b.tool), strings.Clone(b.next)}
		n = int32(len(c.all))
		c.all = append(c.all, b)
		c.numbers[b] = n
	}
	return n
}

// readsAsError guesses at a failure, since Chat Completions has no mark for one. It only steers the choice of runs.
func readsAsError(result *trace.Result) bool {
	if result == nil {
		return false
	}
	const word = "error"
	text := strings.TrimSpace(result.Text())
	if strings.HasPrefix(text, "{") {
		failure := gjson.Get(text, word)
		return failure.IsObject() || failure.Str != "" || failure.Type == gjson.True
	}
	return len(text) >= len(word) && strings.EqualFold(text[:len(word)], word)
}

// rank orders runs by what each adds to those before it, and leaves out those
// that add nothing. Of two that add as much, the earlier comes first. covered
// says which behaviours are covered without any.
func (c *catalogue) rank(runs [][]int32, covered map[int32]bool) []int {
	taken := make([]bool, len(c.all))
	for n := range covered {
		taken[n] = true
	}
	gain := func(run []int32) (sum int) {
		for _, n := range run {
			if !taken[n] {
				sum += c.all[n].kind.weight()
			}
		}
		return sum
	}
	// A run's gain only shrinks, so one whose last gain is no better than the best need not be counted again.
	atMost := make([]int, len(runs))
	for i, run := range runs {
		atMost[i] = gain(run)
	}
	var order []int
	for {
		best := -1
		bestGain := 0
		for i, run := range runs {
			if atMost[i] > bestGain {
				atMost[i] = gain(run)
			}
			if atMost[i] > bestGain {
				best = i
				bestGain = atMost[i]
			}
		}
		if best < 0 {
			return order
		}
		order = append(order, best)
		for _, n := range runs[best] {
			taken[n] = true
		}
	}
}
