package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := strings.TrimSpace(fixture(t))
	for n := range len(whole) {
		got, err := Decode("t.jsonl", []byte(whole[:n]))
		if got != nil || err == nil || n != 1 && !strings.Contains(err.Error(), "record it again") {
			t.Fatalf("the first %d bytes gave %v, %v", n, got, err)
		}
	}
}

func TestALineThatIsNoJSONIsRefusedAsTorn(t *testing.T) {
	lines := slices.Collect(strings.Lines(fixture(t)))
	for i, line := range lines[1:] {
		for at := range len(line) {
			for _, damaged := range []string{line[:at] + "\n", line[:at] + "}" + line[at:], line[:at] + "\x01" + line[at:]} {
				if json.Valid([]byte(damaged)) || len(damaged) < 3 {
					continue
				}
				text := strings.Join(slices.Concat(lines[:i+1], []string{damaged}, lines[i+2:]), "")
				if _, err := Decode("t.jsonl", []byte(text)); err == nil || !strings.Contains(err.Error(), fmt.Sprintf(":%d: not valid JSON: the trace is torn", i+2)) {
					t.Fatalf("%s gave %v", damaged, err)
				}
			}
		}
	}
}

func TestAMissingOrRepeatedLineIsRefused(t *testing.T) {
	lines := slices.Collect(strings.Lines(fixture(t)))
	for i := range lines {
		for how, edited := range map[string][]string{"missing": slices.Concat(lines[:i], lines[i+1:]), "repeated": slices.Concat(lines[:i+1], lines[i:])} {
			if _, err := Decode("t.jsonl", []byte(strings.Join(edited, ""))); err == nil {
				t.Errorf("line %d is %s, and the trace was read", i+1, how)
			}
		}
	}
}

func TestDamageIsNamedWithItsLine(t *testing.T) {
	deep := func(n int, inner string) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	for _, c := range []struct{ old, with, want string }{
		{`"version":1`, `"version":2`, ":1: the trace has format version 2, and this Retake reads up to 1; upgrade"},
		{`"version":1`, `"version":"1"`, ":1: not a Retake trace"},
		{`{"type":"trace"`, "version https://git-lfs.github.com/spec/v1\n", ":1: the file is a Git LFS pointer"},
		{`{"type":"call"`, "<<<<<<< HEAD\n", ":6: the file holds a merge conflict"},
		{`{"type":"call"`, `{"type":"cal"`, `:6: unknown event type "cal"`},
		{`02T08`, `02 08`, `:1: "time" is "2027-03-02 08:00:00Z"; write it like`},
		{`"turn":1`, `"turn":"one"`, `:5: "turn" cannot be a JSON string`},
		{`"turn":1`, `"turn":-1`, ":5: step 1 has a negative turn"},
		{`"body":"TOS"`, `"body":7`, ":7: "},
		{`"tool":"book"`, `"tool":null`, `:6: a call needs "tool"`},
		{`"content":"sold out",`, ``, `:6: a call needs`},
		{`"protocol":"anthropic-messages"`, `"protocol":null`, `:5: a model step needs "protocol"`},
		{`"method":"POST"`, `"method":null`, `:7: step 3 needs "method"`},
		{`"status":409`, `"status":42`, ":7: step 3 has the status 42"},
		{`"step":2,`, `"step":null,`, ":6: step 0 stands where step 2 belongs"},
		{`"parent":1`, `"parent":2`, ":6: the parent of step 2 must be an earlier step"},
		{`"parent":2`, `"parent":1`, ":7: the parent of step 3 must be a call"},
		{`"step":6,`, `"step":6,"parent":1,`, ":11: the parent of step 6 must be a call"},
		{`"parent":6`, `"parent":3`, ":12: the parent of step 7 must be a model step or a call"},
		{`["m1"]`, `["m9"]`, `:5: it refers to "m9"`},
		{`["m1"]`, `[null]`, `:5: it refers to ""`},
		{`"keep":1`, `"keep":2`, ":11: it keeps 2 messages of step 1"},
		{`"keep":1`, `"keep":-1`, ":11: it keeps -1 messages"},
		{`"extends":1`, `"extends":2`, ":11: it keeps 1 messages of step 2"},
		{`"extends":1,`, ``, ":11: it keeps 1 messages of step 0"},
		{`"t1/value"`, `"t1/value/3"`, `:5: it refers to "t1/value/3"`},
		{`"t1/value"`, `"m2/value"`, `:5: it refers to "m2/value"`},
		{`"t1/value"`, `"1/answer"`, `:5: a "$same" reference leads back to itself`},
		{`"t1/value"`, `"1/answer/echo"`, `:5: a "$same" reference leads back to itself`},
		{`"t1/value"`, `"t1/value","more":1`, `:5: a "$same" reference holds an address and nothing else`},
		{`{"to":"TOS"}`, deep(100_000, ""), ":6: JSON nested more than 256 levels deep"},
		{`{"to":"TOS"}`, `[` + deep(200, "1") + `,` + deep(200, `{"$same":"2/args/0"}`) + `]`, ":6: JSON nested more than 256"},
		{`Tromsø`, "Troms\xf8", ":1: the text is not UTF-8"},
		{`"ms":90}`, `"ms":90}` + "\n" + `{"type":"trace","version":1}`, ":16: a file holds one trace"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(strings.Replace(fixture(t), c.old, c.with, 1), "\n", lineEnd)
			if _, err := Decode("t.jsonl", []byte(text)); err == nil || !strings.Contains(err.Error(), "t.jsonl"+c.want) {
				t.Errorf("%s as %.40s, lines ending in %q: got %v, want %s", c.old, c.with, lineEnd, err, c.want)
			}
		}
	}
}

func TestAReferenceBombIsRefused(t *testing.T) {
	levels := []string{`"` + strings.Repeat("x", 99) + `"`}
	for n := range 40 {
		levels = append(levels, fmt.Sprintf(`[{"$same":"m1/value/%d"},{"$same":"m1/value/%d"}]`, n, n))
	}
	text := `{"type":"trace","version":1}` + "\n" + `{"type":"message","id":"m1","value":[` + strings.Join(levels, ",") + "]}\n" + `{"type":"end"}`
	if _, err := decode("t.jsonl", []byte(text), 1<<20); !errors.Is(err, errTooLarge) {
		t.Fatal(err)
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	clean := fixture(t)
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(clean)
		return text
	}
	var pretty bytes.Buffer
	for line := range strings.Lines(clean) {
		if err := json.Indent(&pretty, []byte(line), "", "  "); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range map[string]string{
		"BOM": "\xef\xbb\xbf" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines": "\n" + strings.ReplaceAll(clean, "\n", " \n\n"), "no last line end": strings.TrimSpace(clean),
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
		"pretty":         pretty.String(),
		"Python":         strings.NewReplacer(`\":"`, `\":"`, `":"`, `": "`, `,"`, `, "`, "ø", `\u00f8`).Replace(clean),
		"unknown field":  strings.Replace(clean, `"step":2,`, `"step":2,"later":[1],`, 1),
		"no step count":  strings.Replace(clean, `"steps":9,`, ``, 1),
		"null for empty": strings.Replace(clean, `"provider":true`, `"provider":true,"result":null,"id":null`, 1),
	} {
		if diff := cmp.Diff(mustDecode(t, clean), mustDecode(t, text)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUTF16WithoutAMarkIsRefused(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(fixture(t))
		if _, err := Decode("t.jsonl", []byte(text)); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
			t.Errorf("the error is %v", err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fixture(f))
	f.Add(`{"type":"trace","version":1}` + "\n" + `{"type":"call","step":1,"tool":"","args":[{"\u0024same":1},{"$same":"1/args/0"}]}` + "\n" + `{"type":"end"}`)
	f.Fuzz(func(t *testing.T, text string) {
		run, err := decode("t.jsonl", []byte(text), 1<<20)
		if err != nil {
			return
		}
		decisions := new(Rules).Decisions(run)
		again := mustDecode(t, mustEncode(t, run, nil))
		if got := new(Rules).Decisions(again); len(got) != len(decisions) {
			t.Fatalf("%d decisions became %d", len(decisions), len(got))
		}
		if once := mustEncode(t, again, nil); mustEncode(t, mustDecode(t, once), nil) != once {
			t.Fatalf("writing is not stable:\n%s", once)
		}
	})
}
