package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// A source sorts the records of one file into runs.
type source struct {
	name    string
	options Options
	formats []*format
	yield   func(Run) bool

	stopped bool
	runs    int
	// held waits for the next job, which tells whether it is the only run.
	held *job
	// recognised says that a format has claimed a record, and early holds the faults from before that.
	recognised bool
	early      []job
	// log is the run whose lines are being gathered, if any.
	log   *openLog
	spool spool
}

// A job is a run that has not been built yet.
type job struct {
	line, number int
	id           string
	format       *format
	rows         func() ([]row, error)
	err          error
	// stray marks a fault that belongs to no run.
	stray bool
}

var cassetteHead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(http_)?interactions:`) })

func (s *source) read(in io.Reader) error {
	var err error
	s.formats, err = formatsNamed(s.options.Format)
	if err != nil {
		return err
	}
	data, err := records.Unpacked(in)
	if err != nil {
		return err
	}
	if records.IsZip(data) {
		return s.readArchive(data)
	}
	text := records.Text(data)
	head, _ := text.Peek(text.Size())
	switch {
	case bytes.HasPrefix(head, []byte(`{"type":"trace","version":`)):
		return ErrIsTrace
	case !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && cassetteHead().Match(head):
		return s.readYAML(text)
	}
	return s.readJSON(records.NewScanner(text, maxRecord))
}

func (s *source) readYAML(text *bufio.Reader) error {
	cassette, err := records.YAML(text)
	if err == nil && !s.take(0, gjson.Parse(cassette), 0) {
		return s.unknown()
	}
	return err
}

// readArchive reads a zip archive, which only Inspect's logs are.
func (s *source) readArchive(data io.Reader) error {
	archive, err := records.OpenZip(data)
	if err != nil {
		return err
	}
	defer archive.Close()
	for log, err := range inspectArchive(archive) {
		switch {
		case s.stopped:
			return nil
		case err != nil:
			s.emit(job{err: err})
		case !s.take(0, log, 0):
			return s.unknown()
		}
	}
	if s.runs == 0 {
		return s.unknown()
	}
	return nil
}

func (s *source) readJSON(scanner *records.Scanner) error {
	for !s.stopped && len(s.early) < maxStrangers {
		r, ok := scanner.Next()
		if !ok {
			break
		}
		s.sort(r)
	}
	s.closeLog()
	switch {
	case s.recognised:
		return s.spool.each(func(j job) bool {
			s.emit(j)
			return !s.stopped
		})
	case len(s.early) == 0:
		return errors.New("it holds no runs")
	case s.early[0].stray:
		return s.unknown()
	}
	s.emit(s.early[0])
	return nil
}

// sort passes a record to the open log or to the format that claims it, or else reports it.
func (s *source) sort(r records.Record) {
	var v gjson.Result
	if r.Err == nil {
		v = gjson.Parse(r.Text)
	}
	m := membersOf(v)
	if s.log != nil && s.endsLog(r, v, m) {
		s.closeLog()
	}
	if s.log == nil {
		switch f := s.claimant(m); {
		case f != nil && f.holdsRuns(m):
			s.takeRuns(f, r.Line, v)
			return
		case f != nil:
			s.openLog(f, r)
		case r.Err == nil && s.takeList(r.Line, v, 0):
			return
		default:
			s.fault(r)
			return
		}
	}
	s.log.add(r, v, m)
}

// claimant returns the first format that claims a record, whole or as a line, or nil.
func (s *source) claimant(m members) *format {
	for _, f := range s.formats {
		if f.holdsRuns(m) || f.holdsLine(m) {
			return f
		}
	}
	return nil
}

var errOtherFormat = errors.New("not in the format")

func (s *source) unknown() error {
	if s.options.Format != "" {
		return fmt.Errorf("%w %q; leave out --format to detect it", errOtherFormat, s.options.Format)
	}
	return fmt.Errorf("%w; it reads %s", ErrUnknownFormat, strings.Join(Formats(), ", "))
}

// fault reports a record that cannot be read, or that no format claims.
func (s *source) fault(r records.Record) {
	j := job{line: r.Line, err: r.Err}
	if r.Err == nil {
		j.err = s.unknown()
	}
	damagedJSON := r.Err != nil && (r.Text == "" || r.Text[0] == '{' || r.Text[0] == '[')
	j.stray = !damagedJSON || s.spool.used()
	s.spool.damaged(r)
	if s.recognised {
		s.emit(j)
	} else {
		s.early = append(s.early, j)
	}
}

// recognise notes that the source is in the format f, so that its earlier faults are faults of single records.
func (s *source) recognise(f *format) {
	for _, j := range s.early {
		j.stray = j.stray || f.split != nil
		s.emit(j)
	}
	s.recognised = true
	s.early = nil
}

// take passes a value that is no line of a log to its format, and reports whether there was one.
func (s *source) take(line int, v gjson.Result, depth int) bool {
	m := membersOf(v)
	if f := s.claimant(m); f != nil && f.holdsRuns(m) {
		s.takeRuns(f, line, v)
		return true
	}
	return s.takeList(line, v, depth)
}

func (s *source) takeRuns(f *format, line int, v gjson.Result) {
	s.recognise(f)
	switch {
	case f.split != nil:
		f.split(v, func(id, text string) { s.spool.add(f, line, id, text, s.wanted(id)) })
	case f.runs != nil:
		for _, run := range f.runs(v) {
			s.emitRun(f, line, run)
		}
	default:
		rows := []row{{Result: v}}
		s.emitRun(f, line, unreadRun{f.idOf(rows), rows})
	}
}

// pageKeys are the keys under which APIs return a page of records.
var pageKeys = []string{
	"data", "runs", "spans", "traces", "results", "items", "trajectories", "conversations", "events",
}

const deepestPage = 2

// takeList takes a list of runs or of a log's lines, bare or in a page. It reports whether any was claimed.
func (s *source) takeList(line int, v gjson.Result, depth int) bool {
	if v.IsObject() {
		v = first(v, pageKeys...)
	}
	if !v.IsArray() || depth > deepestPage {
		return false
	}
	if f := s.logFormatOf(v); f != nil {
		s.recognise(f)
		rows := itemRows(v, "item")
		s.emitRun(f, line, unreadRun{f.idOf(rows), rows})
		return true
	}
	var taken, strangers int
	for _, item := range v.ForEach {
		if s.take(line, item, depth+1) {
			taken++
		} else {
			strangers++
		}
	}
	if taken > 0 && strangers > 0 {
		s.emit(job{line: line, stray: true, err: fmt.Errorf("%d of the items here: %w", strangers, s.unknown())})
	}
	return taken > 0
}

func (s *source) wanted(id string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(id), strings.ToLower(prefix)) }
	return len(s.options.IDs) == 0 || slices.ContainsFunc(s.options.IDs, starts)
}

func (s *source) emitRun(f *format, line int, run unreadRun) {
	s.emit(job{line: line, id: run.id, format: f, rows: func() ([]row, error) { return run.rows, nil }})
}

func (s *source) emit(j job) {
	if !j.stray {
		s.runs++
		j.number = s.runs
	}
	s.release(false)
	s.held = &j
}

// release builds the held job and yields it. only says that the source has no other run.
func (s *source) release(only bool) {
	j := s.held
	s.held = nil
	if j == nil || s.stopped || (j.err == nil && !s.wanted(j.id)) {
		return
	}
	run := Run{Where: s.name, Number: j.number, Only: only, ID: j.id, Err: j.err}
	if j.line > 0 {
		run.Where = fmt.Sprintf("%s:%d", s.name, j.line)
	}
	if run.Err == nil {
		b := newBuilder(j.format, j.id, s.options)
		run.Trace, run.Err = b.build(j.rows)
		run.Headers = b.headers
		run.Notes = b.notes
	}
	s.stopped = !s.yield(run)
}
