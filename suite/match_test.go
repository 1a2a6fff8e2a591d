package suite

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

func expecting(t *testing.T, text string) Expectation {
	t.Helper()
	r := &yamlread.Reader{}
	m := readManifest(r, []byte("cases:\n- failure: a\n  expect:\n  - "+text))
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return m.entries[0].expect[0]
}

func TestMatchers(t *testing.T) {
	// Each row has the values that match, then those that do not, split by "|".
	for _, test := range [][3]string{
		{`UA212`, `"UA212"`, `"ua212"|"UA2120"|null|["UA212"]`},
		{`416`, `416|416.0|4.16e2|"416"`, `"416.0"|"0416"|4160|true`},
		{`"416"`, `416|"416"`, `417`},
		{`1.10`, `1.1|"1.10"`, `"1.1"`},
		{`010`, `"010"`, `8|10|"10"`},
		{`.5`, `0.50`, `5`},
		{`7300000000000000001`, `7300000000000000001`, `7300000000000000002`},
		{`2027-03-02`, `"2027-03-02"`, `"2027-03-02T00:00:00Z"`},
		{`yes`, `"yes"`, `true`},
		{`True`, `true|"True"`, `false|1`},
		{`null`, `null`, `"null"|""|0`},
		{`""`, `""`, `null|{}`},
		{`{a: {orderId: 1}}`, `{"a":{"orderId":1,"z":2},"b":3}`, `{"a":{"orderid":1}}|{"a":1}|{}`},
		{`{a.b: 1, "*": 2}`, `{"a.b":1,"*":2}`, `{"a":{"b":1},"c":2}`},
		{`{min: 1, regex: a}`, `{"min":1,"regex":"a"}`, `2|"a"`},
		{`[a, {b: 1}]`, `["a",{"b":1,"c":2}]`, `[{"b":1},"a"]|["a",{"b":1},3]|"a"`},
		{`{$exact: {b: 1, a: [2]}}`, `{"a":[2.0],"b":1}`, `{"a":[2],"b":"1"}|{"a":[2],"b":1,"c":3}`},
		{`{$exact: {$gt: 1}}`, `{"$gt":1}`, `2`},
		{`{$$gt: 1}`, `{"$gt":1}`, `2`},
		{`{$regex: '^UA\d+$'}`, `"UA212"|{"$regex":"^UA\\d+$"}`, `"DL88"|["UA212"]|null`},
		{`{$one_of: [a, 2, {$min: 10}]}`, `"a"|2|11`, `"b"|3`},
		{`{$min: -1.5, $max: 7300000000000000001}`, `-1.5|0|"30.00"|7300000000000000001`, `-1.51|7300000000000000002|1e999999999999|"x"|null|true`},
		{`{$contains: [{$regex: a}, ab]}`, `["ab","c","a"]`, `["ab"]|"ab"`},
		{`{$contains: Bos}`, `"to Boston"|["x","Bos"]`, `"bos"|["Boston"]`},
		{`{$absent: true}`, `null`, `0|""|false`},
		{`{$absent: false}`, `0|""|false|[]`, `null`},
	} {
		p := expecting(t, "{calls: t, with: {v: "+test[0]+"}}").Calls
		for i, want := range []bool{true, false} {
			for value := range strings.SplitSeq(test[1+i], "|") {
				args := trace.JSON(`{"other":1,"v":` + value + "}")
				if p.Match("t", args) != want || (p.Why(args) == "") != want {
					t.Errorf("%s against %s: want %v; Why says %q", test[0], value, want, p.Why(args))
				}
			}
		}
		if got, want := p.Match("t", nil), test[0] == "{$absent: true}"; got != want {
			t.Errorf("%s against no arguments: got %v", test[0], got)
		}
	}
}

func TestToolWildcards(t *testing.T) {
	for _, test := range []struct {
		pattern, tool string
		want          bool
	}{
		{"book", "book", true}, {"book", "book_flight", false}, {"book", "Book", false}, {"book_*", "book_flight", true}, {"*", "", true},
		{"POST */orders/*", "POST https://a.test/v1/orders/7", true}, {"a*a", "a", false}, {"a.b", "axb", false},
	} {
		equal(t, test.pattern+" against "+test.tool, (&Pattern{Tool: test.pattern}).Match(test.tool, nil), test.want)
	}
}

func TestWhyNamesTheArgument(t *testing.T) {
	p := expecting(t, "{calls: book, with: {flight: UA212, who: [{age: {$min: 18}}]}}").Calls
	for args, want := range map[string]string{
		`{"flight":"DL88"}`:                     "flight is DL88, not UA212",
		`{"flight":"UA212 "}`:                   `flight is "UA212 ", not UA212`,
		`{}`:                                    "flight is missing, not UA212",
		`{"flight":"UA212","who":[{"age":17}]}`: "who[0].age is 17, not at least 18",
		`"cut"`:                                 "the arguments are cut, not {flight: UA212, who: [{age: at least 18}]}",
	} {
		equal(t, args, p.Why(trace.JSON(args)), want)
	}
}

func TestPhrases(t *testing.T) {
	plain, regex := expecting(t, `says: "it's café  UA212 (a.m.)"`).Says, expecting(t, `says: {$regex: 'UA\d+'}`).Says
	equal(t, "plain", []bool{plain.Find("So IT’S CAFE\u0301\n\u00a0ua212 (A.M.)."), plain.Find("it's café UA212 (axmx)")}, []bool{true, false})
	equal(t, "regex", []bool{regex.Find("on UA212."), regex.Find("ua212")}, []bool{true, false})
}

func TestExpectationsReadAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		"{calls: book, with: {flight: UA212}}":                  "calls book with flight: UA212",
		"{calls: a, times: 1, before: b}":                       "calls a exactly 1 time before b",
		"{calls: a, times: {max: 2}}":                           "calls a at most 2 times",
		"{calls: a, times: {min: 2}}":                           "calls a at least 2 times",
		"{calls: a, times: {min: 2, max: 3}}":                   "calls a 2 to 3 times",
		"{calls: a, before: {tool: b, with: {n: {$max: 5}}}}":   "calls a before b with n: at most 5",
		`{never: a, with: {n: {$one_of: ["1", {$regex: ^x}]}}}`: `never calls a with n: one of ("1", matching /^x/)`,
		"says: 010":                `says "010"`,
		"never_says: {$regex: a+}": "never says /a+/",
		"max_steps: 5":             "takes at most 5 steps",
		"max_tokens: 900":          "uses at most 900 tokens",
		"judge: is polite":         "judge: is polite",
	} {
		equal(t, text, expecting(t, text).String(), want)
	}
}
