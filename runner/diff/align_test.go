package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retake/retake/suite/trace"
)

// run reads a sketch: "|" parts threads, a space parts batches, "+" parts the
// calls of a batch, and "tool:n" gives a call an argument.
func run(sketch string) []trace.Decision {
	var list []trace.Decision
	batch := 0
	for t, thread := range strings.Split(sketch, "|") {
		for _, calls := range strings.Fields(thread) {
			batch++
			for call := range strings.SplitSeq(calls, "+") {
				tool, arg, _ := strings.Cut(call, ":")
				args := trace.JSON(`{"v":"` + arg + `"}`)
				list = append(list, trace.Decision{Kind: trace.KindCall, Step: len(list) + 1, Thread: t + 1, Batch: batch, Tool: tool, Args: args, Key: call})
			}
		}
	}
	return list
}

func sketch(lines []Line) string {
	var words []string
	for _, l := range lines {
		switch l.Op {
		case Same:
			words = append(words, l.Old.Key)
		case Added:
			words = append(words, "+"+l.New.Key)
		case Removed:
			words = append(words, "-"+l.Old.Key)
		case Changed:
			words = append(words, l.Old.Key+">"+l.New.Key)
		}
	}
	return strings.Join(words, " ")
}

func TestAlign(t *testing.T) {
	for _, c := range []struct{ why, old, new, want string }{
		{"nothing", "", "", ""},
		{"one inserted call is one added line", "find quote book", "find visa quote book", "find +visa quote book"},
		{"a call made once less", "charge charge", "charge", "charge -charge"},
		{"a call made as often", "charge charge", "charge charge", "charge charge"},
		{"a call made once more", "charge charge", "charge charge charge", "charge charge +charge"},
		{"a parallel turn has no order", "stock+price end", "price+stock end", "stock price end"},
		{"calls made in parallel or one by one", "stock+price", "price stock", "price stock"},
		{"a swap across turns is a change", "stock price", "price stock", "+price stock -price"},
		{"another argument", "find book:1 pay", "find book:2 pay", "find book:1>book:2 pay"},
		{"a changed call within a batch", "book:1 find", "find+book:2", "book:1>book:2 find"},
		{"the nearer of two calls is the changed one", "book:a-b-c", "book:x-y-z book:a-b-d", "+book:x-y-z book:a-b-c>book:a-b-d"},
		{"calls far apart are not one change", "book:1 a b", "a b book:2", "-book:1 a b +book:2"},
		{"a repeat does not break up a batch", "a c a+b", "c b+a", "-a c a b"},
		{"threads pair by content", "a b | c d:1", "c d:2 | a b", "a b c d:1>d:2"},
		{"a thread that was split", "a b c", "a b | c", "a b c"},
		{"a new thread", "a b", "a b | c", "a b +c"},
	} {
		if got := sketch(Align(run(c.old), run(c.new))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func runs(mostThreads int) *rapid.Generator[[][][]string] {
	call := rapid.SampledFrom([]string{"a", "b", "c", "a:1", "a:2", "b:1"})
	return rapid.SliceOfN(rapid.SliceOfN(rapid.SliceOfN(call, 1, 3), 0, 6), 1, mostThreads)
}

func decisions(threads [][][]string) []trace.Decision {
	var text strings.Builder
	for _, thread := range threads {
		for _, batch := range thread {
			text.WriteString(strings.Join(batch, "+") + " ")
		}
		text.WriteString("|")
	}
	return run(text.String())
}

func TestAlignmentRebuildsBothRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threads := rapid.IntRange(1, 3).Draw(t, "threads")
		old, new := decisions(runs(threads).Draw(t, "old")), decisions(runs(threads).Draw(t, "new"))
		var sides [2][]*trace.Decision
		for _, l := range Align(old, new) {
			both := l.Old != nil && l.New != nil
			if (l.Old == nil) != (l.Op == Added) || (l.New == nil) != (l.Op == Removed) ||
				both && ((l.Op == Same) != (l.Old.Key == l.New.Key) || l.Old.Tool != l.New.Tool || (l.Op == Changed) != (l.Fields != nil)) {
				t.Fatalf("bad line %+v", l)
			}
			for i, d := range []*trace.Decision{l.Old, l.New} {
				if d != nil {
					sides[i] = append(sides[i], d)
				}
			}
		}
		for i, want := range [][]trace.Decision{old, new} {
			got, last := sides[i], map[int]int{}
			for _, d := range got {
				if d.Batch < last[d.Thread] && (i == 0 || threads == 1) {
					t.Fatalf("side %d: step %d is out of order", i, d.Step)
				}
				last[d.Thread] = d.Batch
			}
			slices.SortFunc(got, func(a, b *trace.Decision) int { return a.Step - b.Step })
			if !slices.EqualFunc(got, want, func(a *trace.Decision, b trace.Decision) bool { return a.Step == b.Step }) {
				t.Fatalf("side %d does not hold each decision once", i)
			}
		}
	})
}

func TestShortcutForARepeatedRunChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := decisions(runs(2).Draw(t, "old"))
		new := slices.Clone(old)
		if rapid.Bool().Draw(t, "another") {
			new = decisions(runs(2).Draw(t, "new"))
		}
		same := func(a, b Line) bool { return a.Op == b.Op && a.Old == b.Old && a.New == b.New }
		if got, want := Align(old, new), align(old, new); !slices.EqualFunc(got, want, same) {
			t.Fatalf("got %s, want %s", sketch(got), sketch(want))
		}
	})
}

func TestSchedulingIsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := runs(4).Draw(t, "old")
		var new [][][]string
		for _, thread := range rapid.Permutation(old).Draw(t, "threads") {
			var batches [][]string
			for _, batch := range thread {
				batches = append(batches, rapid.Permutation(batch).Draw(t, "batch"))
			}
			new = append(new, batches)
		}
		lines := Align(decisions(old), decisions(new))
		if slices.ContainsFunc(lines, func(l Line) bool { return l.Op != Same }) {
			t.Fatal(sketch(lines))
		}
	})
}

func long(call func(i int) string) []trace.Decision {
	var calls []string
	for i := range 2000 {
		calls = append(calls, call(i))
	}
	return run(strings.Join(calls, " "))
}

func TestManyEditsStaySmall(t *testing.T) {
	old := long(func(i int) string { return fmt.Sprintf("get:%d", i) })
	new := long(func(i int) string { return fmt.Sprintf("get:%d", i+10_000*min(1, i%4)) })
	counts := map[Op]int{}
	for _, l := range Align(old, new) {
		counts[l.Op]++
	}
	if counts[Same] != 500 || counts[Changed] != 1500 {
		t.Errorf("got %v", counts)
	}
}

func BenchmarkAlign(b *testing.B) {
	for name, call := range map[string][2]func(int) string{
		"changed":  {func(i int) string { return fmt.Sprint("a:", i) }, func(i int) string { return fmt.Sprint("a:x", i) }},
		"reversed": {func(i int) string { return fmt.Sprint("a:", i) }, func(i int) string { return fmt.Sprint("a:", 2000-i) }},
		"repeats":  {func(i int) string { return fmt.Sprint("a:", i%7) }, func(i int) string { return fmt.Sprint("a:", i*i%5) }},
		"threads":  {func(i int) string { return fmt.Sprint("|a:", i) }, func(i int) string { return fmt.Sprint("|a:x", i) }},
	} {
		old, new := long(call[0]), long(call[1])
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Align(old, new)
			}
		})
	}
}
