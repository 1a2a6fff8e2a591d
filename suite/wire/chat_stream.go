package wire

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

type chatStream struct {
	answer         tree
	choices        map[int64]*chatChoice
	calling, ended bool
}

type chatChoice struct {
	tree
	calls    []*chatCall
	finished bool
	// thought is the last of reasoning_details, and thoughtKey its type and index.
	thought    *tree
	thoughtKey string
}

type chatCall struct {
	*tree
	id, index, name string
	// depth and quoted follow the arguments, to tell when they are whole.
	depth                  int
	begun, quoted, escaped bool
}

// chatNames are the fields of a delta that servers repeat.
var chatNames = []string{"role", "id", "type", "name", "format", "channel", "index", "extra_content"}

func (s *chatStream) progress() (calling, ended bool) { return s.calling, s.ended }

func (s *chatStream) add(name string, v gjson.Result) {
	s.ended = s.ended || name == done
	for key, value := range v.ForEach {
		switch member := s.answer.at(key.Str); key.Str {
		case "obfuscation": // padding that hides a chunk's length
		case "choices":
			for _, choice := range value.Array() {
				s.addChoice(choice)
			}
		case "object":
			member.set(trace.String("chat.completion"))
		default:
			member.update(value)
		}
	}
}

func (s *chatStream) addChoice(v gjson.Result) {
	if s.choices == nil {
		s.choices = map[int64]*chatChoice{}
	}
	index := v.Get("index").Int()
	c := cmp.Or(s.choices[index], &chatChoice{})
	s.choices[index] = c
	for key, value := range v.ForEach {
		switch key.Str {
		case "delta":
			c.addDelta(value)
			s.calling = s.calling || c.calls != nil || value.Get("function_call").IsObject()
		case "message": // Perplexity repeats the text so far
		case "logprobs":
			c.at(key.Str).grow(value)
		default:
			c.at(key.Str).update(value)
		}
	}
	c.finished = c.finished || v.Get("finish_reason").Str != ""
}

func (c *chatChoice) addDelta(delta gjson.Result) {
	message := c.at("message")
	message.become('{')
	for key, value := range delta.ForEach {
		switch member := message.at(key.Str); {
		case key.Str == "tool_calls" && value.IsArray():
			member.become('[')
			for _, call := range value.ForEach {
				c.addCall(member, call)
			}
		case key.Str == "reasoning_details" && value.IsArray():
			member.become('[')
			for _, detail := range value.ForEach {
				c.addThought(member, detail)
			}
		case key.Str == "content":
			growContent(member, value)
		case slices.Contains(chatNames, key.Str):
			member.update(value)
		default:
			member.grow(value, chatNames...)
		}
	}
}

// growContent takes text, and the lists of blocks that Mistral mixes with it.
func growContent(content *tree, v gjson.Result) {
	if !v.IsArray() && (content.kind != '[' || v.Type != gjson.String) {
		content.grow(v)
		return
	}
	block := func(text string) gjson.Result { return gjson.Parse(`{"type":"text","text":` + text + `}`) }
	if content.kind == '"' && len(content.raw) > 0 {
		before := block(string(content.json()))
		content.push().put(before)
	}
	content.become('[')
	blocks := v.Array()
	if v.Type == gjson.String {
		if blocks = nil; v.Str != "" {
			blocks = append(blocks, block(v.Raw))
		}
	}
	for i, b := range blocks {
		if n := len(content.items); i == 0 && n > 0 && content.items[n-1].at("type").value().Raw == b.Get("type").Raw {
			content.items[n-1].grow(b, chatNames...)
		} else {
			content.push().put(b)
		}
	}
}

// addThought joins the pieces of OpenRouter's reasoning. Encrypted ones come whole.
func (c *chatChoice) addThought(details *tree, v gjson.Result) {
	key := v.Get("type").Str + v.Get("index").Raw
	if c.thought == nil || key != c.thoughtKey || v.Get("data").Exists() {
		c.thought, c.thoughtKey = details.push(), key
	}
	c.thought.grow(v, chatNames...)
}

func (c *chatChoice) addCall(calls *tree, v gjson.Result) {
	id, index, name := v.Get("id").String(), v.Get("index").Raw, cmp.Or(v.Get("function.name").Str, v.Get("custom.name").Str)
	args := v.Get("function.arguments")
	call := c.continued(id, index, name, args)
	if call == nil {
		call = &chatCall{tree: calls.push(), index: index}
		c.calls = append(c.calls, call)
	}
	call.grow(v, chatNames...)
	call.at("index").set(nil)
	if call.name != "" && name != "" && !strings.HasPrefix(name, call.name) && v.Get("function").Exists() {
		name = call.name + name // a name in pieces
		call.at("function").at("name").set(trace.String(name))
	}
	call.id, call.name = cmp.Or(id, call.id), cmp.Or(name, call.name)
	call.follow(args.String())
}

// continued returns the call that a delta adds to, or nil if it starts one.
// Servers leave the index out or always send 0, and repeat, blank or reuse ids.
func (c *chatChoice) continued(id, index, name string, args gjson.Result) *chatCall {
	var last *chatCall
	for _, call := range slices.Backward(c.calls) {
		if index != "" && call.index != index {
			continue
		}
		if last = cmp.Or(last, call); id != "" && call.id == id {
			last = call
			break
		}
	}
	switch {
	case last == nil:
	case name == "":
	case id != "" && last.id != "" && id != last.id:
		return nil
	case last.begun && last.depth == 0 && (name != last.name || strings.HasPrefix(strings.TrimSpace(args.String()), "{")):
		return nil
	}
	return last
}

func (c *chatCall) follow(args string) {
	for _, b := range []byte(args) {
		switch {
		case c.escaped:
			c.escaped = false
		case c.quoted:
			c.escaped, c.quoted = b == '\\', b != '"'
		case b == '"':
			c.quoted = true
		case b == '{':
			c.depth, c.begun = c.depth+1, true
		case b == '}':
			c.depth--
		}
	}
}

func (s *chatStream) whole() *tree {
	if len(s.choices) == 0 {
		return nil
	}
	choices := s.answer.at("choices")
	for _, index := range slices.Sorted(maps.Keys(s.choices)) {
		c := s.choices[index]
		if !c.finished && (!s.ended || slices.ContainsFunc(c.calls, func(call *chatCall) bool { return call.depth > 0 })) {
			return nil
		}
		if role := c.at("message").at("role"); role.value().Str == "" {
			role.set(trace.String("assistant"))
		}
		*choices.push() = c.tree
	}
	return &s.answer
}

func streamChat(v gjson.Result, t Transport) (string, []byte) {
	var events []event
	head := except(v, "choices", "usage", "object").text("object", "chat.completion.chunk")
	send := func(usage trace.JSON, choices ...trace.JSON) {
		events = append(events, event{data: slices.Clone(head).set("choices", list(choices)).set("usage", usage).json()})
	}
	// A client that did not ask for the usage may not expect a chunk without choices.
	usage, apart := trace.JSON(v.Get("usage").Raw), gjson.GetBytes(t.Fields, "stream_options.include_usage").Bool()
	choices := v.Get("choices").Array()
	for i, choice := range choices {
		with := func(delta object) object { return object{}.number("index", i).set("delta", delta.json()) }
		open := func(delta object) trace.JSON { return with(delta).set("finish_reason", null).json() }
		message := choice.Get("message")
		calls := message.Get("tool_calls").Array()
		delta := object{}.text("role", cmp.Or(message.Get("role").Str, "assistant")).merge(except(message, "role", "tool_calls").json())
		if len(calls) == 0 {
			delta = delta.copy("tool_calls", message)
		}
		send(nil, open(delta))
		for n, call := range calls {
			send(nil, open(object{}.set("tool_calls", list([]trace.JSON{object{}.number("index", n).merge(except(call, "index").json()).json()}))))
		}
		reason := choice.Get("finish_reason").Str
		if reason == "" { // an imported answer may lack one, and clients require it
			if reason = "stop"; len(calls) > 0 {
				reason = "tool_calls"
			}
		}
		last := with(nil).text("finish_reason", reason).merge(except(choice, "index", "message", "delta", "finish_reason").json()).json()
		if apart || i < len(choices)-1 {
			send(nil, last)
		} else {
			send(usage, last)
		}
	}
	if apart && len(usage) > 0 {
		send(usage)
	}
	return writeSSE(append(events, event{data: []byte(done)}))
}
