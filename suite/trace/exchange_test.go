package trace

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func responding(header map[string][]string, body string) *HTTP {
	t := &Trace{}
	t.Add(Step{HTTP: &HTTP{Method: "GET", URL: "https://a.test/", Status: 200, Header: header, Response: Body(body)}})
	return NewRedactor(Redaction{Email: true}).Trace(t).Steps[0].HTTP
}

func TestAJWTKeepsItsRedactedClaimsAndComesBackAsItsPlaceholder(t *testing.T) {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	token := part(`{"alg":"RS256"}`) + "." + part(`{"exp":1932886800,"email":"ada@larch.test"}`) + ".c2lnbmF0dXJl"
	h := responding(nil, `{"id_token":"`+token+`"}`)
	placeholder := credentialPlaceholder(token)
	claims := string(h.JWTs[placeholder].Claims)
	if !strings.Contains(claims, "1932886800") || strings.Contains(claims, "ada") || strings.Contains(string(h.Response), "eyJ") {
		t.Fatalf("got %s and %s", h.Response, claims)
	}
	served := h.JWTs[placeholder].Unsigned(placeholder)
	var builtInRules *Redactor
	for _, format := range []string{"Bearer %", `{"access_token":"%"}`, "?jwt=%&a=1"} {
		got := builtInRules.Text(strings.Replace(format, "%", served, 1))
		if got != strings.Replace(format, "%", placeholder, 1) {
			t.Errorf("got %s", got)
		}
	}
}

func TestOnlyACookieThatMayBeACredentialIsRedacted(t *testing.T) {
	for cookie, secret := range map[string]bool{
		"region=eu": false, "tz=Europe/Oslo": false, "cart=12345678": false, "seen=2031-04-02T08:00:00Z": false,
		"sid=abc": true, "csrftoken=a1b2c3": true, "u=k3Pq81LmX0": true, "_x=s%3Aaaaabbbbccccdddd": true,
	} {
		got := responding(map[string][]string{"Set-Cookie": {cookie + "; Path=/"}}, "").Header["Set-Cookie"][0]
		if strings.Contains(got, Placeholder) != secret {
			t.Errorf("%s became %s", cookie, got)
		}
	}
}

func TestCredentialsInXMLAreRedacted(t *testing.T) {
	h := responding(nil, `<?xml version="1.0"?><Credentials><SecretAccessKey>canary/K7MD+1</SecretAccessKey>`+
		`<a:SessionToken>canary//2=</a:SessionToken><Key>reports/a1.csv</Key></Credentials>`)
	if got := string(h.Response); strings.Contains(got, "canary") || !strings.Contains(got, "<Key>reports/a1.csv<") {
		t.Errorf("got %s", got)
	}
}

func TestRestoreLeadsBackInEverySpelling(t *testing.T) {
	r := NewRedactor(Redaction{})
	r.Restore("2032-04-02T09:00:00Z", "2031-04-02T09:00:00Z")
	r.Restore("1964509200", "1932886800")
	const sent = `{"a":1964509200,"b":"?t=2032-04-02T09%3A00%3A00Z","c":"2032-04-02T09:00:00Z","d":19645092001}`
	const want = `{"a":1932886800,"b":"?t=2031-04-02T09%3A00%3A00Z","c":"2031-04-02T09:00:00Z","d":19645092001}`
	if got := r.Text(sent); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMasksApplyToAPathAndToEachValueButNotToTheHost(t *testing.T) {
	masks := []*regexp.Regexp{regexp.MustCompile(`n-(\d+)`)}
	rules := Rules{Tools: map[string]ToolRule{"save": {Masks: masks}}}
	h := &HTTP{Method: "PUT", URL: "https://n-1.test/notes/n-2?from=n-3", Body: Body("<id>n-4</id>\n<n>5</n>")}
	name, args := rules.RequestIn(h, &Call{Tool: "save"})
	const want = `PUT https://n-1.test/notes/n-* {"body":"<id>n-*</id>\n<n>5</n>","query":{"from":"n-*"}}`
	if got := name + " " + string(args); got != want {
		t.Errorf("got %s", got)
	}
	if name, _ := rules.RequestIn(h, &Call{Tool: "delete"}); !strings.HasSuffix(name, "n-2") {
		t.Errorf("another tool's request is %s", name)
	}
}
