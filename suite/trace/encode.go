package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Encode returns the file form of t, redacted by r.
func Encode(t *Trace, r *Redactor) ([]byte, error) {
	t = r.Trace(t)
	e := encoder{
		parts:  map[string]string{},
		counts: map[string]int{},
		latest: map[int]*Step{},
		seen:   map[string]string{},
	}
	e.line("trace", headerLine{"trace", version, t})
	for i, s := range t.Steps {
		if err := checkStep(t, i+1, s); err != nil {
			return nil, err
		}
		e.step(s)
	}
	e.line("end", endLine{"end", len(t.Steps), t.End, t.Workspace})
	switch {
	case e.err != nil:
		return nil, e.err
	case e.size > maxTrace:
		return nil, fmt.Errorf("the run is larger than the limit of %d MiB for a trace", maxTrace>>20)
	}
	return e.out, nil
}

type encoder struct {
	out    []byte
	err    error
	size   int
	parts  map[string]string // a part's JSON to its id
	counts map[string]int    // parts written, by type
	latest map[int]*Step     // each thread's last model step
	seen   map[string]string // a long value to its address
}

func (e *encoder) step(s *Step) {
	head := func(kind string) stepLine {
		return stepLine{kind, s.N, s.Turn, s.Thread, s.Parent, s.Millis, s.Wrapped, s.OwnTurn, s.After}
	}
	id := strconv.Itoa(s.N)
	switch {
	case s.Model != nil:
		e.line(id, e.model(head("model"), s))
	case s.Call != nil:
		call := *s.Call
		if len(call.Args) == 0 {
			call.Args = JSON("{}")
		}
		e.line(id, callLine{head("call"), &call})
	case s.HTTP != nil:
		e.line(id, httpLine{head("http"), s.HTTP})
	case s.RPC != nil:
		e.line(id, rpcLine{head("rpc"), s.RPC})
	default:
		e.err = fmt.Errorf("step %d cannot be stored: it is empty", s.N)
	}
}

func (e *encoder) model(head stepLine, s *Step) modelLine {
	m := s.Model
	line := modelLine{
		stepLine: head, Protocol: m.Protocol, Host: m.Host, Provider: m.Provider, Path: m.Path,
		Model: m.Request.Model, Served: m.Served, Params: m.Request.Params,
		Status: m.Status, From: m.From, Usage: m.Usage, Answer: m.Answer, Text: m.Text,
	}
	line.Instructions = e.part("instructions", m.Request.Instructions)
	line.Tools = e.part("tools", m.Request.Tools)
	if before := e.latest[s.Thread]; before != nil {
		had := before.Model.Request.Messages
		has := m.Request.Messages
		line.Keep = CommonPrefix(had, has)
		// A client may spell a message anew when it sends it again.
		same := func(i int) bool { return e.part("message", had[i]) == e.part("message", has[i]) }
		for line.Keep < min(len(had), len(has)) && same(line.Keep) {
			line.Keep++
		}
		if line.Keep > 0 {
			line.Extends = before.N
		}
	}
	for _, message := range m.Request.Messages[line.Keep:] {
		if len(message) == 0 {
			e.err = fmt.Errorf("step %d cannot be stored: one of its messages is empty", s.N)
		}
		line.Messages = append(line.Messages, e.part("message", message))
	}
	e.latest[s.Thread] = s
	return line
}

// CommonPrefix counts the leading values that a and b share, byte for byte.
func CommonPrefix(a, b []JSON) int {
	most := min(len(a), len(b))
	if most > 0 && &a[0] == &b[0] {
		return most
	}
	for n := range most {
		if !bytes.Equal(a[n], b[n]) {
			return n
		}
	}
	return most
}

// part writes a value on a line of its own, once, and returns its id.
func (e *encoder) part(kind string, value JSON) string {
	if len(value) == 0 {
		return ""
	}
	id, ok := e.parts[string(value)]
	if ok {
		return id
	}
	plain := value
	if Valid(value) == nil { // an invalid value is reported when its line is written
		plain = rawjson.AppendPlain(make([]byte, 0, len(value)), value)
	}
	id, ok = e.parts[string(plain)]
	if !ok {
		e.counts[kind]++
		id = kind[:1] + strconv.Itoa(e.counts[kind])
		e.parts[string(plain)] = id
		e.line(id, partLine{kind, id, plain})
	}
	e.parts[string(value)] = id
	return id
}

func (e *encoder) line(id string, line any) {
	data, err := json.Marshal(line)
	if err == nil {
		err = rawjson.ValidLine(data)
	}
	if err != nil {
		e.err = fmt.Errorf("the line with the id %s cannot be stored: %w", id, err)
		return
	}
	plain := rawjson.AppendPlain(make([]byte, 0, len(data)), data)
	e.size += len(plain)
	e.out = append(e.appendShared(e.out, plain, id, true), '\n')
}
