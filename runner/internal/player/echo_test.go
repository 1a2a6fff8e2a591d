package player

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// However the output is cut into writes, an echo shows all of it but the secret.
func FuzzEcho(f *testing.F) {
	f.Add("before\r\n", " after", uint8(3))
	f.Add("-----BEGIN CERTIFICATE-----\n", "\n-----END CERTIFICATE-----\nlast", uint8(1))
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		const secret = "made-up-Zq81x-0042"
		var shown strings.Builder
		e := &echo{to: &shown, redactor: trace.NewRedactor(trace.Redaction{})}
		e.redactor.Learn(secret)
		text := before + " " + secret + " " + after
		for rest := text; rest != ""; {
			n := min(len(rest), int(size)+1)
			_, _ = e.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		e.flush()
		if got := shown.String(); strings.Contains(got, secret) || !strings.Contains(got, trace.Placeholder) {
			t.Errorf("%q was shown as %q", text, got)
		}
	})
}

func TestEchoHoldsAPrivateKeyUntilItEnds(t *testing.T) {
	var shown strings.Builder
	e := &echo{to: &shown, redactor: trace.NewRedactor(trace.Redaction{})}
	for line := range strings.Lines("first\n-----BEGIN PRIVATE KEY-----\nbWFkZSB1cA\n-----END PRIVATE KEY-----\nlast\n") {
		_, _ = e.Write([]byte(line))
	}
	if got := shown.String(); strings.Contains(got, "bWFkZSB1cA") || !strings.HasPrefix(got, "first\n") || !strings.HasSuffix(got, "\nlast\n") {
		t.Errorf("shown: %q", got)
	}
}
