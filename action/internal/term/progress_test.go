package term

import (
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/runner/verdict"
)

func TestProgress(t *testing.T) {
	const line = "3 of 9 cases, 1 failed, 1 inconclusive (15s)"
	for _, row := range []struct {
		why    string
		redraw bool
		ticks  int
		want   string
	}{
		{"a short run shows nothing", true, 0, ""},
		{"a log gets plain lines", false, 2, line + "\n" + line + "\n"},
		{"a terminal is left clean", true, 1, "\r\x1b[K" + line + "\r\x1b[K"},
	} {
		p := &Progress{}
		for i, outcome := range []verdict.Outcome{verdict.Same, verdict.Regressed, verdict.Inconclusive} {
			p.Add(i+1, 9, &verdict.Case{Outcome: outcome})
		}
		var start time.Time
		ticks, done := make(chan time.Time), make(chan struct{})
		go func() {
			defer close(done)
			for range row.ticks {
				ticks <- start.Add(15 * time.Second)
			}
		}()
		var got strings.Builder
		if p.show(&got, row.redraw, start, ticks, done); got.String() != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got.String(), row.want)
		}
	}
}
