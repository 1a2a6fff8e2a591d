package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// subject returns the decision that names a line.
func subject(l diff.Line) *trace.Decision { return cmp.Or(l.New, l.Old, &trace.Decision{}) }

func title(d *trace.Decision) string {
	if d.Kind == trace.KindReply {
		return "reply"
	}
	return d.Tool
}

func body(d *trace.Decision) string {
	if d.Kind == trace.KindReply {
		return d.Text
	}
	return argsText(d.Args)
}

// remarks says what a reader could not tell from a decision's arguments.
func remarks(d *trace.Decision) []string {
	var list []string
	if d.Inside {
		list = append(list, "sub-agent")
	}
	var from trace.From
	if d.Result != nil {
		from = d.Result.From
	}
	if d.Refused && from != trace.FromMiss {
		list = append(list, "refused")
	}
	switch from {
	case trace.FromStandIn, trace.FromStub:
		list = append(list, "got a "+string(from))
	case trace.FromMiss:
		list = append(list, "not recorded")
	case trace.FromNearest:
		list = append(list, "got the nearest recorded answer")
	case trace.FromRepeat:
		list = append(list, "got its last answer again")
	case trace.FromLive:
		list = append(list, "live")
	}
	return list
}

// noteworthy reports whether the sides of a line differ, in the decision or in what came of it.
func noteworthy(l diff.Line) bool {
	refusalDiffers := l.Old != nil && l.New != nil && l.Old.Refused != l.New.Refused
	resultReplaced := subject(l).Result != nil && subject(l).Result.Local != nil
	return l.Op != diff.Same || refusalDiffers || resultReplaced
}

// A priority says which lines of a diff are shown first if not all of them fit.
type priority int

const (
	missesGate priority = iota
	callDiffers
	replyDiffers
	unchanged
)

// priorities ranks each line. gating holds the numbers, from 1, of those that miss the gate.
func priorities(lines []diff.Line, gating []int) []priority {
	ranks := make([]priority, len(lines))
	for i, l := range lines {
		switch {
		case !noteworthy(l):
			ranks[i] = unchanged
		case subject(l).Kind == trace.KindReply:
			ranks[i] = replyDiffers
		default:
			ranks[i] = callDiffers
		}
	}
	for _, n := range gating {
		if n >= 1 && n <= len(lines) {
			ranks[n-1] = missesGate
		}
	}
	return ranks
}

// decisionRows writes an alignment. It returns nil if no line differs.
func (r limits) decisionRows(lines []diff.Line, gating []int) []row {
	ranks := priorities(lines, gating)
	if len(lines) == 0 || slices.Min(ranks) == unchanged {
		return nil
	}
	shown := r.chooseLines(lines, ranks)
	column := titleColumn(lines, shown)
	hasHarmlessCalls := slices.Contains(ranks, callDiffers)
	var rows []row
	for i := 0; i < len(lines); {
		if shown[i] {
			// A line that gates is pointed out only if the reader could not tell.
			pointAt := ranks[i] == missesGate && (hasHarmlessCalls || lines[i].Op == diff.Same)
			rows = append(rows, r.lineRows(lines[i], column, pointAt)...)
			i++
			continue
		}
		start := i
		different := 0
		for ; i < len(lines) && !shown[i]; i++ {
			if noteworthy(lines[i]) {
				different++
			}
		}
		switch {
		case different > 0:
			count := fmt.Sprintf("%s, %d different", Plural(i-start, "more decision"), different)
			rows = append(rows, plainRow('@', count))
		case i < len(lines):
			rows = append(rows, plainRow('@', Plural(i-start, "unchanged decision")))
		}
	}
	return rows
}

// chooseLines picks the differences that fit, by priority, and the unchanged line that leads into each.
func (r limits) chooseLines(lines []diff.Line, ranks []priority) []bool {
	const alwaysWhole = 3
	if r.lines == 0 || len(lines) <= alwaysWhole {
		return slices.Repeat([]bool{true}, len(lines))
	}
	quota := map[priority]int{missesGate: r.lines, callDiffers: r.lines, replyDiffers: max(2, r.lines/4)}
	if slices.Contains(ranks, missesGate) { // what does not gate must not push what does off the screen
		quota[callDiffers] = r.lines / 3
		quota[replyDiffers] = r.lines / 8
	}
	shown := make([]bool, len(lines))
	considered := 0
	for rank := range unchanged {
		for i := range lines {
			if ranks[i] == rank && considered < r.lines {
				shown[i] = quota[rank] > 0
				quota[rank]--
				considered++
			}
		}
	}
	for i, l := range lines {
		if shown[i] || noteworthy(l) {
			continue
		}
		leadsIn := i+1 < len(lines) && shown[i+1]
		// To count a single line takes a row, and so does to show it.
		wouldBeLeftAlone := i+2 < len(lines) && shown[i+2] && !noteworthy(lines[i+1]) && (i == 0 || shown[i-1])
		shown[i] = leadsIn || wouldBeLeftAlone
	}
	return shown
}

// titleColumn returns the width to which titles are padded. A very long one does not widen it.
func titleColumn(lines []diff.Line, shown []bool) int {
	const widest = 24
	column := 0
	for i, l := range lines {
		if w := width(title(subject(l))); shown[i] && w <= widest {
			column = max(column, w)
		}
	}
	return column
}

func (r limits) lineRows(l diff.Line, column int, pointAt bool) []row {
	d := subject(l)
	rows := r.sideRows(l, fmt.Sprintf("%-*s  ", column, Clip(title(d), r.chars)))
	firstPair := rows[:min(2, len(rows))]
	for i := range firstPair {
		side := d
		if rows[i].mark == '-' {
			side = l.Old
		}
		if list := remarks(side); list != nil {
			rows[i].spans = append(rows[i].spans, span{Text: "  (" + strings.Join(list, ", ") + ")"})
		}
	}
	if pointAt {
		last := &firstPair[len(firstPair)-1]
		last.spans = append(last.spans, span{Text: "  ← fails the gate"})
	}
	// A recording that was once a take has a local result too, which says nothing of now.
	if result := d.Result; l.New != nil && result != nil && result.Local != nil {
		indent := strings.Repeat(" ", column+2)
		if d.ResultOmitted > 0 {
			return append(rows, plainRow('+', indent+"the tool now gives another result "+omittedText(d)))
		}
		before, after := contrast(result.Text(), (&trace.Result{Content: result.Local}).Text(), r.chars)
		rows = append(rows,
			titledRow('-', indent+"the model was given: ", before),
			titledRow('+', indent+"the tool now gives:  ", after))
	}
	return rows
}

// sideRows writes the recording's side of a line and the take's, each after head.
func (r limits) sideRows(l diff.Line, head string) []row {
	whole := func(mark byte, chars int) row { return plainRow(mark, head+Clip(body(subject(l)), chars)) }
	switch {
	case l.Old == nil:
		return []row{whole('+', 2*r.chars)}
	case l.New == nil:
		return []row{whole('-', 2*r.chars)}
	case l.Op == diff.Same && l.Old.Refused == l.New.Refused:
		return []row{whole(' ', r.chars/2)}
	case l.Op == diff.Same:
		return []row{whole('-', r.chars), whole('+', r.chars)}
	case len(l.Fields) > 0:
		return r.fieldRows(head, l.Fields)
	}
	before, after := contrast(body(l.Old), body(l.New), r.chars)
	return []row{titledRow('-', head, before), titledRow('+', head, after)}
}
