package intake

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// An account sums up what one source gave and what it lacked, in a space
// that does not grow with the source.
type account struct {
	source, format       string
	runs, present, calls int
	// others counts the traces that are no agent's.
	others int
	// shown has a line for each of the first traces, and last is the last one's path.
	shown []string
	last  string
	// lacking counts the runs that lack each thing.
	lacking map[trace.Lack]int
	// details has a line for each of the first missing results and texts, and more counts the rest.
	details []string
	more    int
}

const (
	tracesShown  = 5
	detailsShown = 40
)

// lackWords gives the words for what a whole run can lack, in the order in which they are told.
var lackWords = []struct {
	what  trace.Lack
	words string
}{
	{trace.LacksModel, "the model's id; give it with --model-id ID --force"},
	{trace.LacksRevision, "the revision of the model that answered"},
	{trace.LacksInstructions, "the instructions"},
	{trace.LacksTools, "the tool definitions; give them with --tools FILE --force"},
	{trace.LacksParameters, "the request's parameters"},
}

func (c *account) add(path string, t *trace.Trace, present bool, r *trace.Redactor) {
	if c.runs++; present {
		c.present++
	}
	calls := 0
	for _, s := range t.Steps {
		if s.Call != nil {
			calls++
		}
	}
	c.format, c.last, c.calls = t.Source, path, c.calls+calls
	if len(c.shown) < tracesShown {
		line := fmt.Sprintf("%s  %s", path, plural(calls, "tool call"))
		if t.Origin != "" {
			line += fmt.Sprintf(", id %.80s", r.Text(t.Origin))
		}
		c.shown = append(c.shown, line)
	}
	if c.lacking == nil {
		c.lacking = map[trace.Lack]int{}
	}
	seen := map[trace.Lack]bool{}
	for _, gap := range t.Lacks {
		if !seen[gap.What] {
			seen[gap.What] = true
			c.lacking[gap.What]++
		}
		if gap.What != trace.LacksResult && gap.What != trace.LacksText {
			continue
		}
		if len(c.details) == detailsShown {
			c.more++
			continue
		}
		c.details = append(c.details, filepath.Base(path)+": "+r.Text(gapWords(t, gap)))
	}
}

func gapWords(t *trace.Trace, gap trace.Gap) string {
	switch step := t.Step(gap.Step); {
	case step == nil:
		return "incomplete: " + gap.Detail
	case step.Call != nil && gap.What == trace.LacksResult:
		return fmt.Sprintf("step %d, %s: no response, so not replayable past this call: %s", gap.Step, step.Call.Tool, gap.Detail)
	}
	return fmt.Sprintf("step %d: incomplete: %s", gap.Step, gap.Detail)
}

func (c *account) print(console Console) {
	if c.others > 0 {
		console.Notef("%s: skipped %s with no model request or tool call", c.source, plural(c.others, "trace"))
	}
	if c.runs == 0 {
		return
	}
	head := fmt.Sprintf("%s (%s): %s", c.source, c.format, plural(c.runs, "run"))
	if c.present == c.runs {
		head += ", imported before"
	} else if c.present > 0 {
		head += fmt.Sprintf(", %d of them imported before", c.present)
	}
	lines := append([]string{head}, c.shown...)
	if c.runs > tracesShown {
		lines = []string{head, c.shown[0], "...", fmt.Sprintf("%s  %s in all", c.last, plural(c.calls, "tool call"))}
	}
	for _, lack := range lackWords {
		switch n := c.lacking[lack.what]; {
		case n == c.runs:
			lines = append(lines, "lacks "+lack.words)
		case n > 0:
			lines = append(lines, fmt.Sprintf("in %s, lacks %s", plural(n, "run"), lack.words))
		}
	}
	if lines = append(lines, c.details...); c.more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more like these; \"retake show TRACE\" lists a trace's gaps", c.more))
	}
	console.Printf("%s", strings.Join(lines, "\n  "))
}
