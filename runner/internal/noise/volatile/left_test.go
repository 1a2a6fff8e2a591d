package volatile

import (
	"regexp"
	"testing"
	"time"
)

func TestLeft(t *testing.T) {
	const chosen, fresh, other = "11111111-9f0e-4c55-8a2b-3d6f7e8a9b01", "22222222-9f0e-4c55-8a2b-3d6f7e8a9b01", "33333333-9f0e-4c55-8a2b-3d6f7e8a9b01"
	rules := Rules{
		Masks: []*regexp.Regexp{regexp.MustCompile(`took (\d+) ms`)}, Tracked: func(string) bool { return false },
		Then: time.Date(2031, 4, 2, 8, 0, 0, 0, time.UTC), Now: time.Date(2031, 5, 9, 8, 0, 0, 0, time.UTC),
	}
	for _, row := range []struct {
		why, recorded, now string
		noise              bool
	}{
		{"the time of the run", "+done 2031-04-02T08:00:01Z", "+done 2031-05-09T08:00:07Z", true},
		{"a time on another day is data", "+departs 2031-04-20T08:00:00Z", "+departs 2031-04-20T10:00:00Z", false},
		{"an id that the code made up", "41|" + fresh, "41|" + other, true},
		{"an id that the run was given is data", "41|" + chosen, "41|" + other, false},
		{"a mask", "took 5 ms", "took 71 ms", true},
		{"noise hides nothing else on its line", "41|" + fresh, "42|" + other, false},
	} {
		got := rules.Left(row.now, row.recorded, func(value string) bool { return value == chosen })
		if (got == row.recorded) != row.noise || (!row.noise && got != row.now) {
			t.Errorf("%s: got %q", row.why, got)
		}
	}
}
