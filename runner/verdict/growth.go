package verdict

import (
	"fmt"
	"math"
)

// overgrown says by how much one pass over the suite uses more tokens than MaxGrowth allows, or returns "". It goes by
// the cases whose usage is known. What the base uses too is not the change's doing.
func (r *Result) overgrown() string {
	// A live model's answers vary in length, so a take may be this much above the base's.
	const slack = 1.25
	if r.MaxGrowth == 0 || r.Shard != nil {
		return ""
	}
	var taken, recorded, allowed float64
	for _, c := range r.Cases {
		cost := c.Cost
		if c.Outcome == Inconclusive || cost.Take.Tokens == 0 || cost.Recording.Tokens == 0 {
			continue
		}
		taken += float64(cost.Take.Tokens)
		recorded += float64(cost.Recording.Tokens)
		allowed += max(r.MaxGrowth*float64(cost.Recording.Tokens), slack*float64(cost.Base.Tokens))
	}
	if taken <= allowed {
		return ""
	}
	growth := taken / recorded
	return fmt.Sprintf("One take of each case uses %.1f times the recorded tokens, and max_growth allows %v. "+
		`If that is intended, run "retake accept --all", or set "max_growth: %.0f" in the manifest.`,
		growth, r.MaxGrowth, math.Ceil(growth*slack))
}
