package intake

import (
	"slices"
	"testing"

	"github.com/retake/retake/suite/importer"
)

func TestTraceNamesSortInTheOrderOfTheSource(t *testing.T) {
	var names []string
	for _, n := range []int{1, 9, 10, 999, 1000, 9999, 10_000, 99_999, 100_000} {
		names = append(names, traceName("runs", importer.Run{Number: n}))
	}
	if !slices.IsSorted(names) {
		t.Errorf("not sorted: %v", names)
	}
}
