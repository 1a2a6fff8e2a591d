package verdict

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func TestFilesAndState(t *testing.T) {
	edit := func(before, patch string) trace.FileChange {
		return trace.FileChange{Path: "calc.py", Op: trace.FileEdited, Before: before, After: before + patch, Patch: patch}
	}
	left := func(files ...trace.FileChange) *trace.Workspace { return &trace.Workspace{Files: files} }
	withRows := func(rows string, files ...trace.FileChange) *trace.Workspace {
		return &trace.Workspace{Files: files, State: []trace.State{{Name: "rows", Output: rows}}}
	}
	binary := func(op trace.FileOp, digest string) trace.FileChange {
		return trace.FileChange{Path: "shop.db", Op: op, After: digest, Content: trace.BinaryFile}
	}
	fix := edit("v1", "@@ -2 +2 @@\n-a - b\n+a + b\n")
	otherFix := edit("v1", "@@ -2 +2 @@\n-a - b\n+b + a\n")
	executable := fix
	executable.Mode = "executable"
	notes := trace.FileChange{Path: "notes", Op: trace.FileAdded, After: "n", Patch: "+n\n"}
	deletion := trace.FileChange{Path: "test.py", Op: trace.FileDeleted, Before: "t"}
	const live = 1
	for _, row := range []struct {
		why       string
		old, new  *trace.Workspace
		liveFrom  int
		halted    bool
		want      Outcome
		unchecked bool
	}{
		{why: "the same edit", old: left(fix), new: left(fix), want: Same},
		{why: "only code can have written other text", old: left(fix), new: left(otherFix), want: Regressed},
		{why: "or added a file", old: left(fix), new: left(fix, notes), want: Regressed},
		{why: "or changed a mode", old: left(fix), new: left(executable), want: Regressed},
		{why: "or moved the edit", old: left(fix), new: left(edit("v1", "@@ -9 +9 @@\n-a - b\n+a + b\n")), want: Regressed},
		{why: "the change itself moved the line", old: left(fix), new: left(edit("v2", "@@ -9 +9 @@\n-a - b\n+a + b\n")), want: Same},
		{why: "a live model may fix it another way", old: left(fix), new: left(otherFix), liveFrom: live, want: Changed, unchecked: true},
		{why: "and add a file", old: left(fix), new: left(fix, notes), liveFrom: live, want: Changed, unchecked: true},
		{why: "but not leave out the fix", old: left(fix), new: left(), liveFrom: live, want: Regressed},
		{why: "nor delete a file", old: left(fix), new: left(fix, deletion), liveFrom: live, want: Regressed},
		{why: "nor edit one that the recording left alone", old: left(), new: left(fix), liveFrom: live, want: Regressed},
		{why: "a halted take had no chance to make the fix", old: left(fix), new: left(), halted: true, want: Inconclusive},
		{why: "but its deletion is certain", old: left(fix), new: left(deletion), halted: true, want: Regressed},
		{why: "binary content is only shown", old: left(binary(trace.FileEdited, "1")), new: left(binary(trace.FileEdited, "2")), want: Changed},
		{why: "a binary file must still be written", old: left(binary(trace.FileEdited, "1")), new: left(), want: Regressed},
		{why: "state decides on a database's bytes", old: withRows("1"), new: withRows("1", binary(trace.FileEdited, "2")), want: Same},
		{why: "but not on its deletion", old: withRows("1"), new: withRows("1", binary(trace.FileDeleted, "")), want: Regressed},
		{why: "other rows", old: withRows("1"), new: withRows("2"), liveFrom: live, want: Regressed},
		{why: "a state that the recording lacks cannot gate", old: left(), new: withRows("1"), want: Same},
		{why: "nor can the files of a recording without a workspace", new: left(deletion), want: Same},
	} {
		take := &Take{Trace: &trace.Trace{Workspace: row.new}, LiveFrom: row.liveFrom}
		if row.halted {
			take.Doubts.Add(doubt.Doubt{Kind: doubt.Unanswerable, Reason: "halted"})
		}
		c := Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, &trace.Trace{Workspace: row.old}, take).Case
		if c.Outcome != row.want || c.Unchecked != row.unchecked {
			t.Errorf("%s: got %s, unchecked %v: %s", row.why, c.Outcome, c.Unchecked, c.Reason)
		}
	}
}

func TestAFailureThatPassesItsCheckUnchangedIsNotFixed(t *testing.T) {
	c := &suite.Case{Kind: suite.Failure, Expect: []suite.Expectation{{Run: &suite.Check{Command: []string{"true"}}}}}
	recording := &trace.Trace{Workspace: &trace.Workspace{}}
	fixed := &trace.Workspace{Files: []trace.FileChange{{Path: "a", Op: trace.FileAdded, After: "1"}}}
	for want, left := range map[Outcome]*trace.Workspace{Inconclusive: {}, Fixed: fixed} {
		take := &Take{Trace: &trace.Trace{Workspace: left}, Ran: map[int]Check{0: {Met: true}}}
		if got := Judge(&trace.Rules{}, c, recording, take).Case; got.Outcome != want {
			t.Errorf("got %s (%s), want %s", got.Outcome, got.Reason, want)
		}
	}
}

func TestAReportsFilesAreBounded(t *testing.T) {
	huge := &trace.FileChange{Op: trace.FileAdded, Patch: strings.Repeat("+é\n", 100_000)}
	diffs := make([]FileDiff, 150)
	for i := range diffs {
		diffs[i] = FileDiff{New: huge, Gates: i == len(diffs)-1}
	}
	shown, more := shownFiles(diffs)
	if len(shown) != 100 || more != 50 || !shown[0].Gates || len(shown[0].New.Patch) > 17<<10 {
		t.Errorf("%d files and %d more; the first gates: %v", len(shown), more, shown[0].Gates)
	}
}

func TestTheBaseExcusesOnlyThePlacesInWhichItVaries(t *testing.T) {
	const recorded = "41|3000|pid 77"
	onBase := placesTopic("rows", recorded, "41|3000|pid 78")
	for text, excused := range map[string]bool{"41|3000|pid 99": true, "41|30|pid 99": false, "": false, "41|-3000|pid 99": false} {
		if topic := placesTopic("rows", recorded, text); (topic == onBase) != excused {
			t.Errorf("%q has the topic %q, and the base %q", text, topic, onBase)
		}
	}
}
