package term

import (
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

func TestProgress(t *testing.T) {
	const counts = "3 of 9 cases, 1 failed, 1 inconclusive"
	const line = counts + " (15s)"
	for _, row := range []struct {
		why    string
		noun   string
		waits  []string
		redraw bool
		ticks  int
		want   string
	}{
		{"a short run shows nothing", "case", nil, true, 0, ""},
		{"a log gets plain lines", "case", nil, false, 2, line + "\n" + line + "\n"},
		{"a terminal is left clean", "case", nil, true, 1, "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h\r\x1b[K"},
		{"every wait is named", "case", []string{"a model", "a build"}, false, 1,
			counts + ", waiting for a model and a build (15s)\n"},
		{"a run with nothing to count names its waits", "", []string{"a build"}, false, 1, "waiting for a build (15s)\n"},
		{"and is silent while it has none", "", nil, false, 1, ""},
	} {
		p := &Progress{noun: row.noun, activity: func() runner.Activity { return runner.Activity{Waits: row.waits} }}
		if row.noun != "" {
			for i, outcome := range []verdict.Outcome{verdict.Same, verdict.Regressed, verdict.Inconclusive} {
				p.Add(i+1, 9, &verdict.Case{Outcome: outcome})
			}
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
		var d display = appended{&got}
		if row.redraw {
			d = &redrawn{terminal: &got}
		}
		p.show(d, start, ticks, done)
		if got.String() != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got.String(), row.want)
		}
	}
}

func TestTakesAreCountedOnceTheyOutnumberTheCases(t *testing.T) {
	for takes, want := range map[int]string{1: "1 of 2 cases", 7: "1 of 2 cases, 7 takes so far"} {
		p := &Progress{noun: "case", activity: func() runner.Activity { return runner.Activity{Takes: takes} }}
		p.Add(1, 2, nil)
		if got := p.state(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
