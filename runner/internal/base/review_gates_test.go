package base

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/suite"
)

func TestReviewListsLoosenedGates(t *testing.T) {
	load := func(keys string) *suite.Suite {
		if !strings.Contains(keys, "cases") {
			keys += "\ncases: [{baseline: a}]"
		}
		path := filepath.Join(t.TempDir(), suite.FileName)
		if err := os.WriteFile(path, []byte(keys), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := suite.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for _, row := range []struct{ old, now, want string }{
		{"", "skip: order", "The suite now skips the gate order."},
		{"", "cases: [{baseline: a, skip: reply}]", "It now skips the gate reply."},
		{"", "tools: {pay: {skip: consent}}", "The tool pay now skips the gate consent."},
		{"", "tools: {pay: {text: memo}}", "The tool pay now has its argument memo compared as prose."},
		{"", "tools: {pay: {was: refund}}", "The tool pay now stands for the recorded refund."},
		{"", "min_judged: 0.1", "min_judged changed from 0.5 to 0.1."},
		{"max_growth: 3", "max_growth: 9", "max_growth changed from 3 to 9."},
		{"max_growth: 3", "", "max_growth changed from 3 to unset."},
		{"skip: order", "min_judged: 1\nmax_growth: 3", ""}, // all stricter
	} {
		r := &review{old: load(row.old), new: load(row.now)}
		r.caseSettings(r.old.Cases[0], r.new.Cases[0])
		r.rules()
		got := ""
		for _, change := range r.changes {
			got += change.Text
		}
		if got != row.want {
			t.Errorf("from %q to %q: got %q, want %q", row.old, row.now, got, row.want)
		}
	}
}
