package volatile

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// A word that is added to any text is never masked away.
func FuzzRestore(f *testing.F) {
	f.Add("Now 2031-04-02T08:00:00Z, ticket T-1\nWednesday, April 2nd, 2031", "Now 2032-11-30T23:00Z, ticket T-22\n30 Nov 2032")
	f.Add("0b5e1c1a-9f0e-4c55-8a2b-3d6f7e8a9b01", "Tue Nov 30 23:00:00 UTC 2032")
	rules := Rules{
		Masks: []*regexp.Regexp{regexp.MustCompile(`ticket (T-\d+)`)}, Tracked: func(string) bool { return false },
		Now: time.Date(2032, 11, 30, 23, 0, 0, 0, time.UTC), Then: time.Date(2031, 4, 2, 8, 0, 0, 0, time.UTC),
	}
	f.Fuzz(func(t *testing.T, recorded, sent string) {
		restore := func(text string) string {
			return rules.restore(text, rules.lines(recorded, all, rules.isRecordedDay), all)
		}
		if got := restore(sent + " quickly"); !strings.HasSuffix(got, " quickly") {
			t.Errorf("%q became %q", sent, got)
		}
	})
}
