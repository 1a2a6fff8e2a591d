package volatile

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/retake/retake/suite/trace"
)

func TestFreshIn(t *testing.T) {
	for _, row := range []struct {
		why, old, new string
		// want is nil where the texts differ in more than ids and times.
		want []string
	}{
		{"a UUID", "n/0b5e1c1a-9f0e-4c55-8a2b-3d6f7e8a9b01", "n/7c9e6679-7425-40de-944b-e07fc1f90ae7",
			[]string{"7c9e6679-7425-40de-944b-e07fc1f90ae7"}},
		{"hex and a Unix time", "req_a1b2c3 at 1900000000.5", "req_9f8e7d at 1900000001.25",
			[]string{"9f8e7d", "1900000001.25"}},
		{"hex that happens to be all digits", "12345678", "9f8e7d6c", []string{"9f8e7d6c"}},
		{"an ISO time", "<at>2031-04-02T08:00:00.1Z</at>", "<at>2031-04-02T08:00:01Z</at>", []string{"2031-04-02T08:00:01Z"}},
		{"an HTTP date", "Wed, 02 Apr 2031 08:00:00 GMT", "Wed, 02 Apr 2031 08:00:02 GMT",
			[]string{"Wed, 02 Apr 2031 08:00:02 GMT"}},
		{"a duration", "3 passed in 0.12s", "3 passed in 0.3s", []string{"0.3s"}},
		{"an id with punctuation", "id V1StGXR8_Z5jdHi6B-myT.", "id Uakg-b_J5m9g0JDMbcJqL.", []string{"Uakg-b_J5m9g0JDMbcJqL"}},
		{"a random number is one value, with its point", "r=0.1119030821", "r=0.40977706381", []string{"0.40977706381"}},
		{"an amount with cents", "pay 40.50", "pay 40.99", nil},
		{"an amount", "pay 1200", "pay 3400", nil},
		{"a word", "to Stockholm", "to Amsterdam", nil},
		{"a set in another order", "file12.py file13.py", "file13.py file12.py", nil},
		{"an id beside another amount", "a1b2c3d4 pays 12", "9f8e7d6c pays 13", nil},
		{"an edited name", "report-2031-north", "report-2031-south", nil},
	} {
		found, ok := FreshIn(row.old, row.new)
		var got []string
		for _, v := range found {
			got = append(got, v.New)
			shape := regexp.MustCompile("^(?:" + v.Shape + ")$")
			if !shape.MatchString(v.Old) || !shape.MatchString(v.New) || row.new[v.Start:][:len(v.New)] != v.New {
				t.Errorf("%s: %+v does not describe its values", row.why, v)
			}
		}
		if !slices.Equal(got, row.want) || ok != (row.want != nil) {
			t.Errorf("%s: got %q, %t", row.why, got, ok)
		}
	}
}

func TestClockIn(t *testing.T) {
	start := time.Date(2031, 4, 2, 8, 0, 10, 0, time.UTC)
	for text, want := range map[string]int{
		"1932883211":                1,
		"1932883211000":             1,
		"2031-04-02T10:00:11+02:00": 1,
		"on 2031-04-02 at 08:00":    2,
		"2031-04-03 and 09:17":      0,
		"2031-04-02T07:13:00Z":      0,
		"call 1234567890":           0,
	} {
		if got := ClockIn(text, start, start.Add(3*time.Second)); len(got) != want {
			t.Errorf("%s: got %+v, want %d", text, got, want)
		}
	}
}

func TestMasksPairValuesByKey(t *testing.T) {
	const otherOrder = "id-0b5e1c1a9f0e4c558a2b"
	rules := Rules{
		Masks:  []*regexp.Regexp{regexp.MustCompile(`id-\w+`)},
		IsData: func(value string) bool { return value == otherOrder },
	}
	for _, row := range []struct{ why, recorded, sent, want string }{
		{"members in another order", `{"a":"id-1","b":"id-2"}`, `{"b":"id-8","a":"id-9"}`, `{"b":"id-2","a":"id-1"}`},
		{"the same inside a string", `"{\"a\": \"id-1\", \"b\": \"id-2\"}"`, `"{\"b\": \"id-8\", \"a\": \"id-9\"}"`,
			`"{\"b\": \"id-2\", \"a\": \"id-1\"}"`},
		{"a list keeps its order", `["id-1","id-2"]`, `["id-8","id-9"]`, `["id-1","id-2"]`},
		{"a text that has moved under another key", `"id-1"`, `[{"text":"id-9"}]`, `[{"text":"id-1"}]`},
		{"an id of the recorded world is data", `"id-1"`, `"` + otherOrder + `"`, `"` + otherOrder + `"`},
	} {
		if got := rules.Result(trace.JSON(row.sent), trace.JSON(row.recorded)); string(got) != row.want {
			t.Errorf("%s: got %s", row.why, got)
		}
	}
}
