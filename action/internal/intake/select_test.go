package intake

import (
	"fmt"
	"testing"
)

// offering returns a selection of size runs, after count runs with the calls that calls gives.
func offering(t *testing.T, size, count int, calls func(n int) string) *selection {
	s, err := newSelection(size, nil, Console{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	for n := range count {
		encode := func() (encoded, []byte, bool) { return encoded{path: fmt.Sprint(n)}, []byte("."), true }
		if err := s.offer("", runOf(calls(n)), encode); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestASelectionHoldsNoMoreLikeRunsThanItCanUse(t *testing.T) {
	s := offering(t, 3, 1000, func(int) string { return "a b" })
	if chosen, enough := s.choose(); len(s.pool.candidates) != 4 || len(chosen) != 3 || enough != 1 || s.offered != 1000 {
		t.Errorf("%d of %d held, %d chosen, %d enough", len(s.pool.candidates), s.offered, len(chosen), enough)
	}
}

func TestAFullPoolStillTakesARareRunAndARichOne(t *testing.T) {
	const count = 20_000
	s := offering(t, 2, count, func(n int) string {
		switch n {
		case count - 2:
			return "rare"
		case count - 1:
			return "0 1 2 3 4 5 6 7 8 9"
		}
		return fmt.Sprint(n%10, n/10%10, n/100%10, n/1000%10, n/10000)
	})
	chosen, _ := s.choose()
	if held := len(s.pool.candidates); held > 2*roomyPool || chosen[0].path != "19998" || chosen[1].path != "19999" {
		t.Errorf("%d held; chosen: %s and %s", held, chosen[0].path, chosen[1].path)
	}
}
