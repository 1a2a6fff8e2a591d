package importer

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// An openLog gathers the records that are the lines of one run: those of a
// file, or the items of a top-level list. One bad line spoils the run.
type openLog struct {
	format *format
	// line is where it begins, and list the top-level list that it is, or 0.
	line, list int
	rows       []row
	size       int
	err        error
	// sessions holds the ids that its opening lines gave, and justOpened says that the last line was one.
	sessions   map[string]bool
	justOpened bool
}

var (
	errTooLong      = fmt.Errorf("the run is past the limit of %d messages or %d MiB", maxMessages, maxRecord>>20)
	errTooManyLines = fmt.Errorf("the run is past the limit of %d lines or %d MiB", maxRows, maxRecord>>20)
)

// openLog starts a log in the format f at the record r.
func (s *source) openLog(f *format, r records.Record) {
	s.log = &openLog{format: f, line: r.Line, list: r.List, sessions: map[string]bool{}}
	if firstLineTorn := len(s.early) > 0 && !s.early[0].stray && r.List == 0; firstLineTorn {
		s.log.err = fmt.Errorf("line %d: %w", s.early[0].line, s.early[0].err)
		s.early = nil
	}
	s.recognise(f)
}

// endsLog reports whether the record r, with the value v and the members m, begins something after the open log.
func (s *source) endsLog(r records.Record, v gjson.Result, m members) bool {
	l := s.log
	switch {
	case r.List != l.list:
		return true
	case r.Err != nil:
		return false
	case l.format.holdsLine(m) && !l.format.holdsRuns(m):
		return l.opensAnother(m)
	case r.List != 0:
		return false
	}
	f := s.claimant(m)
	if f == nil {
		return v.IsArray()
	}
	return f.holdsRuns(m) || f.sessionOpenedBy(m) != ""
}

// opensAnother reports whether a line begins another session, as where logs are
// joined. Two opening lines in a row are one session's: a fork's log repeats its parent's.
func (l *openLog) opensAnother(m members) bool {
	session := l.format.sessionOpenedBy(m)
	return session != "" && len(l.sessions) > 0 && !l.sessions[session] && !l.justOpened
}

func (f *format) sessionOpenedBy(m members) string {
	if f.opens == nil {
		return ""
	}
	return f.opens(m)
}

func (l *openLog) add(r records.Record, v gjson.Result, m members) {
	session := l.format.sessionOpenedBy(m)
	l.justOpened = session != ""
	if l.justOpened {
		l.sessions[session] = true
	}
	l.size += len(r.Text)
	switch {
	case l.err != nil:
	case r.Err != nil && r.Line == l.line:
		l.err = r.Err
	case r.Err != nil:
		l.err = fmt.Errorf("line %d: %w", r.Line, r.Err)
	case l.size > maxRecord || len(l.rows) >= maxRows:
		l.err = errTooManyLines
	case l.list != 0:
		l.rows = append(l.rows, row{v, fmt.Sprintf("item %d", len(l.rows)+1)})
	default:
		l.rows = append(l.rows, row{v, fmt.Sprintf("line %d", r.Line)})
	}
}

func (s *source) closeLog() {
	l := s.log
	s.log = nil
	switch {
	case l == nil:
	case l.err != nil:
		s.emit(job{line: l.line, err: l.err})
	default:
		s.emitRun(l.format, l.line, unreadRun{l.format.idOf(l.rows), l.rows})
	}
}

// logFormatOf returns the format of which a list's items are the lines, or nil.
// The first item that any format claims decides.
func (s *source) logFormatOf(list gjson.Result) *format {
	for _, item := range list.ForEach {
		m := membersOf(item)
		switch f := s.claimant(m); {
		case f == nil:
		case f.holdsRuns(m):
			return nil
		default:
			return f
		}
	}
	return nil
}
