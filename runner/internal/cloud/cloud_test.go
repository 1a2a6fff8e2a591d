package cloud

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// own returns credentials from the variables alone: no file of this machine's, and no metadata service.
func own(t *testing.T, environ ...string) *Credentials {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	t.Setenv("AWS_CONFIG_FILE", none)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", none)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return New(append(environ, "CLOUDSDK_CONFIG="+none), func(string) {})
}

func TestACloudWithoutCredentialsSaysSo(t *testing.T) {
	c := own(t)
	r := httptest.NewRequest("POST", "http://llm.test/", nil)
	for _, err := range []error{c.Sign(r, nil, "bedrock", "us-east-1"), c.AuthorizeGoogle(r)} {
		if !errors.Is(err, ErrMissing) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestReplaceDummy(t *testing.T) {
	c := own(t, "AWS_ACCESS_KEY_ID=MADEUP", "AWS_SECRET_ACCESS_KEY=made-up")
	const signed = "AWS4-HMAC-SHA256 Credential="
	for _, row := range []struct{ why, sent, want string }{
		{"a tool's request is signed anew, for its own service", signed + dummyAccessKey + "/1/eu-west-1/s3/a", `MADEUP/\d+/eu-west-1/s3/`},
		{"the agent's own signature stands", signed + "OTHER/1/eu-west-1/s3/a", "OTHER/1/"},
		{"Google's token goes only to Google", "Bearer " + dummyToken, dummyToken},
	} {
		r := httptest.NewRequest("GET", "https://files.test/a", nil)
		r.Header.Set("Authorization", row.sent)
		err := c.ReplaceDummy(r, nil)
		if got := r.Header.Get("Authorization"); err != nil || !regexp.MustCompile(row.want).MatchString(got) {
			t.Errorf("%s: got %s, %v", row.why, got, err)
		}
	}
}

func TestAnAgentKeepsNoAWSCredential(t *testing.T) {
	env := map[string]string{
		"AWS_SECRET_ACCESS_KEY": "real", "AWS_SESSION_TOKEN": "real", "AWS_PROFILE": "real",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "real",
	}
	own(t).DummyAWS(env, "bedrock-runtime.eu-north-1.amazonaws.com")
	if strings.Contains(fmt.Sprint(env), "real") || env["AWS_REGION"] != "eu-north-1" {
		t.Errorf("its environment is %v", env)
	}
}
