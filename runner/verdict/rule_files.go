package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A FileDiff is a file that the take left otherwise than the recording did.
type FileDiff struct {
	Path string `json:"path"`
	// Old is what the recording did to the file, and New what the take did. Each is nil if that run left the file
	// alone. A long patch is cut.
	Old *trace.FileChange `json:"old,omitempty"`
	New *trace.FileChange `json:"new,omitempty"`
	// Gates says that the difference is a miss, unless a doubt excuses it.
	Gates bool `json:"gates,omitempty"`
}

// fileMisses compares the files that the two runs changed.
func fileMisses(j *judgement) []miss {
	var misses []miss
	for _, d := range j.fileDiffs() {
		if !d.Gates {
			continue
		}
		m := miss{reason: d.describe(), ways: []string{d.way()}, at: atEnd, advice: j.skipAdvice(trace.GateFiles, "")}
		if d.bothKeep() && d.New.Content == "" {
			m.topic = placesTopic("file "+d.Path, d.Old.Patch, d.New.Patch)
		}
		// A take that was cut short may have been about to finish or undo an edit. A deletion is rarely undone.
		if d.Old == nil && d.New.Op == trace.FileDeleted {
			m.at = len(j.take.Trace.Steps)
		}
		misses = append(misses, m)
	}
	return misses
}

// knowsFiles reports whether both runs had a workspace, so that their files can be compared.
func knowsFiles(recording, take *trace.Trace) bool {
	return recording.Workspace != nil && take.Workspace != nil
}

// fileDiffs lists the files that differ, in order of their paths. Where the recording's files are not known, it
// lists all that the take changed, and none gates.
func (j *judgement) fileDiffs() []FileDiff {
	if j.take.Trace.Workspace == nil {
		return nil
	}
	gates := j.recording.Workspace != nil && j.gates(trace.GateFiles, "")
	var diffs []FileDiff
	for _, d := range pairFiles(j.recording.Workspace, j.take.Trace.Workspace) {
		if d.isSame() || j.stateDecides(d) {
			continue
		}
		d.Gates = gates && d.misses(j.replayed && j.take.LiveFrom == 0)
		diffs = append(diffs, d)
	}
	return diffs
}

func pairFiles(old, new *trace.Workspace) []FileDiff {
	byPath := map[string]FileDiff{}
	for _, file := range cmp.Or(old, &trace.Workspace{}).Files {
		byPath[file.Path] = FileDiff{Path: file.Path, Old: &file}
	}
	for _, file := range new.Files {
		byPath[file.Path] = FileDiff{Path: file.Path, Old: byPath[file.Path].Old, New: &file}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b FileDiff) int { return strings.Compare(a.Path, b.Path) })
}

// stateDecides reports whether the file is most likely a database, whose content the state commands compare.
func (j *judgement) stateDecides(d FileDiff) bool {
	isData := func(c *trace.FileChange) bool {
		return c == nil || (c.Content == trace.BinaryFile && c.Op != trace.FileDeleted)
	}
	return len(j.take.Trace.Workspace.State) > 0 && isData(d.Old) && isData(d.New)
}

// isSame reports whether both runs did the same to the file.
func (d FileDiff) isSame() bool {
	switch {
	case d.Old == nil || d.New == nil || d.Old.Mode != d.New.Mode:
		return false
	case d.Old.After == d.New.After:
		return true
	case d.Old.Content != "" || d.New.Content != "" || !d.bothKeep():
		return false
	case d.Old.Before == d.New.Before:
		return d.Old.Patch == d.New.Patch // the digests may differ in what was redacted or masked
	}
	// The change edits the file itself, which moves the lines around the agent's edit.
	return slices.Equal(editedLines(d.Old.Patch), editedLines(d.New.Patch))
}

// bothKeep reports whether both runs wrote the file, and neither deleted it.
func (d FileDiff) bothKeep() bool {
	return d.Old != nil && d.New != nil && d.Old.Op != trace.FileDeleted && d.New.Op != trace.FileDeleted
}

func editedLines(patch string) []string {
	lines := slices.Collect(strings.Lines(patch))
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] != '+' && line[0] != '-' })
}

// misses says whether a difference gates. On recorded answers alone only code can have made it, so text must be
// equal. A live model may write other content, and add files.
func (d FileDiff) misses(onRecordedAnswers bool) bool {
	onlyAdded := d.Old == nil && d.New.Op == trace.FileAdded
	if !onlyAdded && !d.bothKeep() {
		return true
	}
	stillBinary := d.New.Content == trace.BinaryFile && (onlyAdded || d.Old.Content == trace.BinaryFile)
	return onRecordedAnswers && !stillBinary
}

var fileVerbs = map[trace.FileOp]string{
	trace.FileAdded: "adds", trace.FileEdited: "edits", trace.FileDeleted: "deletes",
}

func (d FileDiff) describe() string {
	path := pathText(d.Path)
	switch {
	case d.New == nil:
		return "it no longer " + fileVerbs[d.Old.Op] + " " + path
	case d.Old == nil && d.New.Op == trace.FileAdded:
		return "it now adds " + path
	case d.Old == nil:
		return "it now " + fileVerbs[d.New.Op] + " " + path + ", which the recording left alone"
	case !d.bothKeep():
		return "it now " + fileVerbs[d.New.Op] + " " + path + ", which the recording " + string(d.Old.Op)
	}
	return "it writes different content to " + path
}

// pathText keeps a path on one line.
func pathText(path string) string {
	if quoted := strconv.Quote(path); quoted != `"`+path+`"` {
		path = quoted
	}
	return clip(path, 200)
}

// way is equal for two takes that leave the file alike.
func (d FileDiff) way() string {
	switch {
	case d.New == nil:
		return "-file " + d.Path
	case d.bothKeep():
		return "~file " + d.Path + " " + strings.Join(editedLines(d.New.Patch), "") + d.New.Mode + d.largeDigest()
	}
	return "+file " + d.Path + " " + string(d.New.Op)
}

func (d FileDiff) largeDigest() string {
	if d.New.Content == "" {
		return ""
	}
	return d.New.After
}

// filesUnchecked reports whether a live take's files differ in a way on which nothing has decided.
func (j *judgement) filesUnchecked() bool {
	hasCheck := slices.ContainsFunc(j.c.Expect, func(e suite.Expectation) bool { return e.Run != nil })
	gatesOnFiles := knowsFiles(j.recording, j.take.Trace) && j.gates(trace.GateFiles, "")
	return gatesOnFiles && j.take.LiveFrom > 0 && !hasCheck && len(j.fileDiffs()) > 0
}

// shownFiles bounds the diffs for a report: those that gate come first, and a patch keeps only its start.
// It also counts the files that it leaves out.
func shownFiles(diffs []FileDiff) (shown []FileDiff, more int) {
	const mostFiles = 100
	for _, gates := range []bool{true, false} {
		for _, d := range diffs {
			if d.Gates == gates && len(shown) < mostFiles {
				d.Old = withShortPatch(d.Old)
				d.New = withShortPatch(d.New)
				shown = append(shown, d)
			}
		}
	}
	return shown, len(diffs) - len(shown)
}

func withShortPatch(change *trace.FileChange) *trace.FileChange {
	const longest = 16 << 10
	if change == nil || len(change.Patch) <= longest {
		return change
	}
	short := *change
	kept := strings.ToValidUTF8(change.Patch[:longest], "")
	rest := strings.Count(change.Patch[longest:], "\n")
	short.Patch = kept + "…\n@@ and " + strconv.Itoa(rest) + " more lines @@\n"
	return &short
}
