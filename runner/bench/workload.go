//go:build linux

package main

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The workload is an agent that speaks Chat Completions. All runs share a 6 KB
// system prompt and 14 tools of 8 KB. Each has its own question, calls and
// 2 KB results, and sends its whole history again with every request.
const (
	requestsPerRun = 10
	toolCount      = 14
	model          = "gpt-4o"
	chatPath       = "/v1/chat/completions"
)

var (
	instructions = prose(rand.New(rand.NewPCG(1, 1)), 6000)
	tools        = makeTools(rand.New(rand.NewPCG(2, 2)))
)

var vocabulary = strings.Fields(`the a of to and flight booking customer refund policy seat cabin airport
	must never always before after confirm change cancel reservation baggage member payment travel date price
	check list when only each`)

func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		if random.IntN(14) == 0 {
			text.WriteString(".\n")
		} else {
			text.WriteByte(' ')
		}
	}
	return strings.TrimSpace(text.String())
}

func makeTools(random *rand.Rand) string {
	var all []string
	for i := range toolCount {
		const format = `{"type":"function","function":{"name":"tool_%d","description":%s,` +
			`"parameters":{"type":"object","properties":{"id":{"type":"string","description":%s},` +
			`"limit":{"type":"integer","description":%s}},"required":["id"]}}}`
		all = append(all, fmt.Sprintf(format,
			i, trace.String(prose(random, 210)), trace.String(prose(random, 70)), trace.String(prose(random, 70))))
	}
	return "[" + strings.Join(all, ",") + "]"
}

// A run is one conversation.
type run struct {
	question string
	turns    []turn
}

// A turn is one answer of the model's. It calls a tool, or else it is the last and has a reply.
type turn struct {
	id, tool, args, reply string
	// answer is the body of the response. said and result are the messages that the history gains.
	answer, said, result []byte
}

// newRun returns the same run for the same arguments.
func newRun(n, requests int) *run {
	random := rand.New(rand.NewPCG(3, uint64(n)))
	r := &run{question: fmt.Sprintf("Ticket %06d: %s", n, prose(random, 120))}
	for i := range requests - 1 {
		id := fmt.Sprintf("call_%016x", random.Uint64())
		args := fmt.Sprintf(`{"id":"R%06d","limit":%d}`, random.IntN(1e6), 1+random.IntN(20))
		r.turns = append(r.turns, callTurn(id, fmt.Sprint("tool_", (n+i)%toolCount), args, records(random)))
	}
	last := turn{id: fmt.Sprintf("reply_%016x", random.Uint64()), reply: prose(random, 200)}
	last.said = fmt.Appendf(nil, `{"role":"assistant","content":%s}`, trace.String(last.reply))
	last.answer = completion(last, "stop")
	r.turns = append(r.turns, last)
	return r
}

// records is a tool's result: JSON, which travels as a string full of escapes.
func records(random *rand.Rand) string {
	text := []byte("[")
	for len(text) < 1800 {
		text = fmt.Appendf(text, `{"id":"R%06d","price":%d,"note":%s},`,
			random.IntN(1e6), random.IntN(900), trace.String(prose(random, 100)))
	}
	return string(text[:len(text)-1]) + "]"
}

func callTurn(id, tool, args, result string) turn {
	t := turn{id: id, tool: tool, args: args}
	const said = `{"role":"assistant","content":null,` +
		`"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`
	t.said = fmt.Appendf(nil, said, id, tool, trace.String(args))
	t.result = fmt.Appendf(nil, `{"role":"tool","tool_call_id":%q,"content":%s}`, id, trace.String(result))
	t.answer = completion(t, "tool_calls")
	return t
}

func completion(t turn, reason string) []byte {
	const format = `{"id":"chatcmpl-%s","object":"chat.completion","created":1735689600,` +
		`"model":"gpt-4o-2024-08-06","choices":[{"index":0,"message":%s,"finish_reason":%q}],` +
		`"usage":{"prompt_tokens":6000,"completion_tokens":30,"total_tokens":6030}}`
	return fmt.Appendf(nil, format, t.id[len(t.id)-16:], t.said, reason)
}

// opening is how every request starts, up to the user's question.
var opening = fmt.Appendf(nil, `{"model":%q,"messages":[{"role":"system","content":%s},{"role":"user","content":`,
	model, trace.String(instructions))

// requests yields the body of each request with its turn, and at last, with a
// nil turn, the whole conversation. It reuses buffer, which may be nil.
func (r *run) requests(buffer []byte) iter.Seq2[[]byte, *turn] {
	return func(yield func([]byte, *turn) bool) {
		body := append(append(append(buffer[:0], opening...), trace.String(r.question)...), '}')
		for i := 0; i <= len(r.turns); i++ {
			history := len(body)
			body = append(append(append(body, `],"tools":`...), tools...), `,"temperature":0}`...)
			if i == len(r.turns) {
				yield(body, nil)
				return
			}
			t := &r.turns[i]
			if !yield(body, t) {
				return
			}
			body = append(append(body[:history], ','), t.said...)
			if t.result != nil {
				body = append(append(body, ','), t.result...)
			}
		}
	}
}

// whole returns the run's unique content: a request that holds every message once.
func (r *run) whole() (body []byte) {
	for body = range r.requests(nil) {
	}
	return body
}

// record returns the run's trace file, made as a recording is.
func (r *run) record(streamed bool) ([]byte, error) {
	p := wire.Route("POST", chatPath)
	log := wire.Log{Trace: &trace.Trace{Source: "record", Input: []string{r.question}, Traffic: trace.TrafficSealed}}
	for body, t := range r.requests(nil) {
		if t == nil {
			break
		}
		if streamed {
			body = append(bytes.Clone(body[:len(body)-1]), `,"stream":true,"stream_options":{"include_usage":true}}`...)
		}
		request, transport, err := p.ParseRequest(chatPath, body)
		if err != nil {
			return nil, err
		}
		x, err := log.Open(p, request, transport)
		if err != nil {
			return nil, err
		}
		answer, err := p.Assemble(p.Serve(t.answer, transport))
		if err != nil {
			return nil, err
		}
		if _, _, err := log.Close(x, trace.Model{Answer: answer}); err != nil {
			return nil, err
		}
	}
	return trace.Encode(log.Finish(), nil)
}
