package player

import "testing"

func TestAskedForAnotherTurn(t *testing.T) {
	for _, row := range []struct {
		why, stderr string
		want        bool
	}{
		{"Python's input", "Traceback (most recent call last):\n  input()\nEOFError: EOF when reading a line", true},
		{"with noise at exit", "EOFError: EOF when reading a line\nException ignored in x\nTraceback (most recent call last):\nOSError", true},
		{"click's prompt", "Aborted!", true},
		{"Node's readline", "Error [ERR_USE_AFTER_CLOSE]: readline was closed\n    at Interface.question", true},
		{"Go's reader", "2031/01/05 10:00:00 EOF", true},
		{"a file that is cut short", "EOFError: Ran out of input", false},
		{"a fault in the handler of the end", "EOFError: EOF when reading a line\n\nTraceback (most recent call last):\nKeyError: 'x'", false},
		{"a response that broke off", `2031/01/05 10:00:00 Post "https://shop.test/": EOF`, false},
		{"JSON that is cut short", "decode: unexpected EOF", false},
		{"a failure without a word", "", false},
	} {
		if got := askedForAnotherTurn(row.stderr); got != row.want {
			t.Errorf("%s: got %t", row.why, got)
		}
	}
}
