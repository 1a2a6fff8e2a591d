package trace

import "testing"

func TestASecretVariableIsRedactedUnlessItNamesAFile(t *testing.T) {
	for _, row := range []struct {
		why, value string
		redacted   bool
	}{
		{"base64 that starts with a slash", "/k3Jd8Qw+Zr5Tm1Vx7Bn2Lc9Hs4Fg6Yp0Ua8Ei3O", true},
		{"base64 with several slashes", "/abc/Jd8QwZr5Tm1/x7Bn2Lc9Hs4Fg6Yp0Ua8Ei3O", true},
		{"a password that starts with a slash", "/correct-horse", true},
		{"a password that starts with a dollar", "$uper-Secret-41", true},
		{"a mounted secret", "/run/secrets/db_password", false},
		{"a key's file", "/Users/Ada/.ssh/id_ed25519", false},
	} {
		r := NewRedactor(Redaction{})
		r.LearnVariable("SIGNING_SECRET", row.value)
		text := "cannot sign with " + row.value
		if got := r.Text(text); (got != text) != row.redacted {
			t.Errorf("%s: got %q", row.why, got)
		}
	}
}
