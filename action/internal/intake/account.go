package intake

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/retake/retake/report"
	"github.com/retake/retake/suite/trace"
)

// An account sums up what one source gave and what it lacked, in a space that
// does not grow with the source.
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
	// details has a line for each of the first missing results, missing texts and notes. more counts the rest.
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

func (a *account) add(run encoded, t *trace.Trace, r *trace.Redactor) {
	calls := 0
	for _, s := range t.Steps {
		if s.Call != nil {
			calls++
		}
	}
	a.runs++
	a.calls += calls
	a.format = t.Source
	a.last = run.path
	if run.present {
		a.present++
	}
	if len(a.shown) < tracesShown {
		line := fmt.Sprintf("%s  %s", run.path, report.Plural(calls, "tool call"))
		if t.Origin != "" {
			line += fmt.Sprintf(", id %.80s", r.Text(t.Origin))
		}
		a.shown = append(a.shown, line)
	}
	for _, note := range run.notes {
		a.addDetail(run.path, "note: "+note)
	}
	a.addGaps(run.path, t, r)
}

func (a *account) addGaps(path string, t *trace.Trace, r *trace.Redactor) {
	if a.lacking == nil {
		a.lacking = map[trace.Lack]int{}
	}
	counted := map[trace.Lack]bool{}
	for _, gap := range t.Lacks {
		if !counted[gap.What] {
			counted[gap.What] = true
			a.lacking[gap.What]++
		}
		if gap.What == trace.LacksResult || gap.What == trace.LacksText {
			a.addDetail(path, r.Text(gapWords(t, gap)))
		}
	}
}

func (a *account) addDetail(path, text string) {
	if len(a.details) < detailsShown {
		a.details = append(a.details, filepath.Base(path)+": "+text)
	} else {
		a.more++
	}
}

func gapWords(t *trace.Trace, gap trace.Gap) string {
	switch step := t.Step(gap.Step); {
	case step == nil:
		return "incomplete: " + gap.Detail
	case step.Call != nil && gap.What == trace.LacksResult:
		return fmt.Sprintf("step %d, %s: no response, so not replayable past this call: %s",
			gap.Step, step.Call.Tool, gap.Detail)
	}
	return fmt.Sprintf("step %d: incomplete: %s", gap.Step, gap.Detail)
}

func (a *account) print(console Console) {
	if a.others > 0 {
		console.Notef("%s: skipped %s with no model request or tool call", a.source, report.Plural(a.others, "trace"))
	}
	if a.runs == 0 {
		return
	}
	lines := []string{a.headline()}
	if a.runs > tracesShown {
		last := fmt.Sprintf("%s  %s in all", a.last, report.Plural(a.calls, "tool call"))
		lines = append(lines, a.shown[0], "...", last)
	} else {
		lines = append(lines, a.shown...)
	}
	for _, lack := range lackWords {
		switch n := a.lacking[lack.what]; {
		case n == a.runs:
			lines = append(lines, "lacks "+lack.words)
		case n > 0:
			lines = append(lines, fmt.Sprintf("in %s, lacks %s", report.Plural(n, "run"), lack.words))
		}
	}
	lines = append(lines, a.details...)
	if a.more > 0 {
		lines = append(lines, fmt.Sprintf(`and %d more like these; "retake show TRACE" lists a trace's gaps`, a.more))
	}
	console.Printf("%s", strings.Join(lines, "\n  "))
}

func (a *account) headline() string {
	head := fmt.Sprintf("%s (%s): %s", a.source, a.format, report.Plural(a.runs, "run"))
	switch {
	case a.present == a.runs:
		return head + ", imported before"
	case a.present > 0:
		return fmt.Sprintf("%s, %d of them imported before", head, a.present)
	}
	return head
}
