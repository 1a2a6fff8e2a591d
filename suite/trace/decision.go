package trace

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind is the kind of a Decision.
type Kind string

// The kinds of decision. A handoff is a call.
const (
	KindCall    Kind = "call"    // the model called a tool
	KindRequest Kind = "request" // the agent's code called a service or a wrapped function
	KindReply   Kind = "reply"   // the model said something
)

// A Decision is one thing that an agent chose to do, free of any protocol.
type Decision struct {
	Kind   Kind `json:"kind"`
	Step   int  `json:"step"`
	Turn   int  `json:"turn,omitempty"`
	Thread int  `json:"thread,omitempty"`
	// Batch is equal for the decisions of a thread that have no order among
	// themselves: one answer's calls, and the requests that they cause.
	Batch int `json:"-"`
	// Inside marks what a sub-agent decided within a tool call.
	Inside bool `json:"inside,omitempty"`
	// PassesOn is the step of the model's call that this request hands to the
	// tool of the same name with other arguments, or 0.
	PassesOn int `json:"-"`
	// Tool is a tool's name, or a request's method and URL.
	Tool string `json:"tool,omitempty"`
	// Formerly lists the names that a renamed tool had before.
	Formerly []string `json:"-"`
	// Args holds the arguments that count, in canonical form.
	Args JSON `json:"args,omitempty"`
	// Whole also holds those that the rules ignore, for expectations.
	Whole JSON `json:"-"`
	// Key is equal for two decisions exactly when they are the same.
	Key    string  `json:"-"`
	Effect Effect  `json:"effect,omitempty"`
	Result *Result `json:"result,omitempty"`
	// ResultOmitted is the size in bytes of a result whose content a run's report leaves out.
	ResultOmitted int `json:"result_omitted,omitempty"`
	// Refused says that it did not take effect.
	Refused bool   `json:"refused,omitempty"`
	Text    string `json:"text,omitempty"`
}

// Decisions lists what the agent decided, in order, those with EffectNone too.
// A call that shows both in model traffic and as an RPC is listed once.
func (r *Rules) Decisions(t *Trace) []Decision {
	if r.shown == nil {
		r = r.For(t)
	}
	l := decisionList{rules: r, calls: map[int]int{}, carried: map[int]bool{}}
	for _, s := range t.Steps {
		if s.Wrapped {
			continue
		}
		d := Decision{Step: s.N, Turn: s.Turn, Thread: s.Thread, Refused: r.RefusedStep(s)}
		var cause *Call
		parent := t.Step(s.Parent)
		if parent != nil && parent.Call != nil {
			cause = parent.Call
			d.Batch = parent.Parent
		}
		switch {
		case s.Model != nil:
			l.addReply(d, s.Model, cause)
		case s.Call != nil:
			l.addCall(d, s.Call, parent)
		case s.HTTP != nil:
			l.addRequest(d, s.HTTP, cause)
		case s.RPC != nil:
			l.addRPC(d, s, cause)
		}
	}
	return l.decisions
}

// A decisionList collects the decisions of one trace.
type decisionList struct {
	rules     *Rules
	decisions []Decision
	// calls has the index of each call's decision, by the call's step.
	calls map[int]int
	// carried has the steps of the calls that an RPC has carried out.
	carried map[int]bool
}

func (l *decisionList) add(d Decision) {
	if len(d.Whole) == 0 {
		d.Whole = d.Args
	}
	d.Key = d.Tool + " " + string(d.Args)
	l.decisions = append(l.decisions, d)
}

func (l *decisionList) addReply(d Decision, m *Model, cause *Call) {
	d.Text = strings.TrimSpace(m.Text)
	if d.Text == "" {
		return
	}
	d.Kind = KindReply
	d.Batch = d.Step
	d.Inside = cause != nil
	d.Key = "reply\x00" + d.Text
	l.decisions = append(l.decisions, d)
}

func (l *decisionList) addCall(d Decision, c *Call, parent *Step) {
	d.Kind = KindCall
	d.Tool = l.rules.Name(c.Tool)
	d.Formerly = l.rules.FormerNames(c.Tool)
	d.Args = l.rules.Args(c.Tool, c.Args)
	d.Whole = c.Args
	d.Result = c.Result
	d.Effect = l.rules.callEffect(c)
	if c.Result != nil && c.Result.From == FromEarly {
		d.Effect = EffectRead
	}
	d.Batch = d.Step
	if parent != nil && parent.Model != nil {
		d.Batch = parent.N
		d.Inside = parent.Parent != 0
	}
	l.calls[d.Step] = len(l.decisions)
	l.add(d)
}

func (l *decisionList) addRequest(d Decision, h *HTTP, cause *Call) {
	r := l.rules
	d.Kind = KindRequest
	d.Effect = r.RequestEffect(h, cause)
	d.Tool, d.Args = r.RequestIn(h, cause)
	if len(r.ignoredIn(h, cause))+len(r.masksIn(h, cause)) > 0 {
		_, d.Whole = request(h, nil)
	}
	d.Result = &Result{Content: String(textOrDigest(h.Response)), Error: d.Refused, From: h.From, Like: h.Like}
	l.add(d)
}

func (l *decisionList) addRPC(d Decision, s *Step, cause *Call) {
	r := l.rules
	tool, args, ok := s.RPC.Decision()
	if !ok || s.RPC.Interim() {
		return
	}
	d.Whole = args
	d.Result = s.RPC.outcome()
	call, inCall := l.calls[s.Parent]
	if inCall && !l.carried[s.Parent] && r.Carries(cause, s.RPC) {
		l.carried[s.Parent] = !d.Refused // a refused attempt may be made again
		r.merge(&l.decisions[call], &d)
		l.decisions[call].Effect = beyondFiles(l.decisions[call].Effect)
		return
	}
	d.Kind = KindRequest
	d.Tool = r.Name(tool)
	d.Formerly = r.FormerNames(tool)
	d.Args = r.RPCArgs(tool, args, cause)
	d.Effect = r.RPCEffect(tool, cause)
	if s.RPC.Method != ToolsCall {
		d.Effect = EffectRead
	} else if cause.Names(tool) && !l.carried[s.Parent] {
		d.PassesOn = s.Parent
	}
	l.add(d)
}

// RefusedStep reports whether a call, a request or an RPC is known not to have
// taken effect. One that its caller gave up, and that has neither a result nor an
// error, is not refused: the other side may have carried it out.
func (r *Rules) RefusedStep(s *Step) bool {
	switch {
	case s.Call != nil:
		return r.Refused(s.Call.Result)
	case s.HTTP != nil:
		return s.HTTP.Status == 0 || s.HTTP.Status >= http.StatusBadRequest
	case s.RPC != nil:
		return r.Refused(s.RPC.outcome())
	}
	return false
}

// callEffect returns a call's effect. A provider's own tool changes nothing of the
// user's unless the manifest says so.
func (r *Rules) callEffect(c *Call) Effect {
	if c.Provider && r.Tool(c.Tool).Effect == "" {
		return EffectRead
	}
	return r.Effect(c.Tool)
}

// Text returns the result as a reader sees it: a string's text, the text
// inside the wrappers that protocols put around one, or else its JSON.
func (r *Result) Text() string {
	v := gjson.ParseBytes(r.Content)
	text := v
	switch {
	case v.IsObject():
		text = onlyMember(v, "output", "result", "return_value", "content", "text")
	case v.IsArray() && v.Get("#").Int() == 1:
		text = v.Get("0.text")
	}
	if text.Type == gjson.String {
		return text.Str
	}
	return v.Raw
}

// onlyMember returns the value of an object that has one member, if its key is among the names.
func onlyMember(object gjson.Result, names ...string) gjson.Result {
	members := object.Map()
	for _, name := range names {
		if value, ok := members[name]; ok && len(members) == 1 {
			return value
		}
	}
	return gjson.Result{}
}
