package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// Show writes one trace for a reader: its facts, then each turn's decisions
// with their results. A decision's number is its step. Rules may be nil.
func Show(w io.Writer, t *trace.Trace, rules *trace.Rules, o TerminalOptions) error {
	r := o.limits()
	p := &printer{TerminalOptions: o}
	p.section(traceFacts(t, r)...)
	turn := 0
	advance := func(to int) {
		for ; turn < min(to, len(t.Input)); turn++ {
			p.section(paragraph(word{styleStrong, speakerOf(t, turn+1)}, literal(" "), r.sentence(t.Input[turn])))
		}
	}
	decisions := cmp.Or(rules, &trace.Rules{}).Decisions(t)
	threads := slices.ContainsFunc(decisions, func(d trace.Decision) bool { return d.Thread > 1 })
	if len(t.Input) == 0 && len(decisions) > 0 {
		p.section(paragraph(word{styleStrong, "No user input"}))
	}
	turnAt := verdict.TurnAt(t)
	for _, d := range decisions {
		advance(turnAt(&d))
		if call := t.Step(d.Step).Call; call != nil {
			d.Args = call.Args // in the model's order, with those that rules ignore
		}
		notes := remarks(&d)
		if rules != nil && d.Effect == trace.EffectWrite {
			notes = append(notes, "write")
		}
		if threads && d.Thread > 0 {
			notes = append(notes, fmt.Sprintf("thread %d", d.Thread))
		}
		line := words{r.name(title(&d))}
		if text := body(&d); text != "" {
			line = append(line, literal("  "), r.sentence(text))
		}
		if notes != nil {
			line = append(line, literal("  ("+strings.Join(notes, ", ")+")"))
		}
		const indent = "      "
		p.line(line, fmt.Sprintf("%4d  ", d.Step), indent+"  ")
		if d.Kind != trace.KindReply {
			p.out.WriteString(indent + p.paint("2", "→ "+oneLine(Clip(resultText(d.Result), r.chars))) + "\n")
		}
	}
	advance(len(t.Input))
	p.section(r.traceWorkspace(t.Workspace)...)
	p.section(traceEnd(t, r)...)
	return p.flush(w)
}

// omittedText stands for a tool's result that a run's result leaves out.
func omittedText(d *trace.Decision) string {
	return "(" + rounded(d.ResultOmitted) + ` bytes, left out; "retake show" reads the whole trace or take)`
}

func resultText(result *trace.Result) string {
	if result == nil {
		return "(no result was recorded)"
	}
	return cmp.Or(result.Text(), "(empty)")
}

func traceFacts(t *trace.Trace, r limits) []block {
	source := words{literal("Source: "), r.name(t.Source)}
	if t.Origin != "" {
		source = append(source, literal(", from "), r.name(t.Origin))
	}
	if !t.Time.IsZero() {
		source = append(source, literal(", "+t.Time.UTC().Format("2006-01-02 15:04 UTC")))
	}
	blocks := []block{paragraph(source...)}
	for _, m := range verdict.ModelsOf(t) {
		line := words{literal("Model: "), r.name(cmp.Or(m.Requested, m.Served, "unknown"))}
		if m.Served != "" && m.Requested != "" && m.Served != m.Requested {
			line = append(line, literal(", served by "), r.name(m.Served))
		}
		blocks = append(blocks, paragraph(append(line, literal(" ("), prose(m.Protocol), literal(")"))...))
	}
	requests, tokens := t.Usage()
	size := "Size: " + Plural(len(t.Steps), "step") + ", " + Plural(requests, "model request")
	if tokens != (trace.Usage{}) {
		size += fmt.Sprintf(", %s tokens in, %s out", rounded(tokens.Input), rounded(tokens.Output))
	}
	if t.End.Millis > 0 {
		size += ", " + duration(t.End.Millis)
	}
	traffic := map[trace.Traffic]string{
		trace.TrafficSealed: "captured, sealed",
		trace.TrafficProxy:  "captured, best effort",
	}[t.Traffic]
	blocks = append(blocks, paragraph(literal(size)),
		paragraph(literal("Tool traffic: "+cmp.Or(traffic, "not captured"))))
	gaps, rest := first(t.Lacks, r.names)
	for _, gap := range gaps {
		line := words{{styleWarn, "Lacks:"}, literal(" "), prose(string(gap.What))}
		if gap.Step > 0 {
			line = append(line, literal(fmt.Sprintf(" at step %d", gap.Step)))
		}
		if gap.Detail != "" {
			line = append(line, literal(" ("), r.sentence(gap.Detail), literal(")"))
		}
		blocks = append(blocks, paragraph(line...))
	}
	if rest > 0 {
		blocks = append(blocks, paragraph(literal(fmt.Sprintf("It lacks %d more.", rest))))
	}
	return blocks
}

func traceEnd(t *trace.Trace, r limits) []block {
	if t.End.Fault == "" {
		return nil
	}
	line := words{{styleBad, "Did not finish:"}, literal(" "), prose(string(t.End.Fault))}
	if t.End.Detail != "" {
		line = append(line, literal(" ("), r.sentence(t.End.Detail), literal(")"))
	}
	return append([]block{paragraph(line...)}, r.output(t.End.Output, false)...)
}

// ShowJSON writes one trace for a program: its facts, the model's tool calls in
// order, the requests that the agent's code sent, the replies, and the files that it changed.
func ShowJSON(t *trace.Trace) ([]byte, error) { return encode(verdict.Show(t)) }
