package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestWhenTwoCallsAreTheSame(t *testing.T) {
	rules := Rules{Tools: map[string]ToolRule{"t": {Ignore: []string{"nonce", "items.note", "by.*.at"}}}}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"qty": 2, "sku": "K1"}`, `{"sku":"K1","qty":2}`, true},
		{``, `{}`, true},
		{`"{\"id\":"`, `{}`, false},
		{`{"n":5}`, `{"n":5.0}`, true},
		{`{"n":5}`, `{"n":"5"}`, false},
		{`{"n":7300000000000000001}`, `{"n":7300000000000000002}`, false},
		{`{"n":null}`, `{}`, false},
		{`[1,2]`, `[2,1]`, false},
		{`"é/😀\n"`, `"\u00E9\/\ud83d\ude00\u000a"`, true},
		{`"\ud800"`, `"\ud801"`, false},
		{`"\ud800<"`, `"\uD800\u003c"`, true},
		{`"�😀"`, `"\ufffd\ud83d\ude00"`, true},
		{`{"nonce":1,"items":[{"id":1,"note":"a"}],"by":{"x":{"at":1}}}`, `{"items":[{"id":1}],"by":{"x":{"at":2}}}`, true},
		{`{"note":"a"}`, `{"note":"b"}`, false},
		{`{"inner":{"nonce":1}}`, `{"inner":{"nonce":2}}`, false},
	} {
		if a, b := rules.Key("t", JSON(c.a)), rules.Key("t", JSON(c.b)); (a == b) != c.same {
			t.Errorf("%s and %s have the keys %s and %s", c.a, c.b, a, b)
		}
	}
}

func TestNumbersAreEqualByExactValue(t *testing.T) {
	number := rapid.StringMatching(`-?(0|[1-9][05]{0,22})(\.[05]{1,22})?([eE][+-]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		text := number.Draw(t, "number")
		want, _ := new(big.Rat).SetString(text)
		got := string(Canonical(JSON(text)))
		value, ok := new(big.Rat).SetString(got)
		if other := string(Canonical(JSON(want.FloatString(130)))); !ok || value.Cmp(want) != 0 || other != got {
			t.Fatalf("%s became %s, and written out it became %s", text, got, other)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	for _, seed := range append(hostileScalars, ` {"b":[1e2,0.50],"a":{"a":1,"a":2},"\ud800":1,"\ud801":2}`) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if Valid(raw) != nil || !utf8.Valid(raw) {
			return
		}
		once := Canonical(raw)
		if !json.Valid(once) || !bytes.Equal(Canonical(once), once) {
			t.Fatalf("%s became %s, then %s", raw, once, Canonical(once))
		}
		var before, after any
		if json.Unmarshal(raw, &before) == nil && json.Unmarshal(once, &after) == nil && !reflect.DeepEqual(before, after) {
			t.Fatalf("%s became another value, %s", raw, once)
		}
	})
}

func multipartForm(boundary, name, value string) HTTP {
	return HTTP{URL: "https://shop.test/", Type: "multipart/form-data; boundary=" + boundary, Body: Body(fmt.Sprintf(
		"--%s\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n--%[1]s--\r\n", boundary, name, value))}
}

func TestWhenTwoRequestsAreTheSame(t *testing.T) {
	rules := Rules{Services: []ServiceRule{{Host: "shop.test", Ignore: []string{"ts"}}}}
	at := func(url string) HTTP { return HTTP{URL: url} }
	get := func(rest string) HTTP { return at("https://shop.test/" + rest) }
	post := func(kind, body string) HTTP { return HTTP{URL: "https://shop.test/", Type: kind, Body: Body(body)} }
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct {
		a, b HTTP
		same bool
	}{
		{get("?a=1&b=x+y"), get("?b=x%20y&a=1&ts=9"), true},
		{get("?a=1&a=2"), get("?a=2&a=1"), false},
		{get("?a=x;y&b=5%&ts=1"), get("?ts=2&b=5%&a=x;y"), true},
		{get("?ts=1"), at("https://ann:pw@SHOP.test:443"), true},
		{get(""), at("https://shop.test:80/"), false},
		{get("a%2Fb"), get("a/b"), false},
		{get("?key=canary-key-1"), get("?key=another-key-2"), true},
		{get("?api_key=a"), get("?api_key=b"), true},
		{get("?key=color"), get("?key=size"), false},
		{get("?key=reports/q1.pdf"), get("?key=reports/q2.pdf"), false},
		{get("?appid=570"), get("?appid=730"), false},
		{get("?page_token=Cg4SDGFiYzEyMw"), get("?page_token=Cg4SDGFiYzQ1Ng"), false},
		{post("", `{"token":"ETH"}`), post("", `{"token":"USDC"}`), false},
		{post("", `{"secret":"no"}`), post("", `{"secret":"yes"}`), false},
		{post("", `{"a":1.0,"ts":1}`), post("application/json", `{"ts":2, "a":1}`), true},
		{post(form, "a=1&client_secret=x&ts=1"), post(form, "client_secret=y&a=1"), true},
		{post(form, "a=1"), post(form, "a=2"), false},
		{post("", "\xff"), post("", "\xfe"), false},
		{post("", "\"\xff\""), post("", "\"\xfe\""), false},
		{multipartForm("x", "f", "\xff"), multipartForm("y", "f", "\xff"), true},
		{multipartForm("x", "f", "\xff"), multipartForm("x", "f", "\xfe"), false},
	} {
		key := func(h HTTP) string {
			name, args := rules.Request((*Redactor)(nil).HTTP(&h, nil))
			return name + " " + string(args)
		}
		if a, b := key(c.a), key(c.b); (a == b) != c.same {
			t.Errorf("want the same: %v, got\n%s\n%s", c.same, a, b)
		}
	}
}

func TestTheEffectOfARequest(t *testing.T) {
	rules := Rules{Tools: map[string]ToolRule{"search": {Effect: EffectRead}}, Services: []ServiceRule{
		{Method: "POST", Host: "*.shop.test", Path: "/v1/*/find", Effect: EffectRead}, {Host: "log.test:443", Effect: EffectNone},
	}}
	for row, want := range map[string]Effect{
		"POST https://eu.shop.test/v1/a/find/b -": EffectRead, "POST https://eu.shop.test/v1/a/finder -": EffectWrite,
		"PUT https://eu.shop.test/v1/a/find -": EffectWrite, "POST https://myshop.test/v1/a/find -": EffectWrite,
		"POST https://LOG.test/x book": EffectNone, "POST http://log.test/x -": EffectWrite,
		"GET https://x.test/ -": EffectRead, "GET https://x.test/ book": EffectWrite, "POST https://x.test/ search": EffectRead,
	} {
		words := strings.Fields(row)
		var cause *Call
		if words[2] != "-" {
			cause = &Call{Tool: words[2]}
		}
		if got := rules.RequestEffect(&HTTP{Method: words[0], URL: words[1]}, cause); got != want {
			t.Errorf("%s: got %s, want %s", row, got, want)
		}
	}
}

func TestDecisionsListACarriedCallOnceAndKeepIgnoredFieldsForExpectations(t *testing.T) {
	rules := Rules{
		Tools: map[string]ToolRule{"shop__book": {Ignore: []string{"ts"}}}, Errors: regexp.MustCompile("^Error"),
		Services: []ServiceRule{{Host: "shop.test", Ignore: []string{"ts"}}},
	}
	rpc := func(params string) Step {
		return Step{Parent: 2, RPC: &RPC{Via: ViaMCP, Method: ToolsCall, Params: JSON(params), Result: JSON(`{"content":[]}`)}}
	}
	run := &Trace{}
	for _, step := range []Step{
		{Model: &Model{Text: " On it. "}},
		{Parent: 1, Call: &Call{Tool: "shop__book", Args: JSON(`{"id":1,"ts":1}`), Result: &Result{Content: String("Error: full")}}},
		rpc(`{"name":"book","arguments":{"id":1,"ts":2}}`),
		rpc(`{"name":"book","arguments":{"id":1,"ts":3}}`), // sent twice, it is booked twice
		rpc(`{"name":"ook"}`),
		{RPC: &RPC{Via: ViaMCP, Method: "tools/list"}},
		{HTTP: &HTTP{Method: "POST", URL: "https://shop.test/pay?ts=4", Body: Body(`{"eur":9,"ts":5}`), Status: 402}},
		{Parent: 1, Call: &Call{Tool: "web", Provider: true}},
	} {
		run.Add(step)
	}
	var got []string
	for _, d := range rules.Decisions(run) {
		got = append(got, fmt.Sprintf("%d %s %s|%s|%s %v", d.Step, d.Kind, d.Key, d.Whole, d.Effect, d.Refused))
	}
	if diff := cmp.Diff([]string{
		"1 reply reply\x00On it.|| false",
		`2 call shop__book {"id":1}|{"id":1,"ts":1}|write true`,
		`4 request book {"id":1}|{"id":1,"ts":3}|write false`,
		`5 request ook {}|{}|write false`,
		`7 request POST https://shop.test/pay {"body":{"eur":9}}|{"body":{"eur":9,"ts":5},"query":{"ts":"4"}}|write true`,
		`8 call web {}|{}|read false`,
	}, got); diff != "" {
		t.Error(diff)
	}
}
