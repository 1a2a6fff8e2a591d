package outcome

import (
	"cmp"
	"slices"
	"strings"
)

// causeOf names how a take missed, in words that hold for any case: the tools
// and the arguments' names, without the values that are one case's own. If the take makes a new write,
// the recorded writes that it lacks are one case's own too, since the new write may stand in the place of any.
func causeOf(t *Take) string {
	var parts, lacked []string
	addsWrite := false
	for _, n := range t.Case.Gating {
		if n == 0 {
			continue
		}
		line := t.Case.Diff[n-1]
		switch {
		case line.New == nil:
			lacked = append(lacked, "-"+line.Old.Tool)
		case line.Old == nil:
			parts = append(parts, "+"+line.New.Tool)
			addsWrite = true
		case line.Fields == nil:
			parts = append(parts, "="+line.New.Tool)
		}
		for _, field := range line.Fields {
			parts = append(parts, "~"+cmp.Or(line.New, line.Old).Tool+" "+field.Path)
		}
	}
	if !addsWrite {
		parts = append(parts, lacked...)
	}
	if parts == nil {
		parts = slices.Clone(t.Misses)
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "\n")
}
