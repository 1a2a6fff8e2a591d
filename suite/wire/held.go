package wire

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// resolve writes out the items to which a Responses request only refers. A
// reference to an item from outside the run stays, and is compared by its id.
func (l *Log) resolve(p *Protocol, messages []trace.JSON) []trace.JSON {
	refers := func(raw trace.JSON) bool {
		return bytes.Contains(raw, []byte("item_reference")) && gjson.GetBytes(raw, "type").Str == "item_reference"
	}
	if p != &responses || !slices.ContainsFunc(messages, refers) {
		return messages
	}
	known := map[string]trace.JSON{}
	for _, id := range slices.Sorted(maps.Keys(l.held)) {
		maps.Copy(known, l.held[id].answer.items)
	}
	whole := make([]trace.JSON, 0, len(messages))
	for _, raw := range messages {
		v := gjson.ParseBytes(raw)
		id := v.Get("id").Str
		switch item, ok := known[id]; {
		case !ok || id == "":
			whole = append(whole, raw)
		case !refers(raw):
			whole = append(whole, unlinked(v))
		case item != nil:
			whole = append(whole, item)
		}
	}
	return whole
}

// Observe takes a successful request to a provider that is no model request,
// and the response. Where it puts items into a conversation that the provider
// holds, later requests that name the conversation start with them.
func (l *Log) Observe(method, path string, body, response []byte) {
	path = strings.TrimSuffix(withoutQuery(path), "/")
	_, id, rest := modelIn(path, "/conversations/", "/")
	if strings.HasSuffix(path, "/conversations") {
		id = gjson.GetBytes(response, "id").Str
		rest = "/items"
	}
	if method != http.MethodPost || id == "" || rest != "/items" || trace.Valid(body) != nil {
		return
	}
	var r trace.Request
	if before := l.held[id]; before != nil {
		r.Messages = slices.Concat(before.conversation.Request.Messages, before.answer.Echo)
	}
	for _, item := range gjson.GetBytes(body, "items").Array() {
		r.Messages = append(r.Messages, trace.JSON(item.Raw))
	}
	if l.held == nil {
		l.held = map[string]*entry{}
	}
	l.held[id] = &entry{conversation: responses.Read(r, nil)}
}
