package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

func (d *decoder) event(kind string, line []byte) error {
	switch kind {
	case "trace":
		return d.header(line)
	case "end":
		return d.end(line)
	case "message", "instructions", "tools":
		return d.part(kind, line)
	case "model":
		return d.model(line)
	case "call":
		return d.call(line)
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
	const known = "trace, instructions, tools, message, model, call, http, rpc and end"
	return fmt.Errorf("unknown event type %q; format %d has %s", kind, version, known)
}

func (d *decoder) call(line []byte) error {
	l, err := rawjson.Unmarshal(line, func() callLine { return callLine{Call: &Call{}} })
	if err != nil {
		return err
	}
	// A model can call a tool by an empty name, so only an absent one is a fault.
	lacksTool := l.Tool == "" && gjson.GetBytes(line, "tool").Type != gjson.String
	lacksContent := l.Result != nil && l.Result.Content == nil
	if lacksTool || l.Args == nil || lacksContent {
		return errors.New(`a call needs "tool" and "args", and its result needs "content"`)
	}
	return d.add(l.stepLine, Step{Call: l.Call})
}

func (d *decoder) header(line []byte) error {
	switch v := gjson.GetBytes(line, "version"); {
	case v.Type != gjson.Number || v.Num < 1:
		return ErrNotTrace
	case v.Num > version:
		return fmt.Errorf("the trace has format version %s, and this Retake reads up to %d; upgrade Retake",
			v.Raw, version)
	}
	when := gjson.GetBytes(line, "time")
	if when.Type != gjson.Null && new(time.Time).UnmarshalJSON([]byte(when.Raw)) != nil {
		return fmt.Errorf(`"time" is %s; write it like "2027-03-02T08:00:00Z"`, when.Raw)
	}
	d.trace = &Trace{}
	return json.Unmarshal(line, d.trace)
}

func (d *decoder) end(line []byte) error {
	var l endLine
	if err := json.Unmarshal(line, &l); err != nil {
		return err
	}
	if l.Steps != 0 && l.Steps != len(d.trace.Steps) {
		return fmt.Errorf("the end line counts %d steps, and the file has %d; %s", l.Steps, len(d.trace.Steps), restore)
	}
	if err := l.Workspace.check(); err != nil {
		return fmt.Errorf("%w; %s", err, restore)
	}
	d.trace.End = l.End
	d.trace.Workspace = l.Workspace
	d.ended = true
	return nil
}

func (d *decoder) part(kind string, line []byte) error {
	l, err := rawjson.Unmarshal(line, func() (l partLine) { return l })
	switch {
	case err != nil:
		return err
	case l.ID == "" || l.Value == nil:
		return fmt.Errorf(`a line of type %s needs "id" and "value"`, kind)
	case d.parts[l.ID] != nil:
		return fmt.Errorf("an earlier line has the id %q too; %s", l.ID, restore)
	}
	d.parts[l.ID] = l.Value
	return nil
}

func (d *decoder) model(line []byte) error {
	l, err := rawjson.Unmarshal(line, func() (l modelLine) { return l })
	if err != nil {
		return err
	}
	if l.Protocol == "" || l.Answer == nil {
		return errors.New(`a model step needs "protocol" and "answer"`)
	}
	var missing error
	part := func(id string) JSON {
		value := d.parts[id]
		if value == nil {
			missing = dangling(id)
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
	if l.Extends != 0 || l.Keep != 0 {
		before := d.trace.Step(l.Extends)
		if before == nil || before.Model == nil || l.Keep < 0 || l.Keep > len(before.Model.Request.Messages) {
			return fmt.Errorf("it keeps %d messages of step %d, which does not have them; %s",
				l.Keep, l.Extends, restore)
		}
		// The first step to extend a whole list shares its array, which keeps
		// memory linear in the length of the run.
		request.Messages = before.Model.Request.Messages[:l.Keep]
		if d.extended[l.Extends] || l.Keep < len(before.Model.Request.Messages) || len(l.Messages) == 0 {
			request.Messages = slices.Clip(request.Messages)
			d.room -= 24 * l.Keep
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
	return d.add(l.stepLine, Step{Model: &Model{
		Protocol: l.Protocol, Host: l.Host, Provider: l.Provider, Path: l.Path,
		Request: request, Answer: l.Answer, Status: l.Status,
		Served: l.Served, Text: l.Text, Usage: l.Usage, From: l.From,
	}})
}

func (d *decoder) add(l stepLine, s Step) error {
	s.N = l.Step
	s.Turn = l.Turn
	s.Thread = l.Thread
	s.Parent = l.Parent
	s.Millis = l.Millis
	s.Wrapped = l.Wrapped
	s.OwnTurn = l.OwnTurn
	s.After = l.After
	if err := checkStep(d.trace, len(d.trace.Steps)+1, &s); err != nil {
		return fmt.Errorf("%w; %s", err, restore)
	}
	d.trace.Add(s)
	return nil
}

func dangling(id string) error {
	return fmt.Errorf("it refers to %q, which no earlier line holds; %s", id, restore)
}
