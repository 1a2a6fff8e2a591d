package chat

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// OpenAI is a history of messages with a role and a content. Its zero value is an empty one.
type OpenAI struct {
	messages []trace.JSON
}

// Say adds a turn of the user's.
func (h *OpenAI) Say(text string) { h.add("user", text) }

func (h *OpenAI) add(role, content string) {
	message, _ := json.Marshal(map[string]string{"role": role, "content": content}) // strings cannot fail
	h.messages = append(h.messages, message)
}

// Messages returns the conversation.
func (h *OpenAI) Messages() trace.JSON {
	list, _ := json.Marshal(h.messages) // each message is valid JSON
	return list
}

// Receive adds the reply. A route that answers with a list of messages gets them back as they are, so that it
// sees its own tool calls again.
func (h *OpenAI) Receive(body []byte) ([]Approval, error) {
	returned := messagesIn(body)
	if returned == nil {
		h.add("assistant", replyIn(body))
		return nil, nil
	}
	for _, message := range returned {
		if message.Get("role").Str == "user" { // the list is the whole conversation, and not only what is new
			h.messages = nil
		}
	}
	for _, message := range returned {
		h.messages = append(h.messages, trace.JSON(message.Raw))
	}
	return nil, nil
}

// messagesIn returns the messages of a response that is a list of them, or has one under "messages".
func messagesIn(body []byte) []gjson.Result {
	if trace.Valid(body) != nil {
		return nil
	}
	list := gjson.ParseBytes(body)
	if list.IsObject() {
		list = list.Get("messages")
	}
	if !list.IsArray() || !list.Get("0.role").Exists() {
		return nil
	}
	return list.Array()
}
