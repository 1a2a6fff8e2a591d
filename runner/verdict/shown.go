package verdict

import (
	"slices"
	"time"

	"github.com/retake/retake/suite/trace"
)

// Shown is one trace for a program to read. It is what "retake show --json" prints, and what a "run" expectation
// gets on stdin.
type Shown struct {
	Source  string        `json:"source"`
	Origin  string        `json:"origin,omitempty"`
	Time    time.Time     `json:"time,omitzero"`
	Traffic trace.Traffic `json:"traffic,omitempty"`
	Models  []ShownModel  `json:"models"`
	Answers int           `json:"model_requests"`
	Tokens  trace.Usage   `json:"tokens"`
	Lacks   []trace.Gap   `json:"lacks"`
	Input   []string      `json:"input"`
	// Calls are the model's tool calls, and Requests what the agent's code sent.
	Calls     []ShownCall      `json:"calls"`
	Requests  []ShownCall      `json:"requests"`
	Replies   []ShownReply     `json:"replies"`
	End       trace.End        `json:"end"`
	Workspace *trace.Workspace `json:"workspace,omitempty"`
}

// A ShownModel is a model that answered.
type ShownModel struct {
	Protocol  string `json:"protocol"`
	Requested string `json:"requested,omitempty"`
	Served    string `json:"served,omitempty"`
}

// A ShownCall is a tool call or a request.
type ShownCall struct {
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

// A ShownReply is something that a model said.
type ShownReply struct {
	Text   string `json:"text"`
	Step   int    `json:"step"`
	Turn   int    `json:"turn,omitempty"`
	Thread int    `json:"thread,omitempty"`
}

// Show lists a trace's facts and decisions. No list in it is nil.
func Show(t *trace.Trace) Shown {
	shown := Shown{
		Source: t.Source, Origin: t.Origin, Time: t.Time, Traffic: t.Traffic, End: t.End, Workspace: t.Workspace,
		Lacks: append([]trace.Gap{}, t.Lacks...), Input: append([]string{}, t.Input...),
		Models: ModelsOf(t), Calls: []ShownCall{}, Requests: []ShownCall{}, Replies: []ShownReply{},
	}
	shown.Answers, shown.Tokens = t.Usage()
	for _, d := range (&trace.Rules{}).Decisions(t) {
		call := ShownCall{Tool: d.Tool, Args: d.Args, Step: d.Step, Turn: d.Turn, Thread: d.Thread}
		if d.Result != nil {
			call.Result = d.Result.Content
			call.Error = d.Result.Error
			call.From = d.Result.From
		}
		switch d.Kind {
		case trace.KindReply:
			shown.Replies = append(shown.Replies, ShownReply{d.Text, d.Step, d.Turn, d.Thread})
		case trace.KindRequest:
			shown.Requests = append(shown.Requests, call)
		default:
			call.Args = t.Step(d.Step).Call.Args
			shown.Calls = append(shown.Calls, call)
		}
	}
	return shown
}

// ModelsOf lists the models that answered in a trace, each once.
func ModelsOf(t *trace.Trace) []ShownModel {
	models := []ShownModel{}
	for _, s := range t.Steps {
		if m := s.Model; m != nil && m.Status == 0 {
			if model := (ShownModel{m.Protocol, m.Request.Model, m.Served}); !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
}
