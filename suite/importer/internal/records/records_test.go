package records

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestARecordPastTheLimitIsSkipped(t *testing.T) {
	s := NewScanner(Text(strings.NewReader(`{"a":"`+strings.Repeat("x", 3<<20)+"\"}\n{}")), 1<<20)
	if r, _ := s.Next(); r.Err == nil || !strings.Contains(r.Err.Error(), "limit of 1 MiB") {
		t.Errorf("first record: %v", r.Err)
	}
	if r, _ := s.Next(); r.Text != "{}" || r.Line != 2 {
		t.Errorf("second record: %+v", r)
	}
}

func TestYAMLKeepsDigitsAndTheStringsOfOlderYAML(t *testing.T) {
	got, err := YAML(strings.NewReader(
		"z: 7300000000000000001\nbig: 123456789012345678901234567890\na: [1.50, 1e3, '5', 2026-03-01, null, True]"))
	const want = `{"z":7300000000000000001,"big":123456789012345678901234567890,"a":[1.50,"1e3","5","2026-03-01",null,true]}`
	if err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("[{\"a\":\"\\\"]\"},\n[1],2]\n{\"b\":\r{}\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := NewScanner(Text(strings.NewReader(text)), 1<<20)
		for r, ok := s.Next(); ok; r, ok = s.Next() {
			if r.Err == nil && trace.Valid([]byte(r.Text)) != nil {
				t.Errorf("%q passed for JSON", r.Text)
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &a [1, 2.5, !!binary /w==, {b: ~}]\nc: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		if out, err := YAML(strings.NewReader(text)); err == nil && trace.Valid([]byte(out)) != nil {
			t.Errorf("%q is no JSON", out)
		}
	})
}
