package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func names(cases []*Case) (list []string) {
	for _, c := range cases {
		list = append(list, c.Name)
	}
	return list
}

func TestEqualStemsGetDistinctNames(t *testing.T) {
	files := []string{"t/eu/refund.jsonl", "t/us/refund.jsonl", "t/us/book.v2.jsonl", "t/a/x/pay.jsonl", "t/b/x/pay.jsonl", "t/us/taken.jsonl"}
	s := mustLoad(t, "cases:\n- baseline: t/**/*.jsonl\n- {baseline: other.jsonl, name: taken}", files...)
	equal(t, "names", names(s.Cases), []string{"a/x/pay", "b/x/pay", "eu/refund", "book.v2", "us/refund", "us/taken", "taken"})
}

func TestAFileIsOneCase(t *testing.T) {
	s := mustLoad(t, `cases:
- {failure: t/bad-*.jsonl, expect: [says: sorry]}
- {baseline: t/a*.jsonl, compare: exact, expect: [says: a]}
- {baseline: t, takes: 2, expect: [says: all]}
- {baseline: ./t/own.jsonl, takes: 9}
- {failure: t/locked.jsonl, fixed: t/locked.fixed.jsonl}
`, "t/a.jsonl", "t/b.jsonl", "t/bad-1.jsonl", "t/own.jsonl", "t/locked.jsonl", "t/locked.fixed.jsonl", "t/._a.jsonl", "t/.retake/takes/a.jsonl", "t/notes.md")
	var got []string
	for _, c := range s.Cases {
		got = append(got, fmt.Sprintln(c.Name, c.Kind, c.Line, c.Compare, c.Takes, c.Expect))
	}
	equal(t, "cases", strings.Join(got, ""), `bad-1 failure 2 writes 0 [says "sorry"]
a baseline 4 exact 2 [says "a" says "all"]
b baseline 4 writes 2 [says "all"]
own baseline 5 writes 9 []
locked failure 6 writes 0 []
`)
}

func TestGlobCharactersInRealNames(t *testing.T) {
	folder(t, "")
	put(t, "[app]/retake.yaml", "cases: [{baseline: 'a[1].jsonl'}, {baseline: '[t]'}, {baseline: ../up/*.jsonl}]")
	for _, file := range []string{"[app]/a[1].jsonl", "[app]/[t]/b.jsonl", "up/c.jsonl"} {
		put(t, file, "")
	}
	s, err := Load("[app]/retake.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", names(s.Cases), []string{"a[1]", "b", "c"})
}

func TestABrokenLinkDoesNotShrinkTheSuite(t *testing.T) {
	folder(t, "cases: [{baseline: '*.jsonl'}]", "a.jsonl")
	if err := os.Symlink("nowhere", "b.jsonl"); err != nil {
		t.Skip(err)
	}
	s, err := Load(FileName)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, s.Missing(s.Cases), "b.jsonl is missing")
}

const aDigest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

const lockHead = "version 1\nsuite 0123456789abcdef\n"

func TestGlobsExpandOverTheLockFile(t *testing.T) {
	folder(t, "store: s\ncases: [{baseline: '**/g*.jsonl'}, {baseline: folder}]", "t/g-local.jsonl")
	put(t, LockName, "\ufeff"+lockHead+"\r\n"+aDigest+" t/g stored.jsonl\r\n"+aDigest+" ../g-outside.jsonl\n"+aDigest+" folder/x/f.jsonl\n"+aDigest+" t/other.jsonl")
	s, err := Load(FileName)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", names(s.Cases), []string{"g stored", "g-local", "f"})
	wantError(t, s.Missing(s.Cases), `t/g stored.jsonl is missing; run "retake store pull"`)
}

func TestABadLockFileStopsTheLoad(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `retake.lock:1:1: the "version" or the "suite" line is missing`,
		"version 2\nanything":                "retake.lock:1:1: this release reads lock files of version 1",
		"version 1\nsuite ../x\n":            "retake.lock:2:1: ",
		lockHead + "<<<<<<< HEAD\n":          "retake.lock:3:1: the file holds a merge conflict",
		lockHead + aDigest[:30]:              "retake.lock:3:1: ",
		lockHead + aDigest + " t/../../a.js": "retake.lock:3:1: ",
		lockHead + aDigest + " a\n" + strings.ReplaceAll(aDigest, "0", "1") + " a": `retake.lock:4:1: "a" is listed twice`,
	} {
		folder(t, "")
		put(t, LockName, text)
		_, err := Load(FileName)
		wantError(t, err, want)
	}
}

func FuzzLock(f *testing.F) {
	f.Add(lockHead + aDigest + " t/a b.jsonl\n")
	f.Fuzz(func(t *testing.T, text string) {
		lock, err := parseLock("lock", text)
		if err != nil {
			return
		}
		path := filepath.Join(t.TempDir(), LockName)
		if err := lock.Write(path); err != nil {
			t.Fatal(err)
		}
		again, err := ReadLock(path)
		equal(t, "error", err, nil)
		equal(t, "lock", again, lock)
	})
}

func TestSelect(t *testing.T) {
	s := mustLoad(t, "cases: [{baseline: t}]", "t/eu/refund.jsonl", "t/us/refund.jsonl", "t/book.jsonl")
	for pick, want := range map[string]string{
		"":                    "book eu/refund us/refund",
		"us/refund book book": "book us/refund",
		"*refund":             "eu/refund us/refund",
		"{eu,x}/*":            "eu/refund",
		`.\t\book.jsonl`:      "book",
		"t/*/*.jsonl":         "eu/refund us/refund",
	} {
		cases, err := s.Select(strings.Fields(pick))
		equal(t, pick, fmt.Sprint(strings.Join(names(cases), " "), err), want+"<nil>")
	}
	_, err := s.Select([]string{"book", "bok", "refund", "x*", ""})
	wantError(t, err, `no case is named "bok" (did you mean "book"?); use book, eu/refund or us/refund`, `"refund"; use eu/refund or us/refund`, `"x*"`, `named ""`)
}

func TestAnEmptySelectionIsAnError(t *testing.T) {
	_, err := mustLoad(t, "cases: []").Select(nil)
	wantError(t, err, "the suite has no cases")
	_, err = mustLoad(t, "cases:\n- baseline: a.jsonl\n- baseline: tarces/*.jsonl").Select(nil)
	wantError(t, err, `retake.yaml:3:3: "tarces/*.jsonl" matches no trace`)
}

func TestShardsAreEvenAndStable(t *testing.T) {
	var cases []*Case
	for i := range 11 {
		cases = append(cases, &Case{Name: fmt.Sprint("case", i)})
	}
	reversed := slices.Clone(cases)
	slices.Reverse(reversed)
	_, whole := Shard(cases, 1, 1)
	for _, count := range []int{1, 3, 20} {
		var all []string
		for index := 1; index <= count; index++ {
			part, of := Shard(cases, index, count)
			other, otherOf := Shard(reversed, index, count)
			slices.Reverse(other)
			if least := len(cases) / count; len(part) < least || len(part) > least+1 || !slices.Equal(part, other) || of != whole || otherOf != whole {
				t.Errorf("part %d/%d is %v of %s, and %v of %s in another order", index, count, names(part), of, names(other), otherOf)
			}
			all = append(all, names(part)...)
		}
		equal(t, "all parts", slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(names(cases))))
	}
	if _, of := Shard(cases[1:], 1, 1); of == whole {
		t.Error("another selection has the same identity")
	}
}

func TestANewCaseMovesFewOthersBetweenShards(t *testing.T) {
	const count = 4
	homes := func(cases []*Case) map[*Case]int {
		home := map[*Case]int{}
		for index := 1; index <= count; index++ {
			part, _ := Shard(cases, index, count)
			for _, c := range part {
				home[c] = index
			}
		}
		return home
	}
	var cases []*Case
	for i := range 200 {
		before := homes(cases)
		cases = append(cases, &Case{Name: fmt.Sprint(i*37%200, "-case")})
		after, moved := homes(cases), 0
		for c, index := range before {
			if after[c] != index {
				moved++
			}
		}
		if moved > 2*count {
			t.Errorf("case %d moved %d others", i+1, moved)
		}
	}
}

func BenchmarkLoad10000Cases(b *testing.B) {
	var manifest strings.Builder
	manifest.WriteString("cases:\n")
	for i := range 10000 {
		fmt.Fprintf(&manifest, "  - failure: t/%d.jsonl\n    expect:\n      - never: book\n        with: {flight: DL%[1]d}\n", i)
	}
	folder(b, manifest.String())
	for b.Loop() {
		if _, err := Load(FileName); err != nil {
			b.Fatal(err)
		}
	}
}
