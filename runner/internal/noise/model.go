package noise

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// This file finds the fresh values in what the model is sent. Each becomes a mask of the whole suite.

// inResults looks at the results of the agent's own tools that the take replaced with the recorded ones.
func (f *finder) inResults(take *trace.Trace) {
	for _, step := range take.Steps {
		if step.Call == nil || step.Call.Result == nil || step.Call.Result.Local == nil {
			continue
		}
		own := trace.Result{Content: step.Call.Result.Local}
		f.inHunks("the result of "+step.Call.Tool, diff.Text(step.Call.Result.Text(), own.Text()))
	}
}

// inModelRequest looks at the first model request that differs. sent may be nil.
func (f *finder) inModelRequest(sent *diff.Context) {
	if sent == nil {
		return
	}
	f.inHunks("the system prompt", sent.Instructions)
	f.inHunks("a message", sent.History)
	fields := sent.Params
	for _, tool := range sent.Tools {
		fields = slices.Concat(fields, tool.Fields)
	}
	for _, field := range fields {
		old := gjson.ParseBytes(field.Old)
		new := gjson.ParseBytes(field.New)
		f.inHunks(field.Path, diff.Text(old.Str, new.Str))
	}
}

func (f *finder) inHunks(subject string, hunks []diff.Hunk) {
	for _, hunk := range hunks {
		lines := map[diff.Op][]string{}
		for _, line := range hunk.Lines {
			lines[line.Op] = append(lines[line.Op], line.Text)
		}
		for i := range min(len(lines[diff.Removed]), len(lines[diff.Added])) {
			line := lines[diff.Added][i]
			for _, v := range f.differing(lines[diff.Removed][i], line) {
				f.mask(subject, line, v)
			}
		}
	}
}

func (f *finder) mask(subject, line string, v volatile.Fresh) {
	choices := []Rule{{Mask: maskFor(line, v), Why: why(subject, v)}}
	// Where a protocol carries a result as an object and not as text, a mask sees each string alone.
	if strings.Contains(line, `"`+v.New+`"`) && v.Old != v.New {
		choices = append(choices, Rule{Mask: "^(" + v.Shape + ")$", Why: why(subject, v)})
	}
	f.found = append(f.found, choices)
}

// clocksForModel finds the times of the recorded run that the agent's code told the model, and that neither the masks
// nor the built-in rules for dates cover.
func (f *finder) clocksForModel(masks []*regexp.Regexp) {
	seen := map[string]bool{}
	for _, step := range f.recording.Models {
		search := func(subject, text string, builtIn func(value string) bool) {
			if seen[text] {
				return
			}
			seen[text] = true
			for line := range strings.SplitSeq(text, "\n") {
				for _, v := range f.clocks(line, step.N) {
					if !builtIn(v.New) && !covered(masks, line, v) {
						f.mask(subject, line, v)
					}
				}
			}
		}
		c := f.recording.Conversation(step)
		search("the system prompt", c.Instructions(), func(value string) bool { return strings.Contains(value, "-") })
		for _, m := range c.Messages() {
			if m.Role == wire.RoleUser {
				search("a message", m.Text(), isDay)
			}
		}
		for _, pair := range c.Pairs() {
			search("the result of "+pair.Call.Tool, pair.Call.Result.Text(), func(string) bool { return false })
		}
	}
}

// covered reports whether one of the masks finds a value in its line, or as a string of its own.
func covered(masks []*regexp.Regexp, line string, v volatile.Fresh) bool {
	holds := func(match string) bool { return strings.Contains(match, v.New) }
	return slices.ContainsFunc(masks, func(mask *regexp.Regexp) bool {
		return slices.ContainsFunc(mask.FindAllString(line, -1), holds) || mask.FindString(v.New) == v.New
	})
}

func isDay(value string) bool {
	_, err := time.Parse(time.DateOnly, value)
	return err == nil
}
