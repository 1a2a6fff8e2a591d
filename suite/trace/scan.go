package trace

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// A Scanner checks JSON and cuts it into values in one pass, without copying or
// decoding them. After a fault it gives only nil, and Err says why.
type Scanner struct {
	data []byte
	// at is the next byte, or -1 after a fault.
	at           int
	depth, limit int
}

// Scan returns a Scanner that accepts what Valid does.
func Scan(data []byte) Scanner { return Scanner{data: data, limit: maxDepth} }

// Peek returns the first byte of the next value, or 0.
func (s *Scanner) Peek() byte {
	for ; s.at >= 0 && s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Value takes the next value. like is nil, or what Value has given at this
// depth before, or a copy of it: if the value is that again, Value gives like
// itself, and need not check it.
func (s *Scanner) Value(like JSON) JSON {
	first, start := s.Peek(), s.at
	switch {
	case first == 0:
		s.at = -1
	case first != '"' && first != '{' && first != '[':
		s.at = afterWord(s.data, s.at)
	case len(like) > 0 && bytes.HasPrefix(s.data[s.at:], like): // no other value starts with a closed one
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
	if s.at < 0 {
		return nil
	}
	return s.data[start:s.at:s.at]
}

// Members steps through the object that comes next, and yields each name. The
// loop must take one value each time, and must not end early.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.enter(); more && yield(unquote(s.key())); {
			more = s.next('{')
		}
	}
}

// Items is Members for a list, and yields each index.
func (s *Scanner) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.enter(); more && yield(i); i++ {
			more = s.next('[')
		}
	}
}

// Err returns an error unless all of the data has been taken, without a fault.
func (s *Scanner) Err() error {
	switch s.Peek(); {
	case s.at == len(s.data):
		return nil
	case tooDeep(s.data, s.limit):
		return errTooDeep
	}
	return errNotJSON
}

// enter opens an object or a list, and reports whether it has anything in it.
func (s *Scanner) enter() bool {
	opener := s.Peek()
	if s.depth++; s.depth > s.limit || opener != '{' && opener != '[' {
		s.at = -1
		return false
	}
	s.at++
	return !s.leave(opener)
}

func (s *Scanner) leave(opener byte) bool {
	if s.Peek() != opener+2 { // } and ] both come two after their openers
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
		s.at = -1
		return false
	}
	s.at++
	return true
}

// key takes a member's name, with its quotes, and the colon.
func (s *Scanner) key() JSON {
	if !s.expect('"') {
		return nil
	}
	start, end := s.at-1, afterString(s.data, s.at)
	if s.at = end; !s.expect(':') {
		return nil
	}
	return s.data[start:end:end]
}

// afterString returns the end of the string whose text starts at i, or -1.
func afterString(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for {
		// Eight bytes at a time, up to the first quote, backslash or control
		// character: just those turn negative in one of the three subtractions.
		for ; i+8 <= len(data); i += 8 {
			w := binary.LittleEndian.Uint64(data[i:])
			if found := (((w ^ (ones * '"')) - ones) | ((w ^ (ones * '\\')) - ones) | (w - ones*' ')) &^ w & highs; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch {
		case i >= len(data) || data[i] < ' ':
			return -1
		case data[i] == '"':
			return i + 1
		case data[i] != '\\':
			i++
		case i+1 < len(data) && shortEscapes[data[i+1]]:
			i += 2
		case i+6 <= len(data) && data[i+1] == 'u' && strings.Trim(view(data[i+2:i+6]), "0123456789abcdefABCDEF") == "":
			i += 6
		default:
			return -1
		}
	}
}

var shortEscapes = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

// afterWord returns the end of the number, true, false or null at i, or -1.
func afterWord(data []byte, i int) int {
	if data[i] > '9' {
		for _, word := range [...]string{"null", "true", "false"} {
			if strings.HasPrefix(view(data[i:]), word) {
				return i + len(word)
			}
		}
	}
	take := func(a, b byte) bool {
		found := i < len(data) && (data[i] == a || data[i] == b)
		if found {
			i++
		}
		return found
	}
	digits := func() bool {
		start := i
		for i < len(data) && isDigit(data[i]) {
			i++
		}
		return i > start
	}
	if take('-', '-'); !take('0', '0') && !digits() || take('.', '.') && !digits() {
		return -1
	}
	if take('e', 'E') {
		if take('+', '-'); !digits() {
			return -1
		}
	}
	return i
}

// inside yields the members of a valid object, or with nil keys the items of a list.
func inside(v JSON) iter.Seq2[JSON, JSON] {
	return func(yield func(key, value JSON) bool) {
		s := Scanner{data: v, limit: lineDepth}
		opener := s.Peek()
		for more := s.enter(); more; more = s.next(opener) {
			var key JSON
			if opener == '{' {
				key = s.key()
			}
			if !yield(key, s.Value(nil)) {
				return
			}
		}
	}
}

// unquote returns the text of a valid string, which may share its memory.
func unquote(quoted JSON) string {
	if len(quoted) < 2 || bytes.IndexByte(quoted, '\\') >= 0 {
		return gjson.Parse(view(quoted)).Str
	}
	return view(quoted[1 : len(quoted)-1])
}

// view returns data as a string without copying it. The data must not change
// while the string, or any part of it, is in use.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
