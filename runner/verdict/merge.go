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
	if err := checkWhole(results); err != nil {
		return nil, err
	}
	byIndex := func(a, b *Result) int { return a.Shard.Index - b.Shard.Index }
	shards := slices.SortedFunc(slices.Values(results), byIndex)
	if err := checkDisjoint(shards); err != nil {
		return nil, err
	}
	first := shards[0]
	merged := &Result{Suite: first.Suite, Flags: first.Flags, Base: first.Base, Commit: first.Commit, Cases: []Case{}}
	merged.SuiteCases = first.SuiteCases
	merged.MinJudged = first.MinJudged
	merged.MaxGrowth = first.MaxGrowth
	for _, shard := range shards {
		merged.addShard(shard)
	}
	merged.Warnings = distinct(merged.Warnings, func(warning string) string { return warning })
	merged.SuiteChanges = distinct(merged.SuiteChanges, func(c SuiteChange) [3]string {
		return [3]string{c.Kind, c.Case, c.Text}
	})
	// The cases of one line come from a glob, which is in the order of the paths.
	slices.SortStableFunc(merged.Cases, func(a, b Case) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Trace, b.Trace))
	})
	merged.Decide()
	return merged, nil
}

func (r *Result) addShard(shard *Result) {
	r.Cases = append(r.Cases, shard.Cases...)
	r.Warnings = append(r.Warnings, shard.Warnings...)
	r.SuiteChanges = append(r.SuiteChanges, shard.SuiteChanges...)
	startedEarlier := !shard.Started.IsZero() && shard.Started.Before(r.Started)
	if r.Started.IsZero() || startedEarlier {
		r.Started = shard.Started
	}
	if slices.Index(networks, shard.Network) > slices.Index(networks, r.Network) {
		r.Network = shard.Network
	}
	r.Millis = max(r.Millis, shard.Millis) // shards run side by side
	r.Interrupted = r.Interrupted || shard.Interrupted
}

// distinct keeps the first item for each key.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	var kept []T
	seen := map[K]bool{}
	for _, item := range items {
		if !seen[key(item)] {
			seen[key(item)] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// networks holds the values of Result.Network. The last that any shard has is the run's.
var networks = []string{"", "not used", "sealed", "best effort"}

// checkWhole returns an error unless the results are every shard of one run, once each.
func checkWhole(results []*Result) error {
	if len(results) == 0 {
		return errors.New(`there is no result to merge; "retake run --json FILE" writes one`)
	}
	first := results[0]
	seen := map[int]bool{}
	for i, r := range results {
		if r.Shard == nil {
			return fmt.Errorf("result %d of %d is a whole run, not a shard; "+
				"give it alone, or give the results of one run with --shard", i+1, len(results))
		}
		if err := checkSameRun(r, first); err != nil {
			return err
		}
		if seen[r.Shard.Index] {
			return fmt.Errorf("%s is given twice; give each shard's result once", shardName(r))
		}
		seen[r.Shard.Index] = true
	}
	for index := 1; index <= first.Shard.Count; index++ {
		if !seen[index] {
			return fmt.Errorf("shard %d/%d is missing (%d of %[2]d given); "+
				"see whether its job ended early, and run it again", index, first.Shard.Count, len(results))
		}
	}
	return nil
}

func checkSameRun(r, first *Result) error {
	for _, fact := range []struct{ name, got, want string }{
		{"suite", r.Suite, first.Suite},
		{"commit", r.Commit, first.Commit},
		{"base", r.Base, first.Base},
		{"number of shards", strconv.Itoa(r.Shard.Count), strconv.Itoa(first.Shard.Count)},
		{"selection of cases", r.Shard.Of, first.Shard.Of},
	} {
		if fact.got != fact.want {
			return fmt.Errorf("%s is from another run than %s: its %s is %q, not %q; give the results of one run",
				shardName(r), shardName(first), fact.name, fact.got, fact.want)
		}
	}
	return nil
}

// checkDisjoint returns an error if two shards hold the same case.
func checkDisjoint(shards []*Result) error {
	holder := map[string]int{}
	for _, r := range shards {
		for _, c := range r.Cases {
			if other, ok := holder[c.Name]; ok && other != r.Shard.Index {
				return fmt.Errorf("case %q is in shard %d and in shard %d; run every shard again",
					c.Name, other, r.Shard.Index)
			}
			holder[c.Name] = r.Shard.Index
		}
	}
	return nil
}

func shardName(r *Result) string {
	return fmt.Sprintf("shard %d/%d", r.Shard.Index, r.Shard.Count)
}
