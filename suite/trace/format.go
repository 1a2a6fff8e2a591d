package trace

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// version is the format that Encode writes and the newest that Decode reads.
const version = 1

const (
	maxTrace = 512 << 20 // bytes, with every reference expanded
	maxDepth = 256
)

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
}

type modelLine struct {
	stepLine
	Protocol     string `json:"protocol"`
	Host         string `json:"host,omitempty"`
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
	End
}

// Valid returns an error unless data is one JSON value of a depth that Retake
// can work with.
func Valid(data []byte) error {
	if tooDeep(data) {
		return fmt.Errorf("JSON nested more than %d levels deep", maxDepth)
	}
	if !gjson.ValidBytes(data) {
		return errNotJSON
	}
	return nil
}

var errNotJSON = errors.New("not valid JSON")

func tooDeep(data []byte) bool {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}
