package trace

import (
	"slices"
	"strings"
)

// shown is what a recording and its takes show about their tools, beyond what the manifest says.
type shown struct {
	// sendsWrites holds the tools that send something which may write. Their GETs only serve that.
	sendsWrites map[string]bool
	// renamedFrom has, for a tool without a rule, the recorded tool whose requests it sends.
	renamedFrom map[string]string
	// requests are the recording's, by their method and their URL up to the query.
	requests map[string][]recordedRequest
}

type recordedRequest struct {
	*HTTP
	// cause is nil for a request outside any call.
	cause  *Call
	effect Effect
}

// For returns the rules by which a recording and takes of it are compared. They add what those runs show: which tools
// send a write beside their GETs, which effect each recorded request had, and which tools are recorded ones under
// another name. Both sides of a comparison must be listed by the same rules, or one request could have two effects.
func (r *Rules) For(recording *Trace, takes ...*Trace) *Rules {
	learned := new(*r)
	learned.shown = &shown{sendsWrites: map[string]bool{}, renamedFrom: map[string]string{}}
	recorded := learned.eventsByTool(recording)
	learned.noteWriters(recorded)
	for _, take := range takes {
		learned.adoptRenames(recorded, take)
		learned.noteWriters(learned.eventsByTool(take))
	}
	requests := map[string][]recordedRequest{}
	for _, s := range recording.Steps {
		if s.HTTP == nil {
			continue
		}
		cause := recording.cause(s)
		at := address(s.HTTP)
		requests[at] = append(requests[at], recordedRequest{s.HTTP, cause, learned.RequestEffect(s.HTTP, cause)})
	}
	learned.shown.requests = requests
	return learned
}

// eventsByTool returns the requests and RPCs that each tool of a run sent, by the tool's present name.
func (r *Rules) eventsByTool(t *Trace) map[string][]*Step {
	events := map[string][]*Step{}
	for _, s := range t.Steps {
		cause := t.cause(s)
		if cause != nil && (s.HTTP != nil || s.RPC != nil) {
			tool := r.Name(cause.Tool)
			events[tool] = append(events[tool], s)
		}
	}
	return events
}

func (r *Rules) noteWriters(events map[string][]*Step) {
	for tool, sent := range events {
		if slices.ContainsFunc(sent, r.mayWrite) {
			r.shown.sendsWrites[tool] = true
		}
	}
}

// mayWrite reports whether a request or an RPC would be a write if no tool had sent it.
func (r *Rules) mayWrite(s *Step) bool {
	if s.HTTP != nil {
		return r.RequestEffect(s.HTTP, nil) == EffectWrite
	}
	tool, _, isCall := s.RPC.Tool()
	return isCall && r.Effect(tool) == EffectWrite
}

// eventKey is equal for two requests or RPCs that would be the same if the call had sent both.
func (r *Rules) eventKey(s *Step, call *Call) string {
	if s.HTTP != nil {
		name, args := r.RequestIn(s.HTTP, call)
		return name + " " + string(args)
	}
	name, args, _ := s.RPC.Decision()
	return r.Name(name) + " " + string(r.RPCArgs(name, args, call))
}

// recordedEffect returns the effect of the recorded requests that equal h. It is a write if there is none, or if one
// of them was.
func (r *Rules) recordedEffect(h *HTTP) Effect {
	alike := r.shown.requests[address(h)]
	effect := EffectWrite
	if !slices.ContainsFunc(alike, func(had recordedRequest) bool { return had.effect != EffectWrite }) {
		return effect
	}
	for _, had := range alike {
		if r.eventKey(&Step{HTTP: had.HTTP}, had.cause) != r.eventKey(&Step{HTTP: h}, had.cause) {
			continue
		}
		if had.effect == EffectWrite {
			return EffectWrite
		}
		effect = EffectRead
	}
	return effect
}

func address(h *HTTP) string {
	path, _, _ := strings.Cut(h.URL, "?")
	return h.Method + " " + path
}
