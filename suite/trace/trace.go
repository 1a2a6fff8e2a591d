// Package trace says what happened in one agent run: the Trace, its file
// format, redaction, and the key that decides when two calls are the same.
package trace

import (
	"encoding/json"
	"time"
)

// JSON is one valid JSON value, kept as text so that numbers and key order
// stay exact. Values are shared between steps: never change one in place.
type JSON = json.RawMessage

// A Trace is one run of an agent: a recording, an import or a take.
type Trace struct {
	// Source is "record", "take", or the name of the imported format.
	Source string `json:"source"`
	// Origin is the run's id in the system that it was imported from.
	Origin string    `json:"origin,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Input holds the user's turns.
	Input []string `json:"input,omitempty"`
	// AddedTurns marks those that Retake chose.
	AddedTurns []AddedTurn `json:"added_turns,omitempty"`
	// Approvals holds the user's answers to a server that asked before it ran a tool. They are no turns.
	Approvals []Approval `json:"approvals,omitempty"`
	// Traffic says how the tools' own requests were captured.
	Traffic Traffic `json:"traffic,omitempty"`
	// Variables names the environment variables whose values the tools sent as credentials.
	Variables []string `json:"variables,omitempty"`
	// Lacks lists what the source did not hold.
	Lacks []Gap `json:"lacks,omitempty"`

	// Steps are in order of their start. Steps[i].N is i+1.
	Steps []*Step `json:"-"`
	End   End     `json:"-"`
	// Workspace is nil unless the run had a private folder.
	Workspace *Workspace `json:"-"`
}

// Traffic is how completely a run's service requests were seen.
// The zero value means that they were not seen at all.
type Traffic string

// The ways to capture traffic.
const (
	TrafficSealed Traffic = "sealed" // every connection
	TrafficProxy  Traffic = "proxy"  // only clients that follow proxy variables
)

// A Gap is something that a trace's source lacked. A gap is never filled by a guess.
type Gap struct {
	What Lack `json:"what"`
	// Step is the step that it concerns, or 0 for the whole run.
	Step   int    `json:"step,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Lack is the kind of a Gap.
type Lack string

// What a source can lack.
const (
	LacksModel        Lack = "model"        // the requested model's id
	LacksRevision     Lack = "revision"     // the id of the model that served
	LacksInstructions Lack = "instructions" // the system prompt
	LacksTools        Lack = "tools"        // the tool definitions
	LacksParameters   Lack = "parameters"   // temperature and the like
	LacksResult       Lack = "result"       // a tool's response, absent or cut
	LacksText         Lack = "text"         // part of a request or an answer
)

// End is how a run ended. The zero value is a normal end.
type End struct {
	// Fault is empty, or one of the Fault constants.
	Fault  Fault  `json:"fault,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Output is what a command printed, or a server answered.
	Output string `json:"output,omitempty"`
	Millis int64  `json:"ms,omitempty"`
}

// Fault is the way in which a run did not reach its end.
type Fault string

// The faults.
const (
	Crashed  Fault = "crash"
	TimedOut Fault = "timeout"
	Looped   Fault = "steps"   // it reached the step ceiling
	Stopped  Fault = "stopped" // Retake ended it, through no fault of the agent
)

// A Step is one event of a run. Exactly one of Model, Call, HTTP and RPC is set.
type Step struct {
	N int
	// Turn is the user turn, from 1.
	Turn int
	// OwnTurn is set in a take whose added turns have shifted its count. Turn is then the recording's turn that the
	// step stands for, and OwnTurn the take's own.
	OwnTurn int
	// Thread numbers the conversation, from 1. Steps of different threads have
	// no order. It is 0 for traffic that no tool call caused.
	Thread int
	// Parent is the step that caused this one, or 0: a call's model step, or
	// the call inside which a request was sent or a sub-agent ran.
	Parent int
	Millis int64
	// After is the last model step that was answered while this one waited for its answer, or 0.
	After int
	// Wrapped marks what happened while a wrapped function ran. A replay does
	// not run that function, so the step is no decision. Nor is one that is Filled.
	Wrapped bool

	Model *Model
	Call  *Call
	HTTP  *HTTP
	RPC   *RPC
}

// Model is one exchange with a model.
type Model struct {
	Protocol string
	// Host is where the agent sent the request, if not to the gateway. Retake never connects to it.
	Host string
	// Provider names who served the request, and Path where below its base URL.
	// Both are empty for the protocol's own provider, and where the source did not say.
	Provider, Path string
	Request        Request
	// Answer is in the provider's own shape; a stream is assembled.
	Answer JSON
	// Status is 0 for an answer, and the HTTP status of a refusal.
	Status int
	// Served is the model that the provider says answered.
	Served string
	// Text is what the answer says, apart from its calls and its thinking.
	Text  string
	Usage Usage
	From  From
}

// Request is a model request in its provider's own shape, split into the parts
// that repeat. History that the provider held is written out in Messages.
type Request struct {
	Model string
	// Params is an object of every other field, without the transport fields.
	Params JSON
	// Instructions is the protocol's top-level field for them, where it has one.
	Instructions JSON
	Tools        JSON
	// Messages may share its array with later steps: copy it before appending.
	Messages []JSON
}

// Usage counts tokens.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// From says where a take got an answer or a result. It is empty in a recording.
type From string

// The origins of answers and results.
const (
	FromRecording From = "recording"
	FromSaved     From = "saved"    // a live model's answer, kept from an earlier run
	FromLive      From = "live"     // a live model, or a service that the manifest allows
	FromTool      From = "tool"     // the agent's own code computed it
	FromRepeat    From = "repeat"   // a read asked more often than recorded got its last answer
	FromEarly     From = "early"    // a write that was made again in its own turn, and counts there
	FromNearest   From = "nearest"  // the answer of the nearest recorded read
	FromFill      From = "fill"     // the real service, when "retake fill" asked it
	FromStub      From = "stub"     // the case's stub
	FromStandIn   From = "stand-in" // a made-up success for a write outside the recording
	FromMiss      From = "miss"     // an error for a read outside the recording
)

// Call is a tool call that a model made.
type Call struct {
	ID   string `json:"id,omitempty"`
	Tool string `json:"tool"`
	// Args is an object. Arguments that are not JSON are kept as a string.
	Args JSON `json:"args"`
	// Provider marks a tool that the provider ran itself, such as a web search.
	Provider bool `json:"provider,omitempty"`
	// Result is nil where none was seen. An empty result is a result.
	Result *Result `json:"result,omitempty"`
}

// Result is what a tool gave the model.
type Result struct {
	// Content is a string, or the structure that the protocol carried.
	Content JSON `json:"content"`
	Error   bool `json:"error,omitempty"`
	From    From `json:"from,omitempty"`
	// Like is the step of the recording that supplied or shaped it.
	Like int `json:"like,omitempty"`
	// Local is what the agent's own tool gave, where that was replaced.
	Local JSON `json:"local,omitempty"`
}

// HTTP is a request to a service, with its response.
type HTTP struct {
	Method string `json:"method"`
	// URL is absolute; for a call to a model provider it is the path alone.
	URL string `json:"url"`
	// Provider names the model provider for its other endpoints (embeddings,
	// model lists), and for a model request that could not be decoded.
	Provider string `json:"provider,omitempty"`
	// Undecoded says why a model request is matched as plain HTTP.
	Undecoded string `json:"undecoded,omitempty"`
	// Type is the request's Content-Type.
	Type string `json:"content_type,omitempty"`
	Body Body   `json:"body,omitempty"`
	// RequestHeader holds the headers that count, by their names in lower case. It is nil if they are unknown.
	RequestHeader map[string]string `json:"request_header,omitzero"`
	// Credentials names the headers that held a credential, which redaction takes out of RequestHeader.
	Credentials []string `json:"credentials,omitempty"`
	// Echoed holds the headers that do not count, but whose ids the response repeats.
	Echoed map[string]string `json:"echoed,omitempty"`

	// Status is 0 where the service could not be reached; Error says why.
	Status   int                 `json:"status,omitempty"`
	Error    string              `json:"error,omitempty"`
	Header   map[string][]string `json:"header,omitempty"`
	Response Body                `json:"response,omitempty"`
	From     From                `json:"from,omitempty"`
	Like     int                 `json:"like,omitempty"`
	// Gzip is set if the response came compressed.
	Gzip Gzip `json:"gzip,omitempty"`
	// JWTs holds what the tokens in the response say, by their placeholders.
	JWTs map[string]JWT `json:"jwts,omitempty"`
	// GaveUpAfter is how many milliseconds the agent waited, if it stopped waiting before the response had ended.
	GaveUpAfter int64 `json:"gave_up_ms,omitempty"`
	// FilledFor is the tool that sent a request which "retake fill" added. Its rule says what counts in the request.
	FilledFor string `json:"filled_for,omitempty"`
}

// RPC is a request to an MCP server, or a call of a wrapped function. The
// latter has the method ToolsCall, with the same params: name and arguments.
type RPC struct {
	Via    Via    `json:"via"`
	Server string `json:"server,omitempty"`
	Method string `json:"method"`
	Params JSON   `json:"params,omitempty"`
	Result JSON   `json:"result,omitempty"`
	Error  JSON   `json:"error,omitempty"`
	// Notices are the messages that the server sent while the request was open.
	Notices []JSON `json:"notices,omitempty"`
	// Replies are what the client answered to the requests among the notices, in their order.
	Replies []JSON `json:"replies,omitempty"`
	// Status is the HTTP status of a refusal, and Header an object of the headers that a client acts on.
	Status int  `json:"status,omitempty"`
	Header JSON `json:"header,omitempty"`
	// Lost says that the connection ended before the reply. With no result and
	// no error otherwise, the caller gave up.
	Lost bool `json:"lost,omitempty"`
	From From `json:"from,omitempty"`
	Like int  `json:"like,omitempty"`
	// FilledFor is as in HTTP.
	FilledFor string `json:"filled_for,omitempty"`
}

// Via is the channel of an RPC.
type Via string

// The channels.
const (
	ViaMCP     Via = "mcp"
	ViaWrapper Via = "wrapper"
)

// ToolsCall is the RPC method that runs a tool.
const ToolsCall = "tools/call"

// Add numbers s, appends it and returns it.
func (t *Trace) Add(s Step) *Step {
	s.N = len(t.Steps) + 1
	t.Steps = append(t.Steps, &s)
	return &s
}

// Step returns step n, or nil.
func (t *Trace) Step(n int) *Step {
	if n < 1 || n > len(t.Steps) {
		return nil
	}
	return t.Steps[n-1]
}

// Gap returns the gap of that kind which covers step n, or nil.
func (t *Trace) Gap(what Lack, n int) *Gap {
	for i, g := range t.Lacks {
		if g.What == what && (g.Step == 0 || g.Step == n) {
			return &t.Lacks[i]
		}
	}
	return nil
}

// Usage returns the number of answered model requests, and their tokens.
func (t *Trace) Usage() (requests int, tokens Usage) {
	for _, s := range t.Steps {
		if m := s.Model; m != nil && m.Status == 0 {
			requests++
			tokens.Input += m.Usage.Input
			tokens.Output += m.Usage.Output
		}
	}
	return requests, tokens
}
