package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Decode reads the file form of a trace; name is for its errors. It returns
// the whole trace or an error, never a part. The trace keeps data, which must
// not change afterwards.
func Decode(name string, data []byte) (*Trace, error) {
	return decode(name, data, maxTrace)
}

const restore = "restore the trace or record it again"

func decode(name string, data []byte, limit int) (*Trace, error) {
	data = plainText(data)
	lines := min(bytes.Count(data, []byte("\n")), 1024)
	d := decoder{
		room: limit, values: make(map[string]JSON, lines), opened: map[string]bool{}, expanded: map[string][]byte{},
		parts: make(map[string]JSON, lines/2), extended: map[int]bool{},
	}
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
		return nil, fmt.Errorf("%s: the file is empty; %s", name, restore)
	case !d.ended:
		return nil, fmt.Errorf("%s: the trace is cut short after step %d: it has no end line; %s", name, len(d.trace.Steps), restore)
	}
	return d.trace, nil
}

// plainText undoes what an editor does to a file: its encoding and its line ends.
func plainText(data []byte) []byte {
	if len(data) < 2 || data[0] != '{' || data[1] == 0 {
		data, _ = io.ReadAll(TextReader(bytes.NewReader(data))) // neither reader fails
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return data
}

// nextLine splits off one event: a line, or the several lines over which an
// editor has spread one object.
func nextLine(data []byte) (line, rest []byte) {
	end := bytes.IndexByte(data, '\n') + 1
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
	trace *Trace
	ended bool
	room  int // bytes that the trace may still expand by
	// values holds each line by its id, as written, and by their addresses the
	// members of every large value that a reference has led through.
	values   map[string]JSON
	opened   map[string]bool   // addresses whose members are in values
	expanded map[string][]byte // values that held references, filled in
	parts    map[string]JSON
	extended map[int]bool // steps whose message list a later step has appended to
}

func (d *decoder) line(line []byte) error {
	err := d.read(line)
	if err != nil {
		if broken := rawjson.ValidLine(line); broken != nil {
			return d.unreadable(line, broken)
		}
	}
	return err
}

// read fails on a line that is not valid JSON, though maybe for another reason.
func (d *decoder) read(line []byte) error {
	v := gjson.Parse(rawjson.View(line))
	kind := v.Get("type").Str
	ours, refers := bytes.HasPrefix(line, []byte(`{"type":"`)), holdsSame(line)
	// The long lines go straight to unmarshal, which checks as it reads.
	if !ours || refers || kind != "call" && kind != "model" && !isPart(kind) {
		if err := rawjson.ValidLine(line); err != nil {
			return err
		}
	}
	switch {
	case d.trace == nil && kind != "trace":
		return ErrNotTrace
	case d.ended || d.trace != nil && kind == "trace":
		return errors.New("a file holds one trace, and this line is past its end; put each trace in a file of its own")
	case !utf8.Valid(line):
		return errors.New("the text is not UTF-8; save the file as UTF-8, or " + restore)
	case !ours:
		// Another program wrote this line again; its spacing is no part of any value.
		line = rawjson.AppendPlain(nil, line)
		v, refers = gjson.Parse(rawjson.View(line)), holdsSame(line)
	}
	id := kind
	switch {
	case kind == "model", kind == "call", kind == "http", kind == "rpc":
		id = v.Get("step").Raw
	case isPart(kind):
		id = v.Get("id").Str
	}
	d.values[id] = line
	if refers {
		var err error
		if line, err = d.expand(make([]byte, 0, 2*len(line)), line, 0); err != nil {
			return err
		}
		if rawjson.TooDeep(line, rawjson.LineDepth) {
			return rawjson.ErrTooDeep
		}
	}
	d.room -= len(line)
	err := d.event(kind, line)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := bad.Field[strings.LastIndex(bad.Field, ".")+1:]
		return fmt.Errorf("%q cannot be a JSON %s; %s", field, bad.Value, restore)
	}
	if err == nil && d.room < 0 {
		return errTooLarge
	}
	return err
}

func isPart(kind string) bool { return kind == "message" || kind == "instructions" || kind == "tools" }

// ErrNotTrace means a file of another kind, as against a trace that is damaged.
var ErrNotTrace = errors.New(`not a Retake trace; "retake import" reads other formats`)

func (d *decoder) unreadable(line []byte, err error) error {
	start := []byte(`{"type":"trace"`)
	switch {
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		return errors.New("the file holds a merge conflict; take one side whole")
	case bytes.HasPrefix(line, []byte("version https://git-lfs")):
		return errors.New(`the file is a Git LFS pointer; run "git lfs pull"`)
	case d.trace == nil && !bytes.HasPrefix(line, start) && (len(line) == 1 || !bytes.HasPrefix(start, line)):
		return ErrNotTrace
	}
	return fmt.Errorf("%w: the trace is torn or damaged; restore it or record it again", err)
}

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
		l, err := rawjson.Unmarshal(line, func() callLine { return callLine{Call: &Call{}} })
		if err != nil {
			return err
		}
		// A model can call a tool by an empty name, so only an absent one is a fault.
		if l.Tool == "" && gjson.GetBytes(line, "tool").Type != gjson.String || l.Args == nil || l.Result != nil && l.Result.Content == nil {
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
		return ErrNotTrace
	case v.Num > version:
		return fmt.Errorf("the trace has format version %s, and this Retake reads up to %d; upgrade Retake", v.Raw, version)
	}
	if when := gjson.GetBytes(line, "time"); when.Type != gjson.Null && new(time.Time).UnmarshalJSON([]byte(when.Raw)) != nil {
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
	d.trace.End, d.ended = l.End, true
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
			return fmt.Errorf("it keeps %d messages of step %d, which does not have them; %s", l.Keep, l.Extends, restore)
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
		Protocol: l.Protocol, Host: l.Host, Request: request, Answer: l.Answer, Status: l.Status,
		Served: l.Served, Text: l.Text, Usage: l.Usage, From: l.From,
	}})
}

func (d *decoder) add(l stepLine, s Step) error {
	s.N, s.Turn, s.Thread, s.Parent, s.Millis, s.Wrapped = l.Step, l.Turn, l.Thread, l.Parent, l.Millis, l.Wrapped
	if err := checkStep(d.trace, len(d.trace.Steps)+1, &s); err != nil {
		return fmt.Errorf("%w; %s", err, restore)
	}
	d.trace.Add(s)
	return nil
}

func dangling(id string) error {
	return fmt.Errorf("it refers to %q, which no earlier line holds; %s", id, restore)
}
