package explain

import "slices"

// Search returns a smallest set of the parts 0..n-1 that moves the decision,
// given that all of them do and none does not. Where neither half of a set
// moves it alone, it looks for the culprits in each half beside the other
// (Zeller's delta debugging).
func Search(n int, moves func(parts []int) (bool, error)) ([]int, error) {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return search(all, nil, moves)
}

func search(parts, kept []int, moves func([]int) (bool, error)) ([]int, error) {
	if len(parts) <= 1 {
		return parts, nil
	}
	first := parts[:len(parts)/2]
	second := parts[len(parts)/2:]
	for _, half := range [][]int{first, second} {
		moved, err := moves(slices.Concat(kept, half))
		if err != nil {
			return nil, err
		}
		if moved {
			return search(half, kept, moves)
		}
	}
	found, err := search(first, slices.Concat(kept, second), moves)
	if err != nil {
		return nil, err
	}
	more, err := search(second, slices.Concat(kept, found), moves)
	return slices.Concat(found, more), err
}
