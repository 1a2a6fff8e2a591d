// Package rawjson checks, cuts and builds JSON as text. Nothing is decoded that
// need not be, so numbers and the order of keys stay exact.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
)

// JSON is one JSON value, as text.
type JSON = json.RawMessage

const (
	// MaxDepth is how deeply a value may be nested.
	MaxDepth = 256
	// LineDepth leaves room for the objects that a line of a trace puts around a value.
	LineDepth = MaxDepth + 8
)

var (
	// ErrTooDeep is the error for JSON that is nested past the limit.
	ErrTooDeep = fmt.Errorf("JSON nested more than %d levels deep", MaxDepth)
	errNotJSON = errors.New("not valid JSON")
)

// faulty is the position of a Scanner, or of a token's end, after a fault.
const faulty = -1

// A Scanner checks JSON and cuts it into values in one pass, without copying or
// decoding them. After a fault it gives only nil, and Err says why.
type Scanner struct {
	data []byte
	// at is the position of the next byte, or faulty.
	at           int
	depth, limit int
}

// Scan returns a Scanner that accepts what Valid does.
func Scan(data []byte) Scanner { return Scanner{data: data, limit: MaxDepth} }

func scanLine(line []byte) Scanner { return Scanner{data: line, limit: LineDepth} }

// Valid returns an error unless data is one JSON value, at most MaxDepth deep.
func Valid(data []byte) error {
	s := Scan(data)
	s.Value(nil)
	return s.Err()
}

// ValidLine returns an error unless line is one JSON value, at most LineDepth deep.
func ValidLine(line []byte) error {
	s := scanLine(line)
	s.Value(nil)
	return s.Err()
}

// Peek returns the first byte of the next value, or 0.
func (s *Scanner) Peek() byte {
	for ; s.at >= 0 && s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || !isSpace(c) {
			return c
		}
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// Value takes the next value. like is nil, or what Value has given at this
// depth before, or a copy of it: if the value is that again, Value gives like
// itself, and need not check it.
func (s *Scanner) Value(like JSON) JSON {
	first := s.Peek()
	start := s.at
	switch {
	case first == 0:
		s.at = faulty
	case first != '"' && first != '{' && first != '[':
		s.at = afterWord(s.data, s.at)
	case len(like) > 0 && bytes.HasPrefix(s.data[s.at:], like):
		// A string, an object or a list is never the start of a longer value.
		s.at += len(like)
		return like
	case first == '"':
		s.at = afterString(s.data, s.at+1)
	default:
		for more := s.enter(); more; more = s.next(first) {
			if first == '{' {
				s.key()
			}
			s.Value(nil)
		}
	}
	if s.at == faulty {
		return nil
	}
	return s.data[start:s.at:s.at]
}

// Members steps through the object that comes next, and yields each name. The
// loop must take one value each time, and must not end early.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.enter(); more; more = s.next('{') {
			if !yield(Unquote(s.key())) {
				return
			}
		}
	}
}

// Items steps through the list that comes next, and yields each index. The loop
// must take one value each time, and must not end early.
func (s *Scanner) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		index := 0
		for more := s.enter(); more; more = s.next('[') {
			if !yield(index) {
				return
			}
			index++
		}
	}
}

// Err returns an error unless all of the data has been taken, without a fault.
func (s *Scanner) Err() error {
	s.Peek() // passes over trailing white space
	switch {
	case s.at == len(s.data):
		return nil
	case TooDeep(s.data, s.limit):
		return ErrTooDeep
	}
	return errNotJSON
}

// enter opens an object or a list, and reports whether it has anything in it.
func (s *Scanner) enter() bool {
	opener := s.Peek()
	opens := opener == '{' || opener == '['
	s.depth++
	if !opens || s.depth > s.limit {
		s.at = faulty
		return false
	}
	s.at++
	return !s.leave(opener)
}

// leave closes the object or list that opener began, if it ends here.
func (s *Scanner) leave(opener byte) bool {
	closer := opener + 2 // in ASCII, } and ] both come two after their openers
	if s.Peek() != closer {
		return false
	}
	s.at++
	s.depth--
	return true
}

// next reports whether another member or item follows.
func (s *Scanner) next(opener byte) bool { return !s.leave(opener) && s.expect(',') }

func (s *Scanner) expect(c byte) bool {
	if s.Peek() != c {
		s.at = faulty
		return false
	}
	s.at++
	return true
}

// key takes a member's name and the colon, and returns the name with its quotes.
func (s *Scanner) key() JSON {
	if !s.expect('"') {
		return nil
	}
	start := s.at - 1
	end := afterString(s.data, s.at)
	s.at = end
	if !s.expect(':') {
		return nil
	}
	return s.data[start:end:end]
}

// TooDeep reports whether data, which need not be valid, is nested more than limit levels deep.
func TooDeep(data []byte, limit int) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= limit {
		return false
	}
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			if depth > limit {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}
