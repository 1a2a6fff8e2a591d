package trace

import "fmt"

// version is the format that Encode writes and the newest that Decode reads.
const version = 1

// maxTrace is the most bytes that a trace may have, with every reference expanded.
const maxTrace = 512 << 20

var errTooLarge = fmt.Errorf("the trace expands to more than the limit of %d MiB", maxTrace>>20)

// The lines of a trace file; docs/trace-format.md describes them.

type headerLine struct {
	Type    string `json:"type"`
	Version int    `json:"version"`
	*Trace
}

type stepLine struct {
	Type    string `json:"type"`
	Step    int    `json:"step"`
	Turn    int    `json:"turn,omitempty"`
	Thread  int    `json:"thread,omitempty"`
	Parent  int    `json:"parent,omitempty"`
	Millis  int64  `json:"ms,omitempty"`
	Wrapped bool   `json:"wrapped,omitempty"`
	OwnTurn int    `json:"own_turn,omitempty"`
	After   int    `json:"after,omitempty"`
}

type modelLine struct {
	stepLine
	Protocol     string `json:"protocol"`
	Host         string `json:"host,omitempty"`
	Provider     string `json:"provider,omitempty"`
	Path         string `json:"path,omitempty"`
	Model        string `json:"model,omitempty"`
	Served       string `json:"served,omitempty"`
	Params       JSON   `json:"params,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	Tools        string `json:"tools,omitempty"`
	// The request's messages are the first Keep of step Extends, then Messages.
	Extends  int      `json:"extends,omitempty"`
	Keep     int      `json:"keep,omitempty"`
	Messages []string `json:"messages,omitempty"`
	Status   int      `json:"status,omitempty"`
	From     From     `json:"from,omitempty"`
	Usage    Usage    `json:"usage,omitzero"`
	Answer   JSON     `json:"answer"`
	Text     string   `json:"text,omitempty"`
}

type callLine struct {
	stepLine
	*Call
}

type httpLine struct {
	stepLine
	*HTTP
}

type rpcLine struct {
	stepLine
	*RPC
}

type partLine struct {
	Type  string `json:"type"`
	ID    string `json:"id"`
	Value JSON   `json:"value"`
}

type endLine struct {
	Type string `json:"type"`
	// Steps shows a lost last step, which leaves no gap in the numbering.
	Steps int `json:"steps,omitempty"`
	End
	Workspace *Workspace `json:"workspace,omitempty"`
}

// checkStep holds step n of t to what every reader takes for granted. Encode
// and Decode both call it, so that no file is written that cannot be read.
func checkStep(t *Trace, n int, s *Step) error {
	parent := t.Step(s.Parent)
	status := 0
	switch {
	case s.Model != nil:
		status = s.Model.Status
	case s.HTTP != nil:
		status = s.HTTP.Status
	case s.RPC != nil:
		status = s.RPC.Status
	}
	switch {
	case s.N != n:
		return fmt.Errorf("step %d stands where step %d belongs: a line is missing or repeated", s.N, n)
	case s.Parent < 0 || s.Parent >= n:
		return fmt.Errorf("the parent of step %d must be an earlier step, not %d", n, s.Parent)
	case parent != nil && s.Call == nil && parent.Call == nil:
		return fmt.Errorf("the parent of step %d must be a call, and step %d is none", n, s.Parent)
	case parent != nil && parent.Call == nil && parent.Model == nil:
		return fmt.Errorf("the parent of step %d must be a model step or a call, and step %d is neither", n, s.Parent)
	case s.Turn < 0 || s.OwnTurn < 0 || s.Thread < 0:
		return fmt.Errorf("step %d has a negative turn or thread", n)
	case status != 0 && (status < 100 || status > 999):
		return fmt.Errorf("step %d has the status %d, which HTTP does not have", n, status)
	case s.Model != nil && s.Model.Protocol == "":
		return fmt.Errorf(`step %d needs "protocol"`, n)
	case s.HTTP != nil && (s.HTTP.Method == "" || s.HTTP.URL == ""):
		return fmt.Errorf(`step %d needs "method" and "url"`, n)
	case s.RPC != nil && s.RPC.Method == "":
		return fmt.Errorf(`step %d needs "method"`, n)
	}
	return nil
}
