package records

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/retake/retake/suite/internal/rawjson"
)

// A position is where a scan stands within one JSON value.
type position struct {
	depth           int
	quoted, escaped bool
	// last is the latest byte that is no white space.
	last byte
}

func (p *position) advance(c byte) {
	switch {
	case p.escaped:
		p.escaped = false
	case p.quoted:
		p.quoted = c != '"'
		p.escaped = c == '\\'
	case c == '"':
		p.quoted = true
	case c == '{' || c == '[':
		p.depth++
	case c == '}' || c == ']':
		p.depth--
	}
	if c > ' ' {
		p.last = c
	}
}

// value reads the record that begins with first.
func (s *Scanner) value(first byte) Record {
	r := Record{Line: s.line}
	if s.listLine != 0 {
		r.List = s.lists
	}
	if cap(s.buf) > 1<<20 {
		s.buf = nil // one large record must not hold its memory to the end
	}
	s.buf = append(s.buf[:0], first)
	var at position
	at.advance(first)
	if at.depth > 0 {
		r.Err = s.readNested(at)
	} else {
		r.Err = s.readScalar(at)
	}
	if len(s.buf) > s.limit {
		r.Err = fmt.Errorf("one JSON value is larger than the limit of %d MiB; export a run a line", s.limit>>20)
		return r
	}
	if r.Err == nil {
		s.buf, r.Err = Checked(s.buf, r.Line)
	}
	if r.List == 0 && r.Err == nil {
		s.onePerLine = s.line == r.Line
	}
	r.Text = string(s.buf)
	return r
}

// keep adds c to the record. Past the limit, the rest of a record is only skipped.
func (s *Scanner) keep(c byte) {
	if len(s.buf) <= s.limit {
		s.buf = append(s.buf, c)
	}
}

// readScalar reads to the end of the line, or of the list's item.
func (s *Scanner) readScalar(at position) error {
	for {
		c, ok := s.read()
		if !ok {
			return s.end().Err
		}
		endsItem := s.listLine != 0 && !at.quoted && (c == ',' || c == ']')
		if c == '\n' || endsItem {
			_ = s.in.UnreadByte()
			return nil
		}
		s.keep(c)
		at.advance(c)
	}
}

// readNested reads to the end of an object or a list.
func (s *Scanner) readNested(at position) error {
	firstLine := s.line
	for at.depth > 0 {
		c, ok := s.read()
		if !ok {
			if s.rewind(firstLine) {
				return errTorn
			}
			return cmp.Or(s.end().Err, errTorn)
		}
		s.keep(c)
		if c != '\n' {
			at.advance(c)
		} else if s.endLine(firstLine, at) {
			return errTorn
		}
	}
	return nil
}

// endLine counts a line within the value that began on firstLine, and reports whether the value is torn there.
func (s *Scanner) endLine(firstLine int, at position) bool {
	line := s.line
	s.line++
	if at.quoted || (line == firstLine && s.nextLineStartsRecord(at.last)) {
		if s.listLine == line {
			s.listLine = 0
		}
		return true
	}
	secondLineIsRecord := line == firstLine+1 && (at.last == '}' || at.last == ']')
	return secondLineIsRecord && s.nextLineStartsRecord(at.last) && s.rewind(firstLine)
}

// Checked returns the JSON that begins on line, or says what is wrong with it.
// NaN and Infinity, which Python writes, become strings.
func Checked(text []byte, line int) ([]byte, error) {
	err := rawjson.Valid(text)
	if err != nil && (bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity"))) {
		text = quoteNonNumbers(text)
		err = rawjson.Valid(text)
	}
	if err == nil || !rawjson.Nested(text) || rawjson.TooDeep(text, rawjson.MaxDepth) {
		return text, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		before := text[:min(int(syntax.Offset), len(text))]
		err = fmt.Errorf("%w on line %d: %w", err, line+bytes.Count(before, []byte("\n")), syntax)
	}
	return text, err
}

var stringOrNonNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
})

func quoteNonNumbers(text []byte) []byte {
	return stringOrNonNumber().ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return rawjson.String(string(match))
	})
}
