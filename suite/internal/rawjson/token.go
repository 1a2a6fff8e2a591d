package rawjson

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// afterString returns the end of the string whose text starts at i, or faulty.
func afterString(data []byte, i int) int {
	for {
		for ; i+8 <= len(data); i += 8 {
			if found := specialBytes(binary.LittleEndian.Uint64(data[i:])); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch {
		case i >= len(data) || data[i] < ' ':
			return faulty
		case data[i] == '"':
			return i + 1
		case data[i] != '\\':
			i++
		case i+1 < len(data) && shortEscapes[data[i+1]]:
			i += 2
		case i+6 <= len(data) && data[i+1] == 'u' && isHex(data[i+2:i+6]):
			i += 6
		default:
			return faulty
		}
	}
}

// specialBytes looks at eight bytes at once. The lowest bit that it sets lies in
// the first quote, backslash or control character: just those bytes turn
// negative in one of the three subtractions.
func specialBytes(word uint64) uint64 {
	const (
		ones  = 0x0101010101010101
		highs = 0x8080808080808080
	)
	quotes := (word ^ (ones * '"')) - ones
	backslashes := (word ^ (ones * '\\')) - ones
	controls := word - ones*' '
	return (quotes | backslashes | controls) &^ word & highs
}

var shortEscapes = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func isHex(data []byte) bool { return strings.Trim(View(data), "0123456789abcdefABCDEF") == "" }

// afterWord returns the end of the number, true, false or null at i, or faulty.
func afterWord(data []byte, i int) int {
	if data[i] <= '9' {
		return afterNumber(data, i)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(View(data[i:]), word) {
			return i + len(word)
		}
	}
	return faulty
}

func afterNumber(data []byte, i int) int {
	if hasAt(data, i, '-') {
		i++
	}
	if hasAt(data, i, '0') {
		i++
	} else {
		i = afterDigits(data, i)
	}
	if hasAt(data, i, '.') {
		i = afterDigits(data, i+1)
	}
	if hasAt(data, i, 'e') || hasAt(data, i, 'E') {
		i++
		if hasAt(data, i, '+') || hasAt(data, i, '-') {
			i++
		}
		i = afterDigits(data, i)
	}
	return i
}

// afterDigits returns the end of the digits that start at i, or faulty if there are none.
func afterDigits(data []byte, i int) int {
	start := i
	for i < len(data) && '0' <= data[i] && data[i] <= '9' {
		i++
	}
	if i == start {
		return faulty
	}
	return i
}

func hasAt(data []byte, i int, c byte) bool { return i != faulty && i < len(data) && data[i] == c }
