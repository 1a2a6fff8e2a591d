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
	return l.Op != diff.Same || l.Old != nil && l.New != nil && l.Old.Refused != l.New.Refused ||
		subject(l).Result != nil && subject(l).Result.Local != nil
}

// decisionRows writes an alignment. Where room is short it keeps the lines that
// miss the gate, then the first calls that differ, then the replies.
func (r room) decisionRows(lines []diff.Line, gating []int) []row {
	gates := map[int]bool{}
	for _, n := range gating {
		gates[n-1] = true
	}
	var differing []int
	harmless := false
	for i, l := range lines {
		if noteworthy(l) || gates[i] {
			differing = append(differing, i)
			harmless = harmless || !gates[i] && subject(l).Kind != trace.KindReply
		}
	}
	if len(differing) == 0 {
		return nil
	}
	rank := func(i int) int {
		switch {
		case gates[i]:
			return 0
		case subject(lines[i]).Kind != trace.KindReply:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(differing, func(a, b int) int { return rank(a) - rank(b) })
	differing, _ = first(differing, r.lines)
	// What does not gate must not push what does off the screen.
	left := [...]int{r.lines, r.lines, max(2, r.lines/4)}
	if rank(differing[0]) == 0 {
		left[1], left[2] = r.lines/3, r.lines/8
	}
	shown := make([]bool, len(lines))
	for _, i := range differing {
		shown[i] = r.lines == 0 || left[rank(i)] > 0
		left[rank(i)]--
	}
	const widestTitle = 24
	column := 0
	for i, l := range lines {
		leadsIn := i+1 < len(lines) && shown[i+1]
		// Counting one line takes as much room as showing it.
		alone := i+2 < len(lines) && shown[i+2] && !noteworthy(lines[i+1]) && (i == 0 || shown[i-1])
		shown[i] = shown[i] || (leadsIn || alone) && !noteworthy(l) || r.lines == 0 || len(lines) <= 3
		if shown[i] && width(title(subject(l))) <= widestTitle {
			column = max(column, width(title(subject(l))))
		}
	}
	var rows []row
	for i := 0; i < len(lines); i++ {
		if shown[i] {
			rows = append(rows, r.lineRows(lines[i], column, gates[i] && (harmless || lines[i].Op == diff.Same))...)
			continue
		}
		start, differ := i, 0
		for ; i < len(lines) && !shown[i]; i++ {
			if noteworthy(lines[i]) {
				differ++
			}
		}
		switch i--; {
		case differ > 0:
			rows = append(rows, plainRow('@', fmt.Sprintf("%s, %d different", plural(i+1-start, "more decision"), differ)))
		case i < len(lines)-1:
			rows = append(rows, plainRow('@', plural(i+1-start, "unchanged decision")))
		}
	}
	return rows
}

func (r room) lineRows(l diff.Line, column int, pointAt bool) []row {
	d := subject(l)
	head := fmt.Sprintf("%-*s  ", column, clip(title(d), r.chars))
	whole := func(mark byte, chars int) row { return plainRow(mark, head+clip(body(d), chars)) }
	var rows []row
	switch {
	case l.Old == nil:
		rows = []row{whole('+', 2*r.chars)}
	case l.New == nil:
		rows = []row{whole('-', 2*r.chars)}
	case l.Op == diff.Same && l.Old.Refused == l.New.Refused:
		rows = []row{whole(' ', r.chars/2)}
	case l.Op == diff.Same:
		rows = []row{whole('-', r.chars), whole('+', r.chars)}
	case len(l.Fields) > 0:
		rows = r.fieldRows(head, l.Fields)
	default:
		before, after := contrast(body(l.Old), body(l.New), r.chars)
		rows = []row{{'-', slices.Insert(before, 0, span{Text: head})}, {'+', slices.Insert(after, 0, span{Text: head})}}
	}
	for i := range min(2, len(rows)) {
		side := d
		if rows[i].mark == '-' {
			side = l.Old
		}
		if list := remarks(side); list != nil {
			rows[i].spans = append(rows[i].spans, span{Text: "  (" + strings.Join(list, ", ") + ")"})
		}
		if pointAt && i == min(2, len(rows))-1 {
			rows[i].spans = append(rows[i].spans, span{Text: "  ← misses the gate"})
		}
	}
	// A recording that was once a take has a local result too, which says nothing of now.
	if result := d.Result; l.New != nil && result != nil && result.Local != nil {
		before, after := contrast(result.Text(), (&trace.Result{Content: result.Local}).Text(), r.chars)
		indent := strings.Repeat(" ", column+2)
		rows = append(rows,
			row{'-', slices.Insert(before, 0, span{Text: indent + "the model was given: "})},
			row{'+', slices.Insert(after, 0, span{Text: indent + "the tool now gives:  "})})
	}
	return rows
}
