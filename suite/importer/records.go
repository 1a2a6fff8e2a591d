package importer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/retake/retake/suite/trace"
)

// A record is one JSON value at the top of a file, or one item of a list there.
type record struct {
	line int
	// list numbers the top-level list that holds it, from 1; 0 is none.
	list int
	// text is what could be read, even where err is set.
	text string
	err  error
}

// A scanner splits a stream into records, holding one at a time. It takes JSON
// Lines, one document, or several in a row, and goes on after a torn line.
type scanner struct {
	in   *bufio.Reader
	buf  []byte
	line int
	// limit is the most bytes that a record may have.
	limit int
	// lists counts the top-level lists, and opened is the first line of the open one, or 0.
	lists, opened int
	// lineWise is set once a top-level value has ended on the line that it began on.
	lineWise bool
	// objects says that the last record was an object, and rewound that rewind has been used.
	objects, rewound bool
	failed           error
}

var errTorn = errors.New("the JSON is cut short; export it again")

// next returns the next record, or false at the end.
func (s *scanner) next() (record, bool) {
	for last := byte(','); ; {
		c, ok := s.read()
		switch {
		case !ok:
			return s.end()
		case c == '\n':
			next, _ := s.in.Peek(1)
			torn := s.opened == s.line && (s.startsAfresh(last) || s.objects && last != '[' && string(next) == "[")
			if s.line++; torn {
				s.opened = 0
				return record{line: s.line - 1, list: s.lists, err: errTorn}, true
			}
		case c <= ' ' || c == ',' || s.skipMark(c): // blank, or a separator of some kind
		case c == '[' && s.opened == 0:
			s.lists, s.opened, last = s.lists+1, s.line, c
		case c == ']' && s.opened != 0:
			s.lineWise, s.opened = s.opened == s.line, 0
		default:
			s.objects = c == '{'
			return s.value(c), true
		}
	}
}

func (s *scanner) read() (byte, bool) {
	c, err := s.in.ReadByte()
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
	}
	if c == '\r' {
		if next, _ := s.in.Peek(1); len(next) == 1 && next[0] != '\n' {
			c = '\n'
		}
	}
	return c, err == nil
}

// skipMark skips a byte order mark, which joining files leaves in the middle.
func (s *scanner) skipMark(c byte) bool {
	if c != 0xef {
		return false
	}
	if next, _ := s.in.Peek(2); string(next) != "\xbb\xbf" {
		return false
	}
	_, _ = s.in.Discard(2)
	return true
}

func (s *scanner) end() (record, bool) {
	r := record{line: s.line}
	if s.opened != 0 {
		r.list, r.err = s.lists, errTorn
	}
	if s.failed != nil {
		r.err = fmt.Errorf("cannot read on: %w", s.failed)
	}
	s.opened, s.failed, s.in = 0, nil, bufio.NewReader(bytes.NewReader(nil))
	return r, r.err != nil
}

// startsAfresh reports whether the coming line begins a new record, although
// the line that ended in last left one open.
func (s *scanner) startsAfresh(last byte) bool {
	next, _ := s.in.Peek(1)
	if len(next) == 0 || next[0] != '{' && next[0] != '[' {
		return false
	}
	return s.lineWise && last != '[' || last != ',' && last != '[' && last != ':'
}

// rewind gives back all but the first line of a broken value, if the second
// begins a record. A file's first line needs it: torn after a comma or a colon,
// it looks like the start of a document.
func (s *scanner) rewind(line int) bool {
	head, rest, _ := bytes.Cut(s.buf, []byte("\n"))
	if s.rewound || s.failed != nil || s.opened != 0 || len(s.buf) > s.limit || !bytes.HasPrefix(rest, []byte("{")) {
		return false
	}
	s.in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(bytes.Clone(rest)), s.in), s.in.Size())
	s.buf, s.line, s.rewound = head, line+1, true
	return true
}

// value reads the value that begins with first.
func (s *scanner) value(first byte) record {
	r := record{line: s.line}
	if s.opened != 0 {
		r.list = s.lists
	}
	if cap(s.buf) > 1<<20 {
		s.buf = nil
	}
	s.buf = append(s.buf[:0], first)
	nested := first == '{' || first == '['
	depth, quoted, escaped, last := 0, first == '"', false, first
	if nested {
		depth = 1
	}
	for r.err == nil && (depth > 0 || !nested) {
		c, ok := s.read()
		if !ok {
			if nested {
				r.err = errTorn
			}
			if nested && s.rewind(r.line) {
				break
			}
			if cut, ok := s.end(); ok {
				r.err = cut.err
			}
			break
		}
		if !nested && (c == '\n' || !quoted && s.opened != 0 && (c == ',' || c == ']')) {
			_ = s.in.UnreadByte()
			break
		}
		if len(s.buf) <= s.limit {
			s.buf = append(s.buf, c)
		}
		switch {
		case c == '\n':
			if quoted || s.line == r.line && s.startsAfresh(last) {
				if r.err = errTorn; s.opened == s.line {
					s.opened = 0
				}
			}
			if s.line++; r.err == nil && s.line == r.line+2 && (last == '}' || last == ']') && s.startsAfresh(last) && s.rewind(r.line) {
				r.err = errTorn
			}
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if c > ' ' {
			last = c
		}
	}
	if len(s.buf) > s.limit {
		return record{line: r.line, list: r.list, err: fmt.Errorf("one JSON value is larger than the limit of %d MiB; export a run a line", s.limit>>20)}
	}
	if r.err == nil {
		s.buf, r.err = checked(s.buf, r.line)
	}
	if r.list == 0 && r.err == nil {
		s.lineWise = s.line == r.line
	}
	r.text = string(s.buf)
	return r
}

var stringOrNonNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`) })

// checked returns the JSON that begins on line, or says what is wrong with it.
// NaN and Infinity, which Python writes, become strings.
func checked(text []byte, line int) ([]byte, error) {
	err := trace.Valid(text)
	if err != nil && (bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity"))) {
		text = stringOrNonNumber().ReplaceAllFunc(text, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return trace.String(string(match))
		})
		err = trace.Valid(text)
	}
	if err == nil || text[0] != '{' && text[0] != '[' {
		return text, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok && !strings.Contains(err.Error(), "nested") {
		err = fmt.Errorf("%w on line %d: %w", err, line+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), syntax)
	}
	return text, err
}
