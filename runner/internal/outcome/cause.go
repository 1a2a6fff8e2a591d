package outcome

import (
	"cmp"
	"slices"
	"strings"
)

// causeOf names how a take missed, in words that hold for any case: the tools
// and the arguments' names, without the values that are one case's own.
func causeOf(t *Take) string {
	var parts []string
	for _, n := range t.Case.Gating {
		if n == 0 {
			continue
		}
		line := t.Case.Diff[n-1]
		switch {
		case line.New == nil:
			parts = append(parts, "-"+line.Old.Tool)
		case line.Old == nil:
			parts = append(parts, "+"+line.New.Tool)
		case line.Fields == nil:
			parts = append(parts, "="+line.New.Tool)
		}
		for _, field := range line.Fields {
			parts = append(parts, "~"+cmp.Or(line.New, line.Old).Tool+" "+field.Path)
		}
	}
	if parts == nil {
		parts = slices.Clone(t.Misses)
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "\n")
}
