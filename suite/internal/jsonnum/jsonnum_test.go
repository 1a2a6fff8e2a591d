package jsonnum

import (
	"math/big"
	"testing"
)

func FuzzCompareNumbers(f *testing.F) {
	f.Add("-0", "0.0e5")
	f.Add("0.001", "1E-3")
	f.Add("-10", "-9.99")
	f.Add("100", "99e+0")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !Valid(a) || !Valid(b) {
			t.Skip()
		}
		_, pointA, _ := decimal(a)
		_, pointB, _ := decimal(b)
		if max(pointA, -pointA, pointB, -pointB) > 1000 {
			t.Skip()
		}
		x, okA := new(big.Rat).SetString(a)
		y, okB := new(big.Rat).SetString(b)
		if okA && okB && Compare(a, b) != x.Cmp(y) {
			t.Errorf("%s against %s: got %d, want %d", a, b, Compare(a, b), x.Cmp(y))
		}
	})
}
