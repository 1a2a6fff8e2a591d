package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// An Answer is what a model's answer means, in any protocol.
type Answer struct {
	// ID is the provider's id, to which a later request may link.
	ID     string
	Served string
	Text   string
	// Calls have no results, except those that the provider ran itself.
	Calls []trace.Call
	Usage trace.Usage
	// Cached counts the input tokens that the provider read from its prompt cache.
	Cached int
	// Truncated says that the answer was cut off at a token limit.
	Truncated bool
	// Interrupted is the finish reason of an answer that the provider cut short
	// for reasons of its own, such as a lack of capacity. Otherwise it is empty.
	Interrupted string
	// Echo is the answer as the messages that a client sends back.
	Echo []trace.JSON

	// items are the answer's items by id, for a request that refers to one.
	// One that cannot be sent back is nil.
	items map[string]trace.JSON
}

// Answer reads a whole answer. An error that came with a success status, and
// anything that is not an answer, is an error.
func (p *Protocol) Answer(raw trace.JSON) (Answer, error) {
	if err := trace.Valid(raw); err != nil {
		return Answer{}, fmt.Errorf("the answer is %w", err)
	}
	v := gjson.ParseBytes(raw)
	if err := errorIn(v); err != nil {
		return Answer{}, err
	}
	answer, err := p.answer(v)
	if err == nil && slices.ContainsFunc(answer.Calls, func(c trace.Call) bool { return c.Tool == "" }) {
		return Answer{}, errors.New("the answer has a tool call without a name")
	}
	return answer, err
}

// endFor takes a finish reason. No two protocols give one word different meanings.
// A filter, a refusal and a malformed call are outcomes of the request, like any answer.
func (a *Answer) endFor(reason string) {
	switch reason {
	case "length", "model_length", "max_output_tokens", "max_tokens", "MAX_TOKENS", "model_context_window_exceeded":
		a.Truncated = true
	case "insufficient_system_resource", "aborted", "abort", "network_error", "OTHER", "MALFORMED_RESPONSE":
		a.Interrupted = reason
	}
}

// add takes the text and the calls of an answer's parts. Providers cut one text
// into blocks at each citation, so neighbors are joined without a break.
func (a *Answer) add(parts []Part) {
	for i, part := range parts {
		switch {
		case part.Kind == PartCall:
			a.Calls = append(a.Calls, part.Call)
		case part.Kind != PartText || part.Text == "":
		case a.Text == "", i > 0 && parts[i-1].Kind == PartText:
			a.Text += part.Text
		default:
			a.Text += "\n" + part.Text
		}
	}
}

// providerCall returns a tool that the provider ran itself, as a part of an answer.
func providerCall(id, tool string, args, result trace.JSON) Part {
	call := trace.Call{ID: id, Tool: tool, Args: arguments(gjson.ParseBytes(args)), Provider: true}
	if result != nil {
		call.Result = &trace.Result{Content: result}
	}
	return Part{Kind: PartCall, Call: call}
}

// tokens adds up the counts at those paths.
func tokens(usage gjson.Result, paths ...string) (n int) {
	for _, path := range paths {
		n += int(usage.Get(path).Int())
	}
	return n
}
