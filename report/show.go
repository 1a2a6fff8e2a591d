package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
	for _, d := range decisions {
		advance(max(1, cmp.Or(t.Step(d.Step).OwnTurn, d.Turn)))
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

func traceModels(t *trace.Trace) []shownModel {
	models := []shownModel{}
	for _, s := range t.Steps {
		if m := s.Model; m != nil && m.Status == 0 {
			if model := (shownModel{m.Protocol, m.Request.Model, m.Served}); !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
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
	for _, m := range traceModels(t) {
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

type shownModel struct {
	Protocol  string `json:"protocol"`
	Requested string `json:"requested,omitempty"`
	Served    string `json:"served,omitempty"`
}

type shownCall struct {
	Tool string     `json:"tool"`
	Args trace.JSON `json:"args"`
	// Result is null where none was seen.
	Result trace.JSON `json:"result"`
	Error  bool       `json:"error,omitempty"`
	From   trace.From `json:"from,omitempty"`
	Step   int        `json:"step"`
	Turn   int        `json:"turn,omitempty"`
	Thread int        `json:"thread,omitempty"`
}

type shownReply struct {
	Text   string `json:"text"`
	Step   int    `json:"step"`
	Turn   int    `json:"turn,omitempty"`
	Thread int    `json:"thread,omitempty"`
}

// ShowJSON writes one trace for a program: its facts, the model's tool calls in
// order, the requests that the agent's code sent, and the replies.
func ShowJSON(t *trace.Trace) ([]byte, error) {
	shown := struct {
		Source   string        `json:"source"`
		Origin   string        `json:"origin,omitempty"`
		Time     time.Time     `json:"time,omitzero"`
		Traffic  trace.Traffic `json:"traffic,omitempty"`
		Models   []shownModel  `json:"models"`
		Answers  int           `json:"model_requests"`
		Tokens   trace.Usage   `json:"tokens"`
		Lacks    []trace.Gap   `json:"lacks"`
		Input    []string      `json:"input"`
		Calls    []shownCall   `json:"calls"`
		Requests []shownCall   `json:"requests"`
		Replies  []shownReply  `json:"replies"`
		End      trace.End     `json:"end"`
	}{
		Source: t.Source, Origin: t.Origin, Time: t.Time, Traffic: t.Traffic, Models: traceModels(t), End: t.End,
		Lacks: append([]trace.Gap{}, t.Lacks...), Input: append([]string{}, t.Input...),
		Calls: []shownCall{}, Requests: []shownCall{}, Replies: []shownReply{},
	}
	shown.Answers, shown.Tokens = t.Usage()
	for _, d := range (&trace.Rules{}).Decisions(t) {
		call := shownCall{Tool: d.Tool, Args: d.Args, Step: d.Step, Turn: d.Turn, Thread: d.Thread}
		if d.Result != nil {
			call.Result = d.Result.Content
			call.Error = d.Result.Error
			call.From = d.Result.From
		}
		switch d.Kind {
		case trace.KindReply:
			shown.Replies = append(shown.Replies, shownReply{d.Text, d.Step, d.Turn, d.Thread})
		case trace.KindRequest:
			shown.Requests = append(shown.Requests, call)
		default:
			call.Args = t.Step(d.Step).Call.Args
			shown.Calls = append(shown.Calls, call)
		}
	}
	return encode(shown)
}
