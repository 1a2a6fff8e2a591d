package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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
	// early holds the faults that come before the first record of a known format.
	early []job
	known bool
	// loose collects messages that are records of their own.
	loose *looseMessages
	spool spool
}

// A job is a run that has not been built yet.
type job struct {
	line, number int
	id           string
	format       *format
	rows         func() ([]gjson.Result, error)
	err          error
	// stray marks a fault that belongs to no run.
	stray bool
}

type looseMessages struct {
	first record
	texts []string
	size  int
	err   error
}

// wrappers are the keys under which APIs return a page of records.
var wrappers = []string{"data", "runs", "spans", "traces", "results", "items", "trajectories", "conversations"}

func (s *source) scan(records *scanner) error {
	for !s.stopped && len(s.early) < maxStrangers {
		r, ok := records.next()
		if !ok {
			break
		}
		if s.gather(r) {
			continue
		}
		if r.err == nil && !s.take(r.line, gjson.Parse(r.text), 0) {
			r.err = s.unknown()
		}
		if r.err != nil {
			s.fault(r)
		}
	}
	s.endLoose()
	switch {
	case s.known:
		return s.spool.each(func(j job) bool { s.emit(j); return !s.stopped })
	case len(s.early) == 0:
		return errors.New("it holds no runs")
	case s.early[0].stray:
		return s.unknown()
	}
	s.emit(s.early[0])
	return nil
}

var errOtherFormat = errors.New("not in the format")

func (s *source) unknown() error {
	if s.options.Format != "" {
		return fmt.Errorf("%w %q; leave out --format to detect it", errOtherFormat, s.options.Format)
	}
	return fmt.Errorf("%w; it reads %s", ErrUnknownFormat, strings.Join(Formats(), ", "))
}

func (s *source) fault(r record) {
	looksLikeJSON := r.text == "" || r.text[0] == '{' || r.text[0] == '['
	j := job{line: r.line, err: r.err, stray: !looksLikeJSON || errors.Is(r.err, ErrUnknownFormat) || errors.Is(r.err, errOtherFormat)}
	s.spool.damaged(r)
	if !s.known {
		s.early = append(s.early, j)
		return
	}
	j.stray = j.stray || s.spool.used()
	s.emit(j)
}

// recognise notes that the source is of a known format, so that its earlier faults are faults of single records.
func (s *source) recognise(spread bool) {
	for _, j := range s.early {
		j.stray = j.stray || spread
		s.emit(j)
	}
	s.known, s.early = true, nil
}

// take hands a record to its format, and reports whether there was one.
func (s *source) take(line int, v gjson.Result, depth int) bool {
	for _, f := range s.formats {
		if !f.claims(v) {
			continue
		}
		s.recognise(f.split != nil)
		if f.split != nil {
			f.split(v, func(id, row string) { s.spool.add(f, line, id, row, s.wanted(id)) })
			return true
		}
		j := job{line: line, format: f, rows: func() ([]gjson.Result, error) { return []gjson.Result{v}, nil }}
		if f.id != nil {
			j.id = f.id(v)
		}
		s.emit(j)
		return true
	}
	if v.IsObject() {
		v = first(v, wrappers...)
	}
	if !v.IsArray() || depth > 2 {
		return false
	}
	taken, strangers := false, 0
	for _, item := range v.ForEach {
		if s.take(line, item, depth+1) {
			taken = true
		} else {
			strangers++
		}
	}
	if taken && strangers > 0 {
		s.emit(job{line: line, stray: true, err: fmt.Errorf("%d of the items here: %w", strangers, s.unknown())})
	}
	return taken
}

// gather takes the records that are the messages of one run: the items of a
// top-level list, or the lines of a file. One bad message spoils that run.
func (s *source) gather(r record) bool {
	if s.loose != nil && s.loose.first.list != r.list {
		s.endLoose()
	}
	v := gjson.Parse(r.text)
	message := r.err == nil && isMessage(v) && slices.ContainsFunc(s.formats, func(f *format) bool { return f.name == "messages" })
	if s.loose == nil {
		if !message {
			return false
		}
		s.loose = &looseMessages{first: r}
		if !s.known && len(s.early) > 0 && !s.early[0].stray && r.list == 0 {
			s.loose.err, s.early = fmt.Errorf("line %d: %w", s.early[0].line, s.early[0].err), nil
		}
		s.recognise(false)
	}
	l := s.loose
	switch l.size += len(r.text); {
	case r.err == nil && !message && r.list == 0 && isMessageList(v):
		s.endLoose()
		return false
	case l.err != nil:
	case r.err != nil && r.line == l.first.line:
		l.err = r.err
	case r.err != nil:
		l.err = fmt.Errorf("line %d: %w", r.line, r.err)
	case l.size > maxRecord || len(l.texts) >= maxMessages:
		l.err = errTooLong
	default:
		l.texts = append(l.texts, r.text)
	}
	return true
}

var errTooLong = fmt.Errorf("the run is past the limit of %d messages or %d MiB", maxMessages, maxRecord>>20)

func (s *source) endLoose() {
	l := s.loose
	if s.loose = nil; l == nil {
		return
	}
	if l.err != nil {
		s.emit(job{line: l.first.line, err: l.err})
		return
	}
	s.take(l.first.line, gjson.Parse("["+strings.Join(l.texts, ",")+"]"), 0)
}

func (s *source) wanted(id string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(id), strings.ToLower(prefix)) }
	return len(s.options.IDs) == 0 || slices.ContainsFunc(s.options.IDs, starts)
}

func (s *source) emit(j job) {
	if !j.stray {
		s.runs++
		j.number = s.runs
	}
	s.flush(false)
	s.held = &j
}

func (s *source) flush(last bool) {
	j := s.held
	if s.held = nil; j == nil || s.stopped || j.err == nil && !s.wanted(j.id) {
		return
	}
	run := Run{Where: s.name, Number: j.number, Only: last && s.runs == 1, ID: j.id, Err: j.err}
	if j.line > 0 {
		run.Where = fmt.Sprintf("%s:%d", s.name, j.line)
	}
	if run.Err == nil {
		b := newBuilder(j.format.name, j.id, s.options)
		rows, err := j.rows()
		if err == nil {
			err = j.format.read(b, rows)
		}
		if run.Headers, run.Err = b.headers, err; err == nil {
			run.Trace, run.Err = b.finish()
		}
	}
	s.stopped = !s.yield(run)
}
