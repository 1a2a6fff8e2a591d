package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// AISDK is a history of the UI messages of Vercel's AI SDK, as its useChat
// builds them from a UI message stream. Its zero value is an empty one.
type AISDK struct {
	messages []*uiMessage
}

type uiMessage struct {
	ID       string     `json:"id"`
	Role     string     `json:"role"`
	Metadata trace.JSON `json:"metadata,omitempty"`
	Parts    []*uiPart  `json:"parts"`
}

// A uiPart is text, reasoning, a tool call with its result, or the start of a step.
type uiPart struct {
	Type             string     `json:"type"`
	State            string     `json:"state,omitempty"`
	Text             *string    `json:"text,omitempty"`
	ProviderMetadata trace.JSON `json:"providerMetadata,omitempty"`

	ToolCallID             string      `json:"toolCallId,omitempty"`
	ToolName               string      `json:"toolName,omitempty"`
	Input                  trace.JSON  `json:"input,omitempty"`
	Output                 trace.JSON  `json:"output,omitempty"`
	ErrorText              string      `json:"errorText,omitempty"`
	ProviderExecuted       bool        `json:"providerExecuted,omitempty"`
	CallProviderMetadata   trace.JSON  `json:"callProviderMetadata,omitempty"`
	ResultProviderMetadata trace.JSON  `json:"resultProviderMetadata,omitempty"`
	Approval               *uiApproval `json:"approval,omitempty"`

	// streamID joins the chunks of a text.
	streamID string
	tool     string
}

type uiApproval struct {
	ID               string     `json:"id"`
	Approved         *bool      `json:"approved,omitempty"`
	Signature        string     `json:"signature,omitempty"`
	InputSchemaInput trace.JSON `json:"inputSchemaInput,omitempty"`
}

// A uiChunk is one event of a UI message stream.
type uiChunk struct {
	Type, ID, Delta, MessageID        string
	ToolCallID, ToolName, ErrorText   string
	ApprovalID, Signature             string
	Dynamic, ProviderExecuted         bool
	Input, Output, InputSchemaInput   trace.JSON
	ProviderMetadata, MessageMetadata trace.JSON
}

const awaitsApproval = "approval-requested"

// Say adds a turn of the user's.
func (h *AISDK) Say(text string) {
	message := h.add("user")
	message.Parts = append(message.Parts, &uiPart{Type: "text", Text: &text})
}

func (h *AISDK) add(role string) *uiMessage {
	message := &uiMessage{ID: fmt.Sprint("message-", len(h.messages)+1), Role: role, Parts: []*uiPart{}}
	h.messages = append(h.messages, message)
	return message
}

// Messages returns the conversation.
func (h *AISDK) Messages() trace.JSON {
	list, _ := json.Marshal(h.messages) // all JSON in it was decoded before
	return list
}

// Receive adds a response. One that follows an approval goes on with the message that asked for it.
func (h *AISDK) Receive(body []byte) ([]Approval, error) {
	message := h.messages[len(h.messages)-1]
	if message.Role != "assistant" {
		message = h.add("assistant")
	}
	stream := events(body)
	if stream == nil { // a text stream
		message.Parts = append(message.Parts, &uiPart{Type: "text", Text: new(replyIn(body))})
	}
	for _, data := range stream {
		var chunk uiChunk
		if err := json.Unmarshal(data, &chunk); err != nil {
			return nil, fmt.Errorf("an event is no chunk of a UI message stream: %w", err)
		}
		if chunk.Type == "error" {
			return nil, errors.New(chunk.ErrorText)
		}
		message.apply(chunk)
	}
	return message.approvals(), nil
}

// apply adds one chunk. It passes over sources, files and data, which are for the page alone.
func (m *uiMessage) apply(chunk uiChunk) {
	if chunk.MessageMetadata != nil {
		m.Metadata = chunk.MessageMetadata
	}
	switch kind, event, _ := strings.Cut(chunk.Type, "-"); {
	case chunk.Type == "start":
		m.ID = cmp.Or(chunk.MessageID, m.ID)
	case chunk.Type == "start-step":
		m.Parts = append(m.Parts, &uiPart{Type: "step-start"})
	case kind == "text", kind == "reasoning":
		m.applyText(kind, event, chunk)
	case kind == "tool":
		m.applyTool(event, chunk)
	}
}

// latest returns the last part that fits, or nil.
func (m *uiMessage) latest(fits func(*uiPart) bool) *uiPart {
	for _, part := range slices.Backward(m.Parts) {
		if fits(part) {
			return part
		}
	}
	return nil
}

func (m *uiMessage) applyText(kind, event string, chunk uiChunk) {
	part := m.latest(func(p *uiPart) bool { return p.Type == kind && p.streamID == chunk.ID })
	if part == nil || event == "start" {
		part = &uiPart{Type: kind, State: "done", Text: new(""), streamID: chunk.ID}
		m.Parts = append(m.Parts, part)
	}
	*part.Text += chunk.Delta
	if chunk.ProviderMetadata != nil {
		part.ProviderMetadata = chunk.ProviderMetadata
	}
}

func (m *uiMessage) applyTool(event string, chunk uiChunk) {
	part := m.latest(func(p *uiPart) bool { return p.ToolCallID == chunk.ToolCallID })
	isInput := strings.HasPrefix(event, "input-") && event != "input-delta"
	// A provider may give a later call the id of an earlier one.
	if isInput && (part == nil || strings.HasPrefix(part.State, "output-")) {
		part = newToolPart(chunk)
		m.Parts = append(m.Parts, part)
	}
	if part == nil {
		return
	}
	part.ProviderExecuted = part.ProviderExecuted || chunk.ProviderExecuted
	switch {
	case chunk.ProviderMetadata == nil:
	case isInput:
		part.CallProviderMetadata = chunk.ProviderMetadata
	default:
		part.ResultProviderMetadata = chunk.ProviderMetadata
	}
	switch event {
	case "input-available":
		part.State = event
		part.Input = chunk.Input
	case "input-error":
		part.State = "output-error"
		part.Input = chunk.Input
		part.ErrorText = chunk.ErrorText
	case "approval-request":
		part.State = awaitsApproval
		part.Approval = &uiApproval{
			ID: chunk.ApprovalID, Signature: chunk.Signature, InputSchemaInput: chunk.InputSchemaInput,
		}
	case "output-available", "output-error", "output-denied":
		part.State = event
		part.Output = chunk.Output
		part.ErrorText = chunk.ErrorText
	}
}

func newToolPart(chunk uiChunk) *uiPart {
	part := &uiPart{
		Type: "tool-" + chunk.ToolName, State: "input-streaming", ToolCallID: chunk.ToolCallID, tool: chunk.ToolName,
	}
	if chunk.Dynamic {
		part.Type = "dynamic-tool"
		part.ToolName = chunk.ToolName
	}
	return part
}

func (m *uiMessage) approvals() []Approval {
	var list []Approval
	for _, part := range m.Parts {
		if part.State != awaitsApproval {
			continue
		}
		answer := func(approved bool) {
			part.State = "approval-responded"
			part.Approval.Approved = &approved
		}
		list = append(list, Approval{Tool: part.tool, Args: part.Input, Answer: answer})
	}
	return list
}
