// Package records turns the bytes of an export into JSON values. It undoes
// gzip, zip, YAML and the text's encoding, and knows no export's format.
package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A Record is one JSON value at the top of a file, or one item of a list there.
type Record struct {
	Line int
	// List numbers the top-level list that holds the record, from 1. It is 0 outside any list.
	List int
	// Text is what could be read, even where Err is set.
	Text string
	Err  error
}

// A Scanner splits a stream into records, holding one at a time. It takes JSON
// Lines, one document, or several in a row, and goes on after a torn line.
type Scanner struct {
	in *bufio.Reader
	// limit is the most bytes that a record may have.
	limit int
	buf   []byte
	line  int
	// lists counts the top-level lists so far.
	lists int
	// listLine is the line on which the open top-level list began, or 0 if none is open.
	listLine int
	// onePerLine says that the last top-level value ended on the line where it began.
	onePerLine bool
	// afterObject says that the last record was an object.
	afterObject bool
	rewound     bool
	readErr     error
}

var errTorn = errors.New("the JSON is cut short; export it again")

// NewScanner returns a scanner of the records in a text, each of at most limit bytes.
func NewScanner(in *bufio.Reader, limit int) *Scanner {
	return &Scanner{in: in, line: 1, limit: limit}
}

// Next returns the next record, or false at the end.
func (s *Scanner) Next() (Record, bool) {
	last := byte(',')
	for {
		c, ok := s.read()
		switch {
		case !ok:
			r := s.end()
			return r, r.Err != nil
		case c == '\n':
			torn := s.listTornAtLineEnd(last)
			s.line++
			if torn {
				s.listLine = 0
				return Record{Line: s.line - 1, List: s.lists, Err: errTorn}, true
			}
		case c <= ' ' || c == ',' || s.skipByteOrderMark(c):
		case c == '[' && s.listLine == 0:
			s.lists++
			s.listLine = s.line
			last = c
		case c == ']' && s.listLine != 0:
			s.onePerLine = s.listLine == s.line
			s.listLine = 0
		default:
			s.afterObject = c == '{'
			return s.value(c), true
		}
	}
}

// read returns the next byte. A carriage return that no line feed follows reads as a line feed.
func (s *Scanner) read() (byte, bool) {
	c, err := s.in.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			s.readErr = err
		}
		return 0, false
	}
	if c == '\r' {
		if next := s.peek(); next != 0 && next != '\n' {
			c = '\n'
		}
	}
	return c, true
}

// peek returns the next byte without reading it, or 0 at the end.
func (s *Scanner) peek() byte {
	next, _ := s.in.Peek(1)
	if len(next) == 0 {
		return 0
	}
	return next[0]
}

// skipByteOrderMark skips the mark that begins with c. Joining files leaves one in the middle.
func (s *Scanner) skipByteOrderMark(c byte) bool {
	if c != 0xef {
		return false
	}
	if next, _ := s.in.Peek(2); string(next) != "\xbb\xbf" {
		return false
	}
	_, _ = s.in.Discard(2)
	return true
}

// end stops the scanner. The record has an error if a list is still open or a read failed.
func (s *Scanner) end() Record {
	r := Record{Line: s.line}
	if s.listLine != 0 {
		r.List = s.lists
		r.Err = errTorn
	}
	if s.readErr != nil {
		r.Err = fmt.Errorf("cannot read on: %w", s.readErr)
	}
	s.listLine = 0
	s.readErr = nil
	s.in = bufio.NewReader(bytes.NewReader(nil))
	return r
}

// listTornAtLineEnd reports whether a list that began on this line is cut off at its end.
func (s *Scanner) listTornAtLineEnd(last byte) bool {
	if s.listLine != s.line {
		return false
	}
	listAfterObjects := s.afterObject && last != '[' && s.peek() == '['
	return listAfterObjects || s.nextLineStartsRecord(last)
}

// nextLineStartsRecord reports whether the coming line begins a new record,
// although the line that ended in last left one open.
func (s *Scanner) nextLineStartsRecord(last byte) bool {
	if next := s.peek(); next != '{' && next != '[' {
		return false
	}
	if last == '[' {
		return false
	}
	awaitsValue := last == ',' || last == ':'
	return s.onePerLine || !awaitsValue
}

// rewind gives back all but the first line of a broken value, if the second
// begins a record. A file's first line needs it: torn after a comma or a colon,
// it looks like the start of a document.
func (s *Scanner) rewind(firstLine int) bool {
	head, rest, _ := bytes.Cut(s.buf, []byte("\n"))
	possible := !s.rewound && s.readErr == nil && s.listLine == 0 && len(s.buf) <= s.limit
	if !possible || !bytes.HasPrefix(rest, []byte("{")) {
		return false
	}
	s.in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(bytes.Clone(rest)), s.in), s.in.Size())
	s.buf = head
	s.line = firstLine + 1
	s.rewound = true
	return true
}
