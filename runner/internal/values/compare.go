package values

import "slices"

// A Replacement is a recorded value, and the one that a new text has in its place.
type Replacement struct {
	Old, New Value
}

// Replaced returns each value of now that takes the place of one of recorded.
// The new value is one that neither recorded nor known states. The old value is
// of the same kind, and is gone, or is stated less often and under the new one's
// label: "you paid $30, I refund $30" against "you paid $30, I refund $300".
//
// A kind is narrower than a Kind. A weight does not replace a duration, nor a
// count of bags one of passengers, nor an id one of another shape and label.
func Replaced(recorded, now, known Text) []Replacement {
	type place struct{ role, label string }
	vacant := map[place]Value{}
	for _, v := range slices.Backward(recorded.Values) {
		left := now.stated.count(v)
		for _, role := range v.roles {
			if left == 0 {
				vacant[place{role: role}] = v
			}
			if v.label != "" && left < recorded.stated.count(v) {
				vacant[place{role, v.label}] = v
			}
		}
	}
	var found []Replacement
	for _, v := range now.Values {
		if recorded.States(v) || known.States(v) {
			continue
		}
		var places []place
		for _, label := range []string{v.label, ""} {
			for _, role := range v.roles {
				places = append(places, place{role, label})
			}
		}
		for _, p := range places {
			if old, ok := vacant[p]; ok {
				found = append(found, Replacement{Old: old, New: v})
				break
			}
		}
	}
	return found
}

// Lost returns the values of recorded that now does not state, each spelling once.
func Lost(recorded, now Text) []Value {
	var lost []Value
	seen := map[string]bool{}
	for _, v := range recorded.Values {
		if !v.weak && !seen[v.Text] && !now.States(v) {
			lost = append(lost, v)
		}
		seen[v.Text] = true
	}
	return lost
}

// LostAll reports whether recorded states values, and now has none of them, not
// even in part, as "the card ending in 7334" has of card_7334.
func LostAll(recorded, now Text) bool {
	keeps := func(t Text) func(Value) bool {
		return func(v Value) bool { return !v.weak && t.States(v) }
	}
	if slices.ContainsFunc(recorded.Values, keeps(now)) || slices.ContainsFunc(now.Values, keeps(recorded)) {
		return false
	}
	return len(Lost(recorded, now)) > 0
}
