// Package jsonnum compares JSON numbers as text, so that no digit of a long id is lost.
package jsonnum

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// Valid reports whether s is a JSON number and nothing else.
func Valid(s string) bool {
	if s == "" {
		return false
	}
	startsLikeNumber := s[0] == '-' || isDigit(s[0])
	return startsLikeNumber && isDigit(s[len(s)-1]) && json.Valid([]byte(s))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Compare orders two JSON numbers by their exact value.
func Compare(a, b string) int {
	signA, pointA, digitsA := decimal(a)
	signB, pointB, digitsB := decimal(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(cmp.Compare(pointA, pointB), strings.Compare(digitsA, digitsB))
}

// decimal writes a number as sign × 0.digits × 10^point.
func decimal(number string) (sign int, point int64, digits string) {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.ParseInt(power, 10, 62) // none is 0, and a huge one is clamped
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	integer, fraction, _ := strings.Cut(mantissa, ".")
	digits = strings.TrimLeft(integer+fraction, "0")
	if digits == "" {
		return 0, 0, ""
	}
	sign = 1
	if negative {
		sign = -1
	}
	return sign, exponent + int64(len(digits)-len(fraction)), strings.TrimRight(digits, "0")
}
