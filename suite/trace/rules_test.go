package trace

import (
	"regexp"
	"strings"
	"testing"
)

func TestLearnVariable(t *testing.T) {
	for _, row := range []struct {
		why, name, value, secret string
		learned                  bool
	}{
		{"a key is a secret", "SHOP_API_KEY", "a1b2c3d4e5", "a1b2c3d4e5", true},
		{"so is a password with a capital", "db_password", "Swordfish", "Swordfish", true},
		{"a lower-case word is a default", "DB_PASSWORD", "postgres", "postgres", false},
		{"a path says where the secret is", "TLS_KEY", "/etc/tls/key1", "/etc/tls/key1", false},
		{"the name must say so", "BUILD_ID", "a1b2c3d4e5", "a1b2c3d4e5", false},
		{"a webhook's secret is in its path", "HOOK_URL", "https://h.test/in/a1b2c3d4e5f6g7h8i9j0", "a1b2c3d4e5f6g7h8i9j0", true},
	} {
		r := NewRedactor(Redaction{})
		r.LearnVariable(row.name, row.value)
		if learned := r.Text(row.secret) != row.secret; learned != row.learned {
			t.Errorf("%s: learned is %v", row.why, learned)
		}
	}
}

func TestRefusedStep(t *testing.T) {
	rules := Rules{Errors: regexp.MustCompile("^Error")}
	for _, row := range []struct {
		why     string
		step    Step
		refused bool
	}{
		{"a result that matches the rule", Step{Call: &Call{Result: &Result{Content: String("Error: no")}}}, true},
		{"a call without a result may have run", Step{Call: &Call{}}, false},
		{"a client error", Step{HTTP: &HTTP{Status: 409}}, true},
		{"a service that was not reached", Step{HTTP: &HTTP{}}, true},
		{"a redirect", Step{HTTP: &HTTP{Status: 303}}, false},
		{"an MCP error result", Step{RPC: &RPC{Via: ViaMCP, Result: JSON(`{"content":[],"isError":true}`)}}, true},
		{"a lost connection", Step{RPC: &RPC{Lost: true}}, true},
		{"an RPC that its caller gave up may have run", Step{RPC: &RPC{}}, false},
	} {
		if got := rules.RefusedStep(&row.step); got != row.refused {
			t.Errorf("%s: refused is %v", row.why, got)
		}
	}
}

func TestOpaque(t *testing.T) {
	picture := strings.Repeat("iVBORw0KGgo+/", 400)
	for _, row := range []struct {
		why, text string
		opaque    bool
	}{
		{"a data URL", "data:image/png;base64," + picture + "==", true},
		{"bare base64", picture, true},
		{"a short token may be a key", picture[:100], false},
		{"text beside it may hold one", picture + " sk-0123456789abcdefgh", false},
	} {
		if Opaque(row.text) != row.opaque {
			t.Errorf("%s: opaque is %v", row.why, !row.opaque)
		}
	}
}
