package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// verdictStyle is the style of the headline. A pass that needs a second look is a warning.
func (v *view) verdictStyle() style {
	needsSecondLook := v.summary.Suspect+v.summary.Unchecked+v.summary.NotJudged+len(v.result.SuiteChanges) > 0
	switch {
	case v.result.Verdict == verdict.Fail:
		return styleBad
	case v.result.Verdict != verdict.Pass || needsSecondLook:
		return styleWarn
	}
	return styleGood
}

// headline gives the verdict, and its reason where no case does.
func (v *view) headline() []block {
	headline := word{v.verdictStyle(), "Retake: " + v.summary.Headline + "."}
	blocks := []block{paragraph(headline, literal(" "+v.summary.Counts))}
	if v.result.Reason != "" {
		blocks = append(blocks, paragraph(v.sentence(v.advice(v.result.Reason))))
	}
	return blocks
}

// suiteChanges lists the edits to the suite, those that weaken it first.
func (v *view) suiteChanges() (title words, items, diffs []block) {
	order := []string{"removed", "loosened", "answers", "trace"}
	labels := map[string]string{
		"removed": "Removed", "loosened": "Loosened", "answers": "Saved answers", "trace": "New trace",
	}
	changes := slices.Clone(v.result.SuiteChanges)
	slices.SortStableFunc(changes, func(a, b verdict.SuiteChange) int {
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
	shown, rest := first(changes, v.names)
	for _, change := range shown {
		line := words{{styleStrong, cmp.Or(labels[change.Kind], "Changed")}}
		if change.Case != "" {
			line = append(line, literal(" "), v.name(change.Case))
		}
		items = append(items, bullet(append(line, literal(": "), v.sentence(change.Text))...))
		if rows := v.decisionRows(change.Diff, nil); rows != nil && (v.cases == 0 || len(diffs) < v.cases) {
			heading := words{literal("How the trace of "), v.name(change.Case), literal(" differs from the base's")}
			diffs = append(diffs, block{line: heading, rows: rows, folded: true})
		}
	}
	if rest > 0 {
		items = append(items, bullet(literal(fmt.Sprintf("and %d more", rest))))
	}
	title = words{{styleWarn, "The suite itself was changed."}, literal(" The verdict rests on these edits:")}
	return title, items, diffs
}

func (v *view) cautions() []block {
	return slices.Concat(v.warnings(), v.casesWithAddedTurns(), v.outdated())
}

func (v *view) warnings() []block {
	var blocks []block
	warnings, rest := first(v.result.Warnings, v.names)
	for _, warning := range warnings {
		blocks = append(blocks, paragraph(word{styleWarn, "Warning:"}, literal(" "), v.sentence(v.advice(warning))))
	}
	if rest > 0 {
		blocks = append(blocks, paragraph(literal("And "+Plural(rest, "more warning")+".")))
	}
	return blocks
}

// outdated says what the change costs later runs.
func (v *view) outdated() []block {
	if v.summary.Touched == 0 {
		return nil
	}
	line := words{literal("This change outdates the recording of " + Plural(v.summary.Touched, "case") +
		", so later runs need saved answers or a live model.")}
	if v.result.Verdict == verdict.Pass && v.fits(v.acceptCommand(" --all")) {
		line = append(line, v.accept(" Keep the new takes? ", " --all")...)
	}
	return []block{paragraph(line...)}
}

// models is like "Model gpt-4o-2024-08-06, as recorded. ".
func (v *view) models(uses []verdict.ModelUse) words {
	var line words
	named := slices.DeleteFunc(slices.Clone(uses), func(m verdict.ModelUse) bool { return addsNothing(m, uses) })
	shown, rest := first(named, v.lines)
	for _, m := range shown {
		line = append(line, literal("Model "), v.name(m.Served))
		switch {
		case m.Unpinned:
			line = append(line, literal(": the recording names only an alias, so its revision could not be pinned. "))
		case m.Recorded == m.Served:
			line = append(line, literal(", as recorded. "))
		case m.Recorded == "":
			line = append(line, literal(". "))
		default:
			line = append(line, literal(", recorded with "), v.name(m.Recorded), literal(". "))
		}
	}
	if rest > 0 {
		line = append(line, literal("And "+Plural(rest, "more model")+". "))
	}
	return line
}

// addsNothing reports whether m names no model, or only one that another use says more about.
func addsNothing(m verdict.ModelUse, uses []verdict.ModelUse) bool {
	saysMore := func(other verdict.ModelUse) bool { return other.Served == m.Served && other.Recorded != "" }
	isBare := m.Recorded == "" && !m.Unpinned
	return m.Served == "" || (isBare && slices.ContainsFunc(uses, saysMore))
}

func liveCost(cost verdict.Cost) string {
	text := Plural(cost.Requests, "live request")
	if tokens := cost.Tokens.Input + cost.Tokens.Output; tokens > 0 {
		text += ", " + rounded(tokens) + " tokens"
	}
	if cost.Cached > 0 {
		text += " (" + rounded(cost.Cached) + " from the provider's cache)"
	}
	if cost.Saved > 0 {
		text += ", " + Plural(cost.Saved, "saved answer")
	}
	if needed := cost.Estimate; needed.Requests > 0 {
		text += ". Without --dry-run: about " + Plural(needed.Requests, "request") + " and " +
			rounded(needed.Tokens) + " tokens, and more for each case that fails"
	}
	return text + "."
}

// growth compares one take of each case with its recording, where they differ.
func growth(cost verdict.Cost) string {
	if cost.Recording.Tokens > 0 {
		return growthIn("tokens", cost.Take.Tokens, cost.Recording.Tokens)
	}
	return growthIn("model requests", cost.Take.Requests, cost.Recording.Requests)
}

func growthIn(unit string, take, recorded int) string {
	if take == recorded || recorded == 0 {
		return ""
	}
	spell := rounded
	if rounded(take) == rounded(recorded) {
		spell = strconv.Itoa
	}
	return fmt.Sprintf(" One take of each case uses %s %s, against %s recorded (%s).",
		spell(take), unit, spell(recorded), percent(take, recorded))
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
	{verdict.Stopped, "stopped before it ran"},
	{verdict.Live, "live"},
}

func handlingOrder(h verdict.Handling) int {
	return slices.IndexFunc(handlings, func(known handling) bool { return known.Handling == h })
}

// handled is like "63 replayed".
func (r limits) handled(h verdict.Handling, calls int) word {
	if i := handlingOrder(h); i >= 0 {
		return literal(fmt.Sprintf("%d %s", calls, handlings[i].words))
	}
	return r.sentence(fmt.Sprintf("%d %s", calls, h))
}

// handledAll is like "63 replayed, 0 live".
func (r limits) handledAll(uses []verdict.ToolUse) words {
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
			line = append(line, literal(", "))
		}
		line = append(line, r.handled(h, calls[h]))
	}
	return line
}

// facts says what answered, what it cost and how well the run was sealed.
func (v *view) facts() block {
	cost := v.summary.Cost
	line := append(v.models(v.summary.Models), literal(liveCost(cost)+growth(cost)+" Tool calls: "))
	uses := append(slices.Clone(v.summary.Tools), verdict.ToolUse{Handling: verdict.Live}) // "0 live" is worth saying
	line = append(line, v.handledAll(uses)...)
	line = append(line, literal("."))
	if network := v.result.Network; network != "" {
		line = append(line, literal(" Network: "), v.sentence(network), literal("."))
	}
	return paragraph(line...)
}

// source says which suite was run, on what.
func (v *view) source() []block {
	var line words
	add := func(title, value string) {
		if value != "" {
			line = append(line, literal(title+" "), v.name(value), literal(". "))
		}
	}
	add("Suite", v.result.Suite)
	add("Commit", shortCommit(v.result.Commit))
	add("Base", shortCommit(v.result.Base))
	if line == nil {
		return nil
	}
	return []block{paragraph(append(line, literal("Took "+duration(v.result.Millis)+"."))...)}
}

func shortCommit(ref string) string {
	if len(ref) >= 40 && strings.Trim(ref, "0123456789abcdef") == "" {
		return ref[:10]
	}
	return ref
}

// tools accounts for each tool. Those that were live come first.
func (v *view) tools() []block {
	var byTool [][]verdict.ToolUse
	for i, use := range v.summary.Tools {
		if i == 0 || use.Tool != v.summary.Tools[i-1].Tool {
			byTool = append(byTool, nil)
		}
		byTool[len(byTool)-1] = append(byTool[len(byTool)-1], use)
	}
	if byTool == nil {
		return nil
	}
	var live, others []block
	for _, uses := range byTool {
		b := bullet(append(words{v.name(uses[0].Tool), literal(": ")}, v.handledAll(uses)...)...)
		if slices.ContainsFunc(uses, func(use verdict.ToolUse) bool { return use.Handling == verdict.Live }) {
			live = append(live, b)
		} else {
			others = append(others, b)
		}
	}
	items, rest := first(slices.Concat(live, others), v.names)
	if rest > 0 {
		items = append(items, bullet(literal(fmt.Sprintf("and %d more", rest))))
	}
	return []block{{line: words{literal("How each tool's calls were handled")}, folded: live == nil, under: items}}
}
