package trace

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// sending returns a redacted run of one call, which sends a request with each list of "Name: value" lines.
func sending(requests ...string) *Trace {
	t := &Trace{}
	call := t.Add(Step{Call: &Call{Tool: "pay", Args: JSON("{}")}})
	for _, lines := range requests {
		header := http.Header{"Content-Type": {"application/json"}}
		for line := range strings.Lines(lines) {
			name, value, _ := strings.Cut(line, ":")
			header.Set(name, strings.TrimSpace(value))
		}
		h := &HTTP{Method: "POST", URL: "https://bank.test/pay", Type: header.Get("Content-Type"), Body: Body(`{"n":1}`)}
		h.SetRequestHeader(header)
		t.Add(Step{Parent: call.N, HTTP: h})
	}
	return NewRedactor(Redaction{}).Trace(t)
}

func TestWhichHeadersMakeAnotherRequest(t *testing.T) {
	const hexKey = "X-Box: 5f4dcc3b5aa765d61d8327deb882cf9"
	toolRule := func(rule ToolRule) Rules { return Rules{Tools: map[string]ToolRule{"pay": rule}} }
	for _, row := range []struct {
		why, old, new string
		rules         Rules
		same, noted   bool
	}{
		{why: "another tenant", old: "X-Tenant: eu", new: "X-Tenant: us"},
		{why: "a dropped tenant", old: "X-Tenant: eu"},
		{why: "the case of a name does not count", old: "X-Tenant: eu", new: "x-tenant: eu", same: true},
		{why: "an added header is only shown", new: "X-Feature: on", same: true, noted: true},
		{why: "an added range asks for other bytes", new: "Range: bytes=0-3"},
		{why: "an added condition may be refused", new: `If-Match: "v1"`},
		{why: "an added override is another method", new: "X-HTTP-Method-Override: DELETE"},
		{why: "JSON that is no longer sent as JSON", new: "Content-Type: text/plain"},
		{why: "a charset says nothing new", new: "Content-Type: application/json; charset=utf-8", same: true},
		{why: "another format is asked for", old: "Accept: text/csv", new: "Accept: application/xml"},
		{
			why: "another HTTP library", same: true,
			old: "User-Agent: axios/1\nAccept: application/json, text/plain, */*",
			new: "User-Agent: node\nAccept: */*\nAccept-Language: *\nSec-Fetch-Mode: cors",
		},
		{
			why: "tracing, dates and an SDK's own", same: true,
			old: "Traceparent: 1\nX-Amz-Date: 1\nAmz-Sdk-Request: 1\nIdempotency-Key: 1\nX-Ms-Client-Request-Id: 1",
			new: "Traceparent: 2\nX-Amz-Date: 2\nAmz-Sdk-Request: 2\nIdempotency-Key: 2\nX-Ms-Client-Request-Id: 2",
		},
		{why: "a date that is data", old: "X-Effective-Date: 2031-01-01", new: "X-Effective-Date: 2031-01-02"},
		{why: "another credential", old: "Authorization: Bearer a1b2c3d4", new: "Authorization: x", same: true},
		{why: "a credential is no part of the key", old: "X-Api-Key: a1b2c3d4", same: true},
		{why: "a dummy under a vague name", old: "X-Auth-Key: a1b2c3d4e5", new: "X-Auth-Key: test", same: true},
		{why: "data under a vague name", old: "X-Partition-Key: north", new: "X-Partition-Key: south"},
		{why: "a long id is compared by its digest", old: hexKey + "9", new: hexKey + "8"},
		{why: "and equals itself", old: hexKey + "9", new: hexKey + "9", same: true},
		{
			why: "a tool ignores it", old: "X-Run: 1", new: "X-Run: 2", same: true,
			rules: toolRule(ToolRule{Ignore: []string{"X-Run"}}),
		},
		{
			why: "a service ignores it, so it is not even shown", new: "X-Run: 2", same: true,
			rules: Rules{Services: []ServiceRule{{Host: "bank.test", Ignore: []string{"x-run"}}}},
		},
		{
			why: "a tool skips the gate", old: "X-Tenant: eu", new: "Range: bytes=0-3", same: true,
			rules: toolRule(ToolRule{Skip: []Gate{GateHeaders}}),
		},
		{why: "the suite does", old: "X-Tenant: eu", same: true, rules: Rules{Skip: []Gate{GateHeaders}}},
	} {
		old, new, notes := row.rules.Comparable(sending(row.old), sending(row.new))
		before := row.rules.Decisions(old)[1].Key
		after := row.rules.Decisions(new)[1].Key
		if (before == after) != row.same || (notes != nil) != row.noted {
			t.Errorf("%s:\n%s\n%s\nnotes: %q", row.why, before, after, notes)
		}
	}
}

func TestAHeaderThatTellsTwoRecordedRequestsApartIsNeverAnAddedOne(t *testing.T) {
	var rules Rules
	fitted, note := rules.RecordedHeaders(sending("", "X-Tenant: eu")).Fit(sending("X-Tenant: us").Steps[1].HTTP, nil)
	if fitted.RequestHeader["x-tenant"] != "us" || note != "" {
		t.Errorf("got %v, %q", fitted.RequestHeader, note)
	}
}

func TestAHeaderIsAnAddedOneAlsoWhereThePathHasAnotherID(t *testing.T) {
	var rules Rules
	recording := sending("")
	recording.Steps[1].HTTP.URL += "/a1"
	sent := sending("X-Caller: bot").Steps[1].HTTP
	sent.URL += "/b2"
	if fitted, _ := rules.RecordedHeaders(recording).Fit(sent, nil); len(fitted.RequestHeader) > 0 {
		t.Errorf("got %v", fitted.RequestHeader)
	}
}

func TestATraceWithoutHeadersComparesNone(t *testing.T) {
	var rules Rules
	with := sending("X-Tenant: eu\nRange: bytes=0-3")
	without := with.WithoutHeaders()
	fitted, _ := rules.RecordedHeaders(without).Fit(with.Steps[1].HTTP, nil)
	if _, args := rules.Request(fitted); string(args) != `{"body":{"n":1}}` {
		t.Errorf("a take's request is %s", args)
	}
	old, new, _ := rules.Comparable(with, without)
	if before, after := rules.Decisions(old)[1].Key, rules.Decisions(new)[1].Key; before != after {
		t.Errorf("%s is not %s", before, after)
	}
}

func TestATraceKeepsOnlyTheNameOfACredential(t *testing.T) {
	for _, row := range []struct {
		why, header string
		want        []string
	}{
		{"the usual one", "Authorization: Bearer canary1", []string{"authorization"}},
		{"a cookie", "Cookie: a=canary", []string{"cookie"}},
		{"a token", "X-Shopify-Access-Token: canary", []string{"x-shopify-access-token"}},
		{"a generated key", "DD-Application-Key: canary12", []string{"dd-application-key"}},
		{"known by its shape", "X-Who: sk-canary0123456789abcdef", []string{"x-who"}},
		{"what may be a key is hidden, and compared", "X-Who: canary0123456789abcdef", nil},
		{"an unset variable", "Authorization: Bearer None", nil},
		{"an empty one", "Authorization: Bearer", nil},
	} {
		data, err := Encode(sending(row.header), nil)
		if err != nil {
			t.Fatal(err)
		}
		stored, err := Decode("a.jsonl", data)
		if err != nil {
			t.Fatal(err)
		}
		h := stored.Steps[1].HTTP
		if strings.Contains(string(data), "canary") || !slices.Equal(h.Credentials, row.want) || h.RequestHeader == nil {
			t.Errorf("%s: %s", row.why, data)
		}
	}
}

func TestAPlainCookieThatIsSentBackIsNoSecretElsewhere(t *testing.T) {
	run := &Trace{End: End{Output: "region=eu"}}
	run.Add(Step{HTTP: &HTTP{RequestHeader: map[string]string{"cookie": "region=eu"}}})
	if got := NewRedactor(Redaction{}).Trace(run).End.Output; got != "region=eu" {
		t.Errorf("got %s", got)
	}
}

func TestTheDocsListEveryIncidentalHeader(t *testing.T) {
	page, err := os.ReadFile("../../docs/tools.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, pattern := range incidentalHeaders {
		if !strings.Contains(strings.ToLower(string(page)), "`"+pattern+"`") {
			t.Errorf("docs/tools.md lacks %s", pattern)
		}
	}
}
