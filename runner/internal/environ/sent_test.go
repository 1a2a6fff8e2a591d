package environ

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestWhichVariablesAToolSent(t *testing.T) {
	const key = "made-up+key/0001"
	const hook = "https://chat.test/hooks/Zx81kQ02mVb7Lp44aaTT90c"
	bearer := &trace.HTTP{RequestHeader: map[string]string{"authorization": "Bearer " + key}}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("shop:"+key))
	for _, row := range []struct {
		why, variable, want string
		step                trace.Step
	}{
		{"a bearer token", "SHOP_TOKEN=" + key, "SHOP_TOKEN", trace.Step{HTTP: bearer}},
		{"the name need not say that it is a secret", "SHOP=" + key, "SHOP", trace.Step{HTTP: bearer}},
		{"a key that no tool sent", "MAIL_TOKEN=made-up-key-0002", "", trace.Step{HTTP: bearer}},
		{"a short value is found by chance", "SHOP_TOKEN=made", "", trace.Step{HTTP: bearer}},
		{"a password inside Basic", "SHOP_PASSWORD=" + key, "SHOP_PASSWORD",
			trace.Step{HTTP: &trace.HTTP{RequestHeader: map[string]string{"authorization": basic}}}},
		{"a key in a query", "SHOP_KEY=" + key, "SHOP_KEY",
			trace.Step{HTTP: &trace.HTTP{URL: "https://shop.test/?key=made-up%2Bkey%2F0001"}}},
		{"a key in a body", "SHOP_KEY=" + key, "SHOP_KEY",
			trace.Step{HTTP: &trace.HTTP{Body: trace.Body(`{"api_key":"` + key + `"}`)}}},
		{"a webhook's address is its credential", "CHAT_WEBHOOK_URL=" + hook, "CHAT_WEBHOOK_URL",
			trace.Step{HTTP: &trace.HTTP{URL: hook}}},
		{"a service's address is none", "SHOP_URL=https://shop.test", "",
			trace.Step{HTTP: &trace.HTTP{URL: "https://shop.test/orders"}}},
		{"an argument of a wrapped function", "SHOP_KEY=" + key, "SHOP_KEY",
			trace.Step{RPC: &trace.RPC{Params: trace.JSON(`{"arguments":{"api_key":"` + key + `"}}`)}}},
		{"a model's key is not a tool's", "OPENAI_API_KEY=" + key, "",
			trace.Step{HTTP: &trace.HTTP{Provider: "openai", RequestHeader: bearer.RequestHeader}}},
	} {
		run := &trace.Trace{Steps: []*trace.Step{&row.step}}
		redactor := trace.NewRedactor(trace.Redaction{})
		LearnSecrets(redactor, []string{row.variable})
		if got := strings.Join(Sent([]string{row.variable}, run, redactor.Trace(run)), " "); got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}
