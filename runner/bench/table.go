//go:build linux

package main

import (
	"fmt"
	"io"
	"time"
)

type table struct{ rows []row }

// A row without a target is there for comparison.
type row struct {
	what, figure, target string
	met                  bool
}

func (t *table) note(what, figure string) { t.rows = append(t.rows, row{what: what, figure: figure}) }

func (t *table) check(what, figure, target string, met bool) {
	t.rows = append(t.rows, row{what, figure, target, met})
}

// atMost checks the ratio of two times.
func (t *table) atMost(what string, a, b time.Duration, limit float64) {
	t.check(what, quotient(a, b), fmt.Sprintf("at most %g", limit), ratio(a, b) <= limit)
}

func (t *table) memory(what string, peak, limit int64) {
	t.check(what, megabytes(peak), "at most "+megabytes(limit), peak <= limit)
}

// print judges the figures only if they were taken at the scale for which the targets are set.
func (t *table) print(w io.Writer, judge bool) {
	fmt.Fprintln(w, "| Measure | Figure | Target | |\n|---|---|---|---|")
	for _, r := range t.rows {
		var outcome string
		switch {
		case r.target == "", !judge:
		case r.met:
			outcome = "met"
		default:
			outcome = "missed"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", r.what, r.figure, r.target, outcome)
	}
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func quotient(a, b time.Duration) string {
	return fmt.Sprintf("%s / %s = %.2f", elapsed(a), elapsed(b), ratio(a, b))
}

func megabytes(n int64) string { return fmt.Sprintf("%.0f MB", float64(n)/1e6) }

func elapsed(d time.Duration) string {
	if d < 200*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
