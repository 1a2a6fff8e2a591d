package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Merge joins the shards of one run, given in any order, into the result that
// the run would have had unsharded. A missing, doubled or foreign shard is an
// error. One result that is no shard comes back as it is.
func Merge(results []*Result) (*Result, error) {
	if len(results) == 1 && results[0].Shard == nil {
		return results[0], nil
	}
	if err := whole(results); err != nil {
		return nil, err
	}
	shards := slices.SortedFunc(slices.Values(results), func(a, b *Result) int { return a.Shard.Index - b.Shard.Index })
	first := shards[0]
	merged := &Result{Suite: first.Suite, Flags: first.Flags, Base: first.Base, Commit: first.Commit, Cases: []Case{}}
	holder, warned, listed := map[string]int{}, map[string]bool{}, map[[3]string]bool{}
	for _, r := range shards {
		for _, c := range r.Cases {
			if other, ok := holder[c.Name]; ok && other != r.Shard.Index {
				return nil, fmt.Errorf("case %q is in shard %d and in shard %d; run every shard again", c.Name, other, r.Shard.Index)
			}
			holder[c.Name], merged.Cases = r.Shard.Index, append(merged.Cases, c)
		}
		for _, warning := range r.Warnings {
			if !warned[warning] {
				warned[warning], merged.Warnings = true, append(merged.Warnings, warning)
			}
		}
		for _, change := range r.SuiteChanges {
			if key := [3]string{change.Kind, change.Case, change.Text}; !listed[key] {
				listed[key], merged.SuiteChanges = true, append(merged.SuiteChanges, change)
			}
		}
		if merged.Started.IsZero() || !r.Started.IsZero() && r.Started.Before(merged.Started) {
			merged.Started = r.Started
		}
		if slices.Index(networks, r.Network) > slices.Index(networks, merged.Network) {
			merged.Network = r.Network
		}
		merged.Millis = max(merged.Millis, r.Millis) // shards run side by side
		merged.Interrupted = merged.Interrupted || r.Interrupted
	}
	// The cases of one line come from a glob, which is in the order of the paths.
	slices.SortStableFunc(merged.Cases, func(a, b Case) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Trace, b.Trace)) })
	merged.Decide()
	return merged, nil
}

// networks holds the values of Result.Network. The last that any shard has is the run's.
var networks = []string{"", "not used", "sealed", "best effort"}

// whole returns an error unless the results are every shard of one run, once each.
func whole(results []*Result) error {
	if len(results) == 0 {
		return errors.New(`there is no result to merge; "retake run --json FILE" writes one`)
	}
	first, seen := results[0], map[int]bool{}
	for i, r := range results {
		if r.Shard == nil {
			return fmt.Errorf("result %d of %d is a whole run, not a shard; give it alone, or give the results of one run with --shard", i+1, len(results))
		}
		name := fmt.Sprintf("shard %d/%d", r.Shard.Index, r.Shard.Count)
		for _, fact := range [][3]string{
			{"suite", r.Suite, first.Suite},
			{"commit", r.Commit, first.Commit},
			{"base", r.Base, first.Base},
			{"number of shards", strconv.Itoa(r.Shard.Count), strconv.Itoa(first.Shard.Count)},
			{"selection of cases", r.Shard.Of, first.Shard.Of},
		} {
			if fact[1] != fact[2] {
				return fmt.Errorf("%s is from another run than shard %d/%d: its %s is %q, not %q; give the results of one run",
					name, first.Shard.Index, first.Shard.Count, fact[0], fact[1], fact[2])
			}
		}
		if seen[r.Shard.Index] {
			return fmt.Errorf("%s is given twice; give each shard's result once", name)
		}
		seen[r.Shard.Index] = true
	}
	for index := 1; index <= first.Shard.Count; index++ {
		if !seen[index] {
			return fmt.Errorf("shard %d/%d is missing (%d of %[2]d given); see whether its job ended early, and run it again", index, first.Shard.Count, len(results))
		}
	}
	return nil
}
