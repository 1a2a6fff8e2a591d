package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// mood is the style of the headline. A pass that needs a second look is a warning.
func (s *story) mood() style {
	switch {
	case s.result.Verdict == verdict.Fail:
		return styleBad
	case s.result.Verdict != verdict.Pass || s.summary.Suspect+s.summary.Unchecked+len(s.result.SuiteChanges) > 0:
		return styleWarn
	}
	return styleGood
}

// headline gives the verdict, and its reason where no case does.
func (s *story) headline() []block {
	blocks := []block{say(word{s.mood(), "Retake: " + s.summary.Headline + "."}, own(" "+s.summary.Counts))}
	if s.result.Reason != "" {
		blocks = append(blocks, say(s.sentence(s.advice(s.result.Reason))))
	}
	return blocks
}

// suiteChanges lists the edits to the suite, those that weaken it first.
func (s *story) suiteChanges() (title words, items, diffs []block) {
	kinds := []string{"removed", "loosened", "answers", "trace"}
	labels := []string{"Changed", "Removed", "Loosened", "Saved answers", "New trace"}
	changes := slices.Clone(s.result.SuiteChanges)
	slices.SortStableFunc(changes, func(a, b verdict.SuiteChange) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	shown, rest := first(changes, s.names)
	for _, change := range shown {
		line := words{{styleStrong, labels[slices.Index(kinds, change.Kind)+1]}}
		if change.Case != "" {
			line = append(line, own(" "), s.name(change.Case))
		}
		items = append(items, item(append(line, own(": "), s.sentence(change.Text))...))
		if rows := s.decisionRows(change.Diff, nil); rows != nil && (s.cases == 0 || len(diffs) < s.cases) {
			diffs = append(diffs, block{line: words{own("How the trace of "), s.name(change.Case), own(" differs from the base's")}, rows: rows, folded: true})
		}
	}
	if rest > 0 {
		items = append(items, item(own(fmt.Sprintf("and %d more", rest))))
	}
	return words{{styleWarn, "The suite itself was changed."}, own(" The verdict rests on these edits:")}, items, diffs
}

func (s *story) cautions() []block { return append(s.warnings(), s.outdated()...) }

func (s *story) warnings() []block {
	var blocks []block
	warnings, rest := first(s.result.Warnings, s.names)
	for _, warning := range warnings {
		blocks = append(blocks, say(word{styleWarn, "Warning:"}, own(" "), s.sentence(s.advice(warning))))
	}
	if rest > 0 {
		blocks = append(blocks, say(own("And "+plural(rest, "more warning")+".")))
	}
	return blocks
}

// outdated says what the change costs later runs.
func (s *story) outdated() []block {
	if s.summary.Touched == 0 {
		return nil
	}
	line := words{own("This change outdates the recording of " + plural(s.summary.Touched, "case") + ": later runs need saved answers or a live model there.")}
	if accept := "retake accept" + s.flag + " --all"; s.result.Verdict == verdict.Pass && (s.chars == 0 || len(accept) < 4*s.chars) {
		line = append(line, own(" To keep the new takes: "), code(accept))
	}
	return []block{say(line...)}
}

// models is like "Model gpt-4o-2024-08-06, as recorded. ".
func (s *story) models(uses []verdict.ModelUse) words {
	var line words
	shown, rest := first(slices.DeleteFunc(slices.Clone(uses), func(m verdict.ModelUse) bool { return m.Served == "" }), s.lines)
	for _, m := range shown {
		line = append(line, own("Model "), s.name(m.Served))
		switch m.Recorded {
		case m.Served:
			line = append(line, own(", as recorded. "))
		case "":
			line = append(line, own(". "))
		default:
			line = append(line, own(", recorded with "), s.name(m.Recorded), own(". "))
		}
	}
	if rest > 0 {
		line = append(line, own("And "+plural(rest, "more model")+". "))
	}
	return line
}

func liveCost(cost verdict.Cost) string {
	text := plural(cost.Requests, "live request")
	if tokens := cost.Tokens.Input + cost.Tokens.Output; tokens > 0 {
		text += ", " + rounded(tokens) + " tokens"
	}
	if cost.Saved > 0 {
		text += ", " + plural(cost.Saved, "saved answer")
	}
	return text + "."
}

// growth compares one take of each case with its recording, where they differ.
func growth(cost verdict.Cost) string {
	take, recorded, unit := cost.Take.Tokens, cost.Recording.Tokens, "tokens"
	if recorded == 0 {
		take, recorded, unit = cost.Take.Requests, cost.Recording.Requests, "model requests"
	}
	if take == recorded || recorded == 0 {
		return ""
	}
	now, before := rounded(take), rounded(recorded)
	if now == before {
		now, before = fmt.Sprint(take), fmt.Sprint(recorded)
	}
	return fmt.Sprintf(" One pass uses %s %s, against %s recorded (%s).", now, unit, before, percent(take, recorded))
}

// percent is like "+5%".
func percent(now, before int) string {
	change := math.Round(100 * float64(now-before) / float64(before))
	if change == 0 {
		return "±0%"
	}
	return fmt.Sprintf("%+.0f%%", change)
}

type handling struct {
	verdict.Handling
	words string
}

var handlings = []handling{
	{verdict.Replayed, "replayed"},
	{verdict.OnTraffic, "ran on replayed traffic"},
	{verdict.Local, "ran locally"},
	{verdict.Replaced, "ran locally with the result replaced"},
	{verdict.Stubbed, "stubbed"},
	{verdict.StoodIn, "got a stand-in"},
	{verdict.Missed, "not recorded"},
	{verdict.Live, "live"},
}

func handlingOrder(h verdict.Handling) int {
	return slices.IndexFunc(handlings, func(known handling) bool { return known.Handling == h })
}

// handled is like "63 replayed".
func (r room) handled(h verdict.Handling, calls int) word {
	if i := handlingOrder(h); i >= 0 {
		return own(fmt.Sprintf("%d %s", calls, handlings[i].words))
	}
	return r.sentence(fmt.Sprintf("%d %s", calls, h))
}

// handledAll is like "63 replayed, 0 live".
func (r room) handledAll(uses []verdict.ToolUse) words {
	calls := map[verdict.Handling]int{}
	for _, use := range uses {
		calls[use.Handling] += use.Calls
	}
	var line words
	ways, _ := first(slices.SortedFunc(maps.Keys(calls), func(a, b verdict.Handling) int {
		return cmp.Or(handlingOrder(a)-handlingOrder(b), cmp.Compare(a, b))
	}), 2*len(handlings))
	for i, h := range ways {
		if i > 0 {
			line = append(line, own(", "))
		}
		line = append(line, r.handled(h, calls[h]))
	}
	return line
}

// facts says what answered, what it cost and how well the run was sealed.
func (s *story) facts() block {
	r, cost := s.result, s.summary.Cost
	line := append(s.models(s.summary.Models), own(liveCost(cost)+growth(cost)+" Tools: "))
	line = append(line, s.handledAll(append(slices.Clone(s.summary.Tools), verdict.ToolUse{Handling: verdict.Live}))...)
	if line = append(line, own(".")); r.Network != "" {
		line = append(line, own(" Network: "), s.sentence(r.Network), own("."))
	}
	return say(line...)
}

// source says which suite was run, on what.
func (s *story) source() []block {
	var line words
	for _, fact := range [][2]string{{"Suite", s.result.Suite}, {"Commit", shortCommit(s.result.Commit)}, {"Base", shortCommit(s.result.Base)}} {
		if fact[1] != "" {
			line = append(line, own(fact[0]+" "), s.name(fact[1]), own(". "))
		}
	}
	if line == nil {
		return nil
	}
	return []block{say(append(line, own("Took "+duration(s.result.Millis)+"."))...)}
}

func shortCommit(ref string) string {
	if len(ref) >= 40 && strings.Trim(ref, "0123456789abcdef") == "" {
		return ref[:10]
	}
	return ref
}

// tools accounts for each tool. Those that were live come first.
func (s *story) tools() []block {
	var byTool [][]verdict.ToolUse
	for i, use := range s.summary.Tools {
		if i == 0 || use.Tool != s.summary.Tools[i-1].Tool {
			byTool = append(byTool, nil)
		}
		byTool[len(byTool)-1] = append(byTool[len(byTool)-1], use)
	}
	if byTool == nil {
		return nil
	}
	var live, others []block
	for _, uses := range byTool {
		b := item(append(words{s.name(uses[0].Tool), own(": ")}, s.handledAll(uses)...)...)
		if slices.ContainsFunc(uses, func(use verdict.ToolUse) bool { return use.Handling == verdict.Live }) {
			live = append(live, b)
		} else {
			others = append(others, b)
		}
	}
	items, rest := first(slices.Concat(live, others), s.names)
	if rest > 0 {
		items = append(items, item(own(fmt.Sprintf("and %d more", rest))))
	}
	return []block{{line: words{own("How each tool's calls were handled")}, folded: live == nil, under: items}}
}
