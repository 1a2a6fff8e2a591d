package mockmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Parse reads a model from a script: one rule a line, "CONDITIONS -> ACTIONS". The first rule whose conditions all
// hold gives the reply. A request that no rule fits is refused with a 400.
//
//	# a comment
//	start                                   -> call search {"to":"BOS"} call weather {}
//	after search instructions "the cheapest" -> call book {"flight":"B6 416"}
//	after book not result Error             -> say "Booked: {result}"
//	-> say "I cannot help with that."
//
// A value is one word, a JSON string, or a JSON object. "not" turns the next condition round. Conditions:
//
//	instructions X, user X, result X   the instructions, the last user text or the last tool results contain X
//	history X, body X, model X, key X  any message, the raw request, the model asked for or the credential contains X
//	after TOOL, offers TOOL            one of the last results is this tool's; the request offers this tool
//	start                              the conversation ends with the user's text
//	hit N, every N                     this is the server's Nth request; each Nth to get this far in this rule
//
// Actions:
//
//	say X          reply; {user} and {result} stand for those texts
//	call TOOL ARGS call a tool; repeat it for a parallel turn
//	think X        add signed reasoning
//	model ID       name the revision that served
//	status N       fail, with the text of say as the message
//	header NAME X  add a response header
//	cut, stall     drop the connection halfway; never answer
func Parse(script string) (Model, error) {
	var rules []rule
	for i, line := range strings.Split(script, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		r, err := parseRule(&words{rest: line})
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		rules = append(rules, r)
	}
	return func(req *Request) Reply {
		for _, r := range rules {
			if !slices.ContainsFunc(r.when, func(holds condition) bool { return !holds(req) }) {
				reply := r.reply
				reply.Text = strings.NewReplacer("{user}", req.User(), "{result}", req.Result()).Replace(reply.Text)
				return reply
			}
		}
		return Reply{
			Status: http.StatusBadRequest,
			Text:   fmt.Sprintf("no rule of the script fits user %q, result %q", req.User(), req.Result()),
		}
	}, nil
}

type rule struct {
	when  []condition
	reply Reply
}

type condition func(*Request) bool

// texts are the parts of a request in which a condition can look.
var texts = map[string]func(*Request) string{
	"body":         func(r *Request) string { return string(r.Body) },
	"instructions": func(r *Request) string { return r.Instructions },
	"key":          func(r *Request) string { return r.Key },
	"model":        func(r *Request) string { return r.Model },
	"result":       (*Request).Result,
	"user":         (*Request).User,
}

func parseRule(w *words) (rule, error) {
	var r rule
	for word := w.next(); word != "->" && w.err == nil; word = w.next() {
		r.when = append(r.when, parseCondition(word, w))
	}
	for more := true; more && w.err == nil; more = w.rest != "" {
		parseAction(w.next(), w, &r.reply)
	}
	return r, w.err
}

func parseCondition(word string, w *words) condition {
	if text, ok := texts[word]; ok {
		want := w.next()
		return func(r *Request) bool { return strings.Contains(text(r), want) }
	}
	switch word {
	case "not":
		holds := parseCondition(w.next(), w)
		return func(r *Request) bool { return !holds(r) }
	case "history":
		want := w.next()
		return func(r *Request) bool {
			return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, want) })
		}
	case "after":
		tool := w.next()
		return func(r *Request) bool {
			return slices.ContainsFunc(r.Results(), func(m Message) bool { return m.Call.Name == tool })
		}
	case "offers":
		tool := w.next()
		return func(r *Request) bool { return slices.Contains(r.Tools, tool) }
	case "start":
		return func(r *Request) bool { return len(r.Results()) == 0 }
	case "hit":
		n := w.number()
		return func(r *Request) bool { return r.Hit == n }
	case "every":
		n := int64(w.number())
		var seen atomic.Int64
		return func(*Request) bool { return seen.Add(1)%n == 0 }
	}
	w.fail(fmt.Errorf("unknown condition %q; use %s, history, after, offers, start, hit, every or not, and then ->",
		word, strings.Join(slices.Sorted(maps.Keys(texts)), ", ")))
	return nil
}

func parseAction(word string, w *words, reply *Reply) {
	switch word {
	case "say":
		reply.Text = w.next()
	case "call":
		reply.Calls = append(reply.Calls, Call{Name: w.next(), Args: w.next()})
	case "think":
		reply.Thinking = w.next()
	case "model":
		reply.Model = w.next()
	case "status":
		reply.Status = w.number()
	case "header":
		if reply.Header == nil {
			reply.Header = http.Header{}
		}
		reply.Header.Add(w.next(), w.next())
	case "cut":
		reply.Cut = true
	case "stall":
		reply.Stall = true
	default:
		w.fail(fmt.Errorf("unknown action %q; use say, call, think, model, status, header, cut or stall", word))
	}
}

// words reads the values of one line, and keeps the first error.
type words struct {
	rest string
	err  error
}

func (w *words) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *words) next() string {
	if w.rest == "" {
		w.fail(errors.New(`the rule ends early; write "CONDITIONS -> ACTIONS"`))
		return ""
	}
	word := strings.Fields(w.rest)[0]
	if word[0] == '"' || word[0] == '{' {
		var raw json.RawMessage
		if err := json.NewDecoder(strings.NewReader(w.rest)).Decode(&raw); err != nil {
			w.fail(fmt.Errorf("%s: %w", w.rest, err))
			return ""
		}
		word = string(raw)
	}
	w.rest = strings.TrimSpace(w.rest[len(word):])
	if word[0] == '"' {
		_ = json.Unmarshal([]byte(word), &word) // decoded once above
	}
	return word
}

func (w *words) number() int {
	word := w.next()
	n, err := strconv.Atoi(word)
	if err != nil || n < 1 {
		w.fail(fmt.Errorf("%q is not a positive number", word))
	}
	return n
}
