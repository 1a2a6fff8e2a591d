package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Decode reads the file form of a trace; name is for its errors. It returns
// the whole trace or an error, never a part.
func Decode(name string, data []byte) (*Trace, error) {
	text, _, err := transform.Bytes(toUTF8(), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return decode(name, text, maxTrace)
}

const restore = "restore the trace or record it again"

// decode reads UTF-8 text that may expand to limit bytes. The trace keeps data,
// which must not change afterwards.
func decode(name string, data []byte, limit int) (*Trace, error) {
	data = unixLineEnds(data)
	lines := min(bytes.Count(data, []byte("\n")), 1024)
	d := decoder{
		room:     limit,
		values:   make(map[string]JSON, lines),
		opened:   map[string]bool{},
		expanded: map[string][]byte{},
		parts:    make(map[string]JSON, lines/2),
		extended: map[int]bool{},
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
		last := len(d.trace.Steps)
		return nil, fmt.Errorf("%s: the trace is cut short after step %d: it has no end line; %s", name, last, restore)
	}
	return d.trace, nil
}

func unixLineEnds(data []byte) []byte {
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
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
	ours := bytes.HasPrefix(line, []byte(`{"type":"`))
	refers := holdsSame(line)
	// The long lines go straight to Unmarshal, which checks as it reads.
	long := kind == "call" || kind == "model" || isPart(kind)
	if !ours || refers || !long {
		if err := rawjson.ValidLine(line); err != nil {
			return err
		}
	}
	switch {
	case d.trace == nil && kind != "trace":
		return ErrNotTrace
	case d.ended, d.trace != nil && kind == "trace":
		return errors.New("a file holds one trace, and this line is past its end; put each trace in a file of its own")
	case !utf8.Valid(line):
		return errors.New("the text is not UTF-8; save the file as UTF-8, or " + restore)
	case !ours:
		// Another program wrote this line again; its spacing is no part of any value.
		line = rawjson.AppendPlain(nil, line)
		v = gjson.Parse(rawjson.View(line))
		refers = holdsSame(line)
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
		line, err = d.expand(make([]byte, 0, 2*len(line)), line, 0)
		if err != nil {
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

// unreadable says why a line is no JSON, as far as its start tells.
func (d *decoder) unreadable(line []byte, err error) error {
	header := []byte(`{"type":"trace"`)
	tornHeader := bytes.HasPrefix(line, header) || (len(line) > 1 && bytes.HasPrefix(header, line))
	switch {
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		return errors.New(`the file holds a merge conflict, and two runs cannot be merged; take one side whole with ` +
			`"git checkout --ours -- '*.jsonl'", then "retake run" and "retake accept --all"`)
	case bytes.HasPrefix(line, []byte("version https://git-lfs")):
		return errors.New(`the file is a Git LFS pointer; run "git lfs pull"`)
	case d.trace == nil && bytes.IndexByte(line, 0) >= 0:
		return fmt.Errorf("%w; if it is a trace, save it as UTF-8", ErrNotTrace)
	case d.trace == nil && !tornHeader:
		return ErrNotTrace
	}
	return fmt.Errorf("%w: the trace is torn or damaged; restore it or record it again", err)
}
