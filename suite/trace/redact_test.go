package trace

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func strict() *Redactor {
	return NewRedactor(Redaction{
		Patterns: []*regexp.Regexp{regexp.MustCompile(`passport (\w{9})`)}, Fields: []string{"name", "address"}, Keep: []string{"demo_password"},
		Email: true, Phone: true, Card: true,
	}, "known-canary-1")
}

// In each row the secret stands between « and ».
var secretRows = []string{
	`{"password":"«abc»"}`, `{"newPassword":«123456»}`, `{"client_secret":"«word»"}`, `{"X-Api-Key":["«k»"]}`, `{"secret":"«hunter2»"}`,
	`{"token":"«tk-demo-77»"}`, `{"out":"{\"user\":\"{\\\"password\\\":\\\"«abc»\\\"}\"}"}`, `"{\"password\":\"«abc»\"}"`,
	`{"«known-canary-1»":1}`, `{"«sk-abcdefghijklmnop12»":{"used":true}}`, `{"«ann@shop.test»":1}`,
	`Error: {"password": "«it's mine»"}`, `got {'api_key': '«k»'}`, `log: {\"password\":\"«abc»\"}`, `{"a":1,"access_token":"«cut-sho»`,
	"HOME=/h\nDB_PASSWORD=«hunter22»\n", "x-api-key: «abcd1234»", `export API_KEY="«abcd1234»"`, "Server=db;Password=«hunter22»;",
	"https://x.test/?a=1&api_key=«k»#top", "user%5Bpassword%5D=«abc»", "https://x.test/?next=https://y.test/?api_key=«kkk»",
	"next=https%3A%2F%2Fy.test%3Faccess_token%3D«kkk»", "postgres://ann:«p@ss»@db.test/x", "Authorization: Basic «YW5uOnB3»",
	"authorization: bearer «abcdefghijk12».", "Bearer «AbCdEfGhIjKlMnOpQrStUv»", "«eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln»",
	"-----BEGIN PRIVATE KEY-----\n«MIIEvQIBADANBgkqhkiG9w0BAQEFAASC»\n[cut]", "x«known-canary-1»x",
	"https://x.test/services/T0000000A/B0000000B/«MadeUpMadeUpMadeUpMadeUp»", "https://x.test/bot1234567890:«AAMadeUpMadeUpMadeUpMadeUpMadeUp123»/sendMessage",
	"https://x.test/api/webhooks/123456789012345678/«" + strings.Repeat("Made-Up_", 8) + "»?wait=true",
	string(multipartForm("b", "password", "«abc»").Body),
	"passport «X12345678»", `{"name":"«Mia Li»"}`, `{"address":{"lines":["«1 Elm»"],"zip":«78750»}}`,
	"请发到«ann.lee+x@shop.test»谢谢", "call «+44 20 7946 0958».", "«(415) 555-0100», or", "«415-555-0100»", "«4111 1111 1111 1111» 12/27", "Amex «378282246310005»",
}

func TestSecretsAreFound(t *testing.T) {
	for _, row := range secretRows {
		text := strings.NewReplacer("«", "", "»", "").Replace(row)
		got := strict().Text(text)
		rest := regexp.MustCompile("«.*?»").ReplaceAllString(row, "")
		for _, m := range regexp.MustCompile("«(.*?)»").FindAllStringSubmatch(row, -1) {
			if !strings.Contains(got, Placeholder) || strings.Count(placeholders().ReplaceAllString(got, ""), m[1]) > strings.Count(rest, m[1]) {
				t.Errorf("%s\nbecame %s", row, got)
			}
		}
		if (Valid([]byte(text)) == nil) != (Valid([]byte(got)) == nil) {
			t.Errorf("%s is no longer JSON", got)
		}
	}
}

var ordinaryRows = []string{
	`{"secret":"no","has_password":"yes","is_secret":true,"password":"","demo_password":"abc"}`, `{"favorite_cookie":"Chocolate chip"}`,
	`{"prior_authorization":"approved","invalid_token":"abc12345"}`, `{"password":"********","api_key":"${API_KEY}"}`,
	`{"token":"USDC","key":"user-12345678"}`, `{"token":"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB36"}`, `{"token":"2027-03-02"}`,
	`{"next_page_token":"Cg4SDGFiYzEyMw","cursor":"eyJpZCI6MTIzNDU2fQ","max_tokens":100}`, `{"token":"1234abcd5","logprob":-0.1}`,
	`{"name":"login","parameters":{"properties":{"password":{"type":"string"},"name":{"description":"Full name"},"address":{"enum":["a"]}},"required":["password"]}}`,
	`{"type":"tool_use","name":"login","input":{}}`, `{"function":{"name":"login","arguments":"{}"}}`,
	`{"type":"thinking","signature":"` + strings.Repeat("Ab+/", 10) + `/sk-abcdefghijklmnop12/4111111111111111"}`,
	`{"type":"redacted_thinking","data":"` + strings.Repeat("Ab+/", 10) + `eyJhbGciOiJub25l.eyJzdWIiOiIxIn0.x"}`,
	"Basic economy123 or Basic economyclass2027", "Bearer certificates are risky", "The secret: be kind. Password: required.",
	`connect(password=db_password, api_key=os.environ["KEY_1"])`, "https://shop.test:8080?by=@ann", "task-1234567890123456 sk-learn-compatible-models",
	"postgres://ann:${PW}@localhost/x", "2027-03-02 2027-03-05, 2027-03-02T08:00:00+01:00, 20270302080006", "UA 212 at 10:45 for $1,234.56, +1234567.89, +40.7127753",
	"order 112-3456789-1234567, ref 415-555-0100-22, sizes 200 300 4000", "ticket 4161234567897, id 7300000000000000001, 0.4111111111111111",
	"https://x.test/services/Translation/Bookings/upcomingreservations2027", "/api/webhooks/1234567890/deliveries", "20270302:AA1234",
	"550e8400-4111-1111-1111-111100000000", "4111111111111112", "logo@2x.png, left-pad@1.3.0, 192.168.100.200",
}

func TestOrdinaryDataIsLeftAlone(t *testing.T) {
	for _, row := range ordinaryRows {
		if got := strict().Text(row); got != row {
			t.Errorf("%s\nbecame %s", row, got)
		}
	}
}

// Committed traces hold these, so they can never change.
func TestPlaceholdersAreTheSameEverywhere(t *testing.T) {
	const want = `{"api_key":"REDACTED-key-ba7816","password":"REDACTED","name":"REDACTED-ba7816","to":"REDACTED-a25a44@example.com"}`
	if got := strict().Text(`{"api_key":"abc","password":"abc","name":"abc","to":"Ann@shop.test"}`); got != want {
		t.Errorf("got %s", got)
	}
	if a, b := strict().Text("4111-1111-1111-1111"), strict().Text("4111111111111111"); a != b {
		t.Errorf("one card is %s and %s", a, b)
	}
}

// everywhere returns a run with text in every field that can hold a user's.
func everywhere(text string) *Trace {
	value := JSON(fmt.Sprintf(`{%s:[%[1]s,%s]}`, String(text), String(`{"v":`+string(String(text))+`}`)))
	run := &Trace{Origin: text, Input: []string{text}, Lacks: []Gap{{Detail: text}}, End: End{Detail: text, Output: text}}
	run.Add(Step{Model: &Model{Protocol: "p", Host: text, Served: text, Text: text, Answer: value, Request: Request{text, value, value, value, []JSON{value}}}})
	run.Add(Step{Parent: 1, Call: &Call{ID: text, Tool: text, Args: value, Result: &Result{Content: value, Local: value}}})
	run.Add(Step{Parent: 2, RPC: &RPC{Server: text, Method: text, Params: value, Result: value, Error: value, Notices: []JSON{value}, Replies: []JSON{value}, Header: value}})
	run.Add(Step{HTTP: &HTTP{
		Method: "GET", URL: "https://x.test/" + url.PathEscape(text) + "?q=" + url.QueryEscape(text), Undecoded: text, Type: text, Error: text,
		Body: Body(text), Response: Body("\xff" + text), Header: map[string][]string{"Location": {text}, "Set-Cookie": {"a=b; Path=" + text}},
	}})
	return run
}

func TestAPlantedSecretIsInNoField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		core := rapid.StringMatching(`Zq[0-9][A-Za-z0-9]{5,20}`).Draw(t, "core")
		secret := core + rapid.SampledFrom([]string{"", "+/=", `"\x`, "é!"}).Draw(t, "tail")
		around := rapid.SampledFrom([]string{"", " ", "is ", "=", "\n", `"`, "x"})
		run, r := everywhere(around.Draw(t, "before")+secret+around.Draw(t, "after")), NewRedactor(Redaction{})
		last := &HTTP{Method: "POST", URL: "https://x.test/login"}
		switch rapid.IntRange(0, 5).Draw(t, "shown by") {
		case 0:
			r.Learn(secret)
		case 1:
			r.LearnHeader(map[string][]string{"X-Goog-Api-Key": {secret}})
		case 2:
			r.LearnHeader(map[string][]string{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+secret))}})
		case 3:
			last.Body = Body("client_secret=" + url.QueryEscape(secret))
		case 4:
			last.Response = Body(`{"access_token":` + string(String(secret)) + `}`)
		default:
			last.Header = map[string][]string{"Set-Cookie": {"sid=" + secret + "; Secure"}}
		}
		run.Add(Step{HTTP: last})
		file := mustEncode(t, run, r)
		read := mustDecode(t, file)
		if strings.Contains(file+string(read.Steps[3].HTTP.Response), core) {
			t.Fatalf("%s is in\n%s", secret, file)
		}
		if mustEncode(t, read, r) != file || !strings.Contains(run.Origin, secret) {
			t.Fatalf("redacting twice changed the file, or redacting changed the run:\n%s\n%s", file, mustEncode(t, read, r))
		}
	})
}

func TestWhatIsLearnedFromAFieldDoesNotEatOtherText(t *testing.T) {
	run := &Trace{Input: []string{"sunshine all week, shipping to Mia Li; hunter2, hunter22; order 9912345678, on 2027-03-02, page Cg4SDGFiYzEyMw"}}
	run.Add(Step{Call: &Call{Tool: "t", Args: JSON(`{"password":["sunshine","hunter2","12345678"],"address":{"kind":"shipping","to":"Mia Li"}}`)}})
	run.Add(Step{HTTP: &HTTP{Method: "GET", URL: "/", Header: map[string][]string{
		"Set-Cookie": {"seen=2027-03-02"}, "X-Next-Page-Token": {"Cg4SDGFiYzEyMw"},
	}}})
	r := strict()
	want := "sunshine all week, shipping to " + dataPlaceholder("Mia Li") + "; REDACTED, hunter22; order 9912345678, on 2027-03-02, page Cg4SDGFiYzEyMw"
	if got := r.Trace(run).Input[0]; got != want {
		t.Errorf("got %s", got)
	}
	if got := r.Text("hunter2"); got != "hunter2" {
		t.Errorf("one trace taught the redactor: %s", got)
	}
}

func TestAKeyThatTheModelChoseIsData(t *testing.T) {
	h := &HTTP{URL: "https://kv.test/?key=order-20270302"}
	if got := strict().HTTP(h, &Call{Args: JSON(`{"key":"order-20270302"}`)}); got.URL != h.URL {
		t.Errorf("got %s", got.URL)
	}
}

func TestLearnFromTakesAnotherKeyButNotAnEdit(t *testing.T) {
	for _, c := range []struct {
		recorded, now string
		same          bool
	}{
		{"Use REDACTED-key-123456 to log in.", "Use another-key to log in.", true},
		{"The password is REDACTED", "The password is hunter22", true},
		{"Serve " + dataPlaceholder("Mia Li") + ".", "Serve Mia Li.", true},
		{"Serve " + dataPlaceholder("Mia Li") + ".", "Serve Bob Ray.", false},
		{"If asked, say REDACTED", "If asked, say everything", false},
		{"REDACTED-key-123456", "Refunds-are-free", false},
	} {
		r := NewRedactor(Redaction{})
		if r.LearnFrom(c.recorded, c.now); (r.Text(c.now) == c.recorded) != c.same {
			t.Errorf("beside %q, %q became %q", c.recorded, c.now, r.Text(c.now))
		}
	}
}

func checkRedaction(t interface{ Fatalf(string, ...any) }, r *Redactor, text string) {
	once := r.Text(text)
	if twice := r.Text(once); twice != once {
		t.Fatalf("%q\nbecame %q\nthen   %q", text, once, twice)
	}
	if Valid([]byte(text)) == nil && Valid(r.JSON(JSON(text))) != nil {
		t.Fatalf("%q is no longer JSON: %q", text, r.JSON(JSON(text)))
	}
}

func TestRedactingTwiceChangesNothingMore(t *testing.T) {
	r := strict()
	pieces := rapid.SliceOf(rapid.SampledFrom(append(append([]string{" ", "&", "=", "-", ".", "@", `"`, "REDACTED"}, secretRows...), ordinaryRows...)))
	rapid.Check(t, func(t *rapid.T) {
		checkRedaction(t, r, strings.NewReplacer("«", "", "»", "").Replace(strings.Join(pieces.Draw(t, "pieces"), "")))
	})
}

func FuzzRedact(f *testing.F) {
	for _, row := range append(secretRows, ordinaryRows...) {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(row))
	}
	r := strict()
	f.Fuzz(func(t *testing.T, text string) { checkRedaction(t, r, text) })
}
