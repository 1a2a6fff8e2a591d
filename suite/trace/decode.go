package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Decode reads the file form of a trace; name is for its errors. It returns
// the whole trace or an error, never a part.
func Decode(name string, data []byte) (*Trace, error) {
	d := decoder{lines: map[string]gjson.Result{}, parts: map[string]JSON{}, extended: map[int]bool{}}
	for n := 1; len(data) > 0; {
		var line []byte
		line, data = nextLine(data)
		if event := bytes.TrimSpace(line); len(event) > 0 {
			if err := d.line(event); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, n, err)
			}
		}
		n += bytes.Count(line, []byte("\n"))
	}
	switch {
	case d.trace == nil:
		return nil, fmt.Errorf("%s: the file is empty; restore it or record it again", name)
	case !d.ended:
		return nil, fmt.Errorf("%s: the trace is cut short after step %d: it has no end line; restore it or record it again", name, len(d.trace.Steps))
	}
	return d.trace, nil
}

// nextLine splits off one event: a line, or the several lines over which an
// editor has spread one object.
func nextLine(data []byte) (line, rest []byte) {
	end := bytes.IndexAny(data, "\r\n") + 1
	if end == 0 {
		return data, nil
	}
	if string(bytes.TrimSpace(data[:end])) == "{" {
		var value JSON
		if events := json.NewDecoder(bytes.NewReader(data)); events.Decode(&value) == nil {
			end = int(events.InputOffset())
		}
	}
	return data[:end], data[end:]
}

type decoder struct {
	trace    *Trace
	ended    bool
	size     int
	lines    map[string]gjson.Result // by id, as written
	parts    map[string]JSON
	extended map[int]bool // steps whose message list a later step has appended to
}

func (d *decoder) line(line []byte) error {
	if err := Valid(line); err != nil {
		return d.unreadable(line, err)
	}
	v := gjson.ParseBytes(line)
	kind := v.Get("type").Str
	switch {
	case d.trace == nil && kind != "trace":
		return errNotTrace
	case d.ended || d.trace != nil && kind == "trace":
		return errors.New("a file holds one trace, and this line is past its end; put each trace in a file of its own")
	}
	id := kind
	switch kind {
	case "model", "call", "http", "rpc":
		id = v.Get("step").Raw
	case "message", "instructions", "tools":
		id = v.Get("id").Str
	}
	d.lines[id] = v
	if strings.Contains(v.Raw, sameKey) {
		var err error
		if line, err = d.expand(nil, v, 0); err != nil {
			return err
		}
	}
	d.size += len(line)
	err := d.event(kind, line)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := bad.Field[strings.LastIndex(bad.Field, ".")+1:]
		return fmt.Errorf("%q cannot be a JSON %s", field, bad.Value)
	}
	return err
}

var errNotTrace = errors.New(`not a Retake trace; "retake import" reads other formats`)

func (d *decoder) unreadable(line []byte, err error) error {
	switch {
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		return errors.New("the file holds a merge conflict; take one side whole")
	case bytes.HasPrefix(line, []byte("version https://git-lfs")):
		return errors.New(`the file is a Git LFS pointer; run "git lfs pull"`)
	case d.trace == nil && !bytes.HasPrefix(line, []byte(`{"type":"trace"`)):
		return errNotTrace
	}
	return fmt.Errorf("%w: the trace is torn or damaged; restore it or record it again", err)
}

func (d *decoder) event(kind string, line []byte) error {
	switch kind {
	case "trace":
		return d.header(line)
	case "end":
		d.ended = true
		return json.Unmarshal(line, &d.trace.End)
	case "message", "instructions", "tools":
		var part partLine
		err := json.Unmarshal(line, &part)
		d.parts[part.ID] = part.Value
		return err
	case "model":
		return d.model(line)
	case "call":
		l := callLine{Call: &Call{}}
		if err := json.Unmarshal(line, &l); err != nil {
			return err
		}
		if l.Tool == "" || l.Args == nil || l.Result != nil && l.Result.Content == nil {
			return errors.New(`a call needs "tool" and "args", and its result needs "content"`)
		}
		return d.add(l.stepLine, Step{Call: l.Call})
	case "http":
		l := httpLine{HTTP: &HTTP{}}
		if err := json.Unmarshal(line, &l); err != nil {
			return err
		}
		return d.add(l.stepLine, Step{HTTP: l.HTTP})
	case "rpc":
		l := rpcLine{RPC: &RPC{}}
		if err := json.Unmarshal(line, &l); err != nil {
			return err
		}
		return d.add(l.stepLine, Step{RPC: l.RPC})
	}
	return fmt.Errorf("unknown event type %q; format %d has trace, instructions, tools, message, model, call, http, rpc and end", kind, version)
}

func (d *decoder) header(line []byte) error {
	switch v := gjson.GetBytes(line, "version"); {
	case v.Type != gjson.Number || v.Num < 1:
		return errNotTrace
	case v.Num > version:
		return fmt.Errorf("the trace has format version %s, and this Retake reads up to %d; upgrade Retake", v.Raw, version)
	}
	d.trace = &Trace{}
	return json.Unmarshal(line, d.trace)
}

func (d *decoder) model(line []byte) error {
	var l modelLine
	if err := json.Unmarshal(line, &l); err != nil {
		return err
	}
	if l.Protocol == "" || l.Answer == nil {
		return errors.New(`a model step needs "protocol" and "answer"`)
	}
	var missing error
	part := func(id string) JSON {
		value := d.parts[id]
		if value == nil {
			missing = fmt.Errorf("it refers to %q, which no earlier line holds", id)
		}
		return value
	}
	request := Request{Model: l.Model, Params: l.Params}
	if l.Instructions != "" {
		request.Instructions = part(l.Instructions)
	}
	if l.Tools != "" {
		request.Tools = part(l.Tools)
	}
	if l.Extends != 0 {
		before := d.trace.Step(l.Extends)
		if before == nil || before.Model == nil || l.Keep < 0 || l.Keep > len(before.Model.Request.Messages) {
			return fmt.Errorf("it keeps %d messages of step %d, which does not have them", l.Keep, l.Extends)
		}
		// The first step to extend a whole list shares its array, which keeps
		// memory linear in the length of the run.
		request.Messages = before.Model.Request.Messages[:l.Keep]
		if d.extended[l.Extends] || l.Keep < len(before.Model.Request.Messages) || len(l.Messages) == 0 {
			request.Messages = slices.Clip(request.Messages)
			d.size += 24 * l.Keep
		} else {
			d.extended[l.Extends] = true
		}
	}
	for _, id := range l.Messages {
		request.Messages = append(request.Messages, part(id))
	}
	if missing != nil {
		return missing
	}
	if d.size > maxTrace {
		return fmt.Errorf("the trace expands to more than the limit of %d MiB", maxTrace>>20)
	}
	return d.add(l.stepLine, Step{Model: &Model{
		Protocol: l.Protocol, Host: l.Host, Request: request, Answer: l.Answer, Status: l.Status,
		Served: l.Served, Text: l.Text, Usage: l.Usage, From: l.From,
	}})
}

func (d *decoder) add(l stepLine, s Step) error {
	if next := len(d.trace.Steps) + 1; l.Step != next {
		return fmt.Errorf("step %d stands where step %d belongs: a line is missing or repeated; restore the trace or record it again", l.Step, next)
	}
	if l.Parent < 0 || l.Parent >= l.Step {
		return fmt.Errorf("the parent of step %d must be an earlier step, not %d", l.Step, l.Parent)
	}
	s.Turn, s.Thread, s.Parent, s.Millis, s.Wrapped = l.Turn, l.Thread, l.Parent, l.Millis, l.Wrapped
	d.trace.Add(s)
	return nil
}
