package delivery

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/values"
)

func TestAValueThatTheAgentAlters(t *testing.T) {
	const reply = "Invoice A100 comes to $36 and is due on 9 March 2031."
	with := func(old, new string) string { return strings.Replace(reply, old, new, 1) }
	for _, row := range []struct{ why, recorded, printed, want string }{
		{"another amount", reply, with("$36", "$360"), "$36 > $360"},
		{"another date", reply, with("9 March", "3 September"), "9 March 2031 > 3 September 2031"},
		{"another spelling", reply, with("$36", "USD 36.00"), ""},
		{"a masked id", reply, with("A100", "A000"), ""},
		{"a log line with values of its own", reply, "2031-01-05 cost $0.02\n" + reply, ""},
		{"a frame divides a date, beside a new one", reply, "2031-01-05\n" + with("9 March", "9 |\n| March"), ""},
		{"the recorded agent converted the amount too", with("$36", "€31"), with("$36", "€32"), ""},
	} {
		got := ""
		if r := Read(row.printed).Altered(values.Read(reply), Read(row.recorded)); r != nil {
			got = r.Old.Text + " > " + r.New.Text
		}
		if got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}
