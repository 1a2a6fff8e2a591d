package intake

import "testing"

func TestASelectionHoldsNoMoreLikeRunsThanItCanUse(t *testing.T) {
	s, err := newSelection(3, nil, Console{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	for range 1000 {
		if err := s.offer(encoded{}, runOf("a b"), []byte("trace")); err != nil {
			t.Fatal(err)
		}
	}
	if chosen, enough := s.choose(); len(s.candidates) != 4 || len(chosen) != 3 || enough != 1 {
		t.Errorf("%d held, %d chosen, %d enough", len(s.candidates), len(chosen), enough)
	}
}
