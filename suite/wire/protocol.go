// Package wire turns a provider's bytes into steps and back, streams too.
// Each protocol's quirks stay in its own file. It opens no socket.
package wire

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A Protocol is one provider API for talking to a model.
type Protocol struct {
	// Name is what traces and manifests call it.
	Name string
	// Provider serves it unless a request says otherwise.
	Provider string

	// families start the ids of the models that are asked in it by default.
	families []string
	// route reports whether a POST to path is a model request.
	route func(path string) bool
	// fields names the parts of a request's body.
	fields requestFields
	// parse, if set, finishes what ParseRequest began: a model or a framing
	// named in the path, a shorthand in the body, a link to server-side history.
	parse func(r *trace.Request, t *Transport) error
	// endpoint returns the path of a request below the provider's base URL.
	// t.Path is empty for a request that no agent sent.
	endpoint func(r trace.Request, t Transport) string

	// finish, if set, undoes in an encoded body what parse did.
	finish func(body trace.JSON, t Transport) trace.JSON
	// settings are the parameters that other protocols have too. complete, if
	// set, adds those that are required, and names those that it had to take out.
	settings []setting
	complete func(params trace.JSON) (completed trace.JSON, dropped []string)

	// decodeBlock reads one block of a message's or a result's content.
	decodeBlock func(block gjson.Result) Part
	// decode reads one item of a request's messages. It never fails: what it
	// does not know is a PartOther, or stays in rest.
	decode func(raw trace.JSON) Message
	// encode writes messages as items of a request, without what the protocol cannot carry.
	encode func(messages []Message) []trace.JSON
	// setResult returns the message with another result in the given part.
	setResult func(raw trace.JSON, part Part, result trace.Result) trace.JSON
	// instructionText and encodeInstructions handle fields.instructions.
	instructionText    func(raw trace.JSON) string
	encodeInstructions func(text string, old trace.JSON) trace.JSON
	// ownsTool reports whether a function's definition has this protocol's shape, and encodeTool gives it that shape.
	ownsTool   func(definition gjson.Result) bool
	encodeTool func(tool Tool) trace.JSON

	// answer reads a whole answer, and fails on an error sent as a success.
	answer func(v gjson.Result) (Answer, error)
	// assembler starts to read a stream, and stream writes a whole answer as one.
	assembler func() assembler
	stream    func(answer gjson.Result, t Transport) (contentType string, body []byte)
	// refusal returns an error body in the provider's shape.
	refusal func(status int, message string) trace.JSON
}

type requestFields struct {
	// model is empty where the path names it, and instructions where they are messages.
	model, messages, tools, instructions string
	// transport lists the fields that cannot change an answer. They are no part of a request's identity.
	transport []string
	// incidental lists the fields that cannot change an answer either, and that a
	// stored request may hold among its parameters. Two requests are equal without them.
	incidental []string
}

// protocols is the one table of protocols.
func protocols() []*Protocol { return []*Protocol{&chat, &responses, &anthropic, &gemini, &bedrock} }

// Lookup returns the protocol of that name.
func Lookup(name string) (*Protocol, error) {
	for _, p := range protocols() {
		if p.Name == name {
			return p, nil
		}
	}
	return nil, fmt.Errorf("unknown protocol %q; use %s", name, strings.Join(Names(), ", "))
}

// Names lists the protocols.
func Names() []string {
	var names []string
	for _, p := range protocols() {
		names = append(names, p.Name)
	}
	return names
}

// Route returns the protocol of a model request, or nil for any other request.
// It goes by the end of the path, since clients disagree on what a base URL holds.
func Route(method, path string) *Protocol {
	if method != http.MethodPost {
		return nil
	}
	for _, p := range protocols() {
		if p.route(strings.TrimSuffix(path, "/")) {
			return p
		}
	}
	return nil
}

// Refusal returns the body of an error, in the shape that the provider's clients read.
func (p *Protocol) Refusal(status int, message string) trace.JSON { return p.refusal(status, message) }
