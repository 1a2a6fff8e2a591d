package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// addWorkspace adds to a case's evidence how the take's files and state differ from the recording's.
func (j *judgement) addWorkspace(c *Case) {
	c.Files, c.MoreFiles = shownFiles(j.fileDiffs())
	c.State = j.stateDiffs()
	c.Log = j.take.Log
	const recordAgain = "Record the case again, or accept this take."
	if j.recording.Workspace == nil && c.Files != nil {
		addNote(c, "The recording had no workspace, so the take's files are shown but not compared. "+recordAgain)
	}
	if j.filesUnchecked() && !c.GatesOnWorkspace() {
		addNote(c, `Nothing tests the files that differ. A "run" expectation, such as the project's tests, would.`)
	}
	for _, name := range j.unrecordedStates() {
		addNote(c, fmt.Sprintf("The recording lacks the state %q, so it is not compared. %s", name, recordAgain))
	}
}

// workspaceDifference words the first way in which the take's files or state differ, or returns "".
func (j *judgement) workspaceDifference(c *Case) string {
	switch {
	case j.recording.Workspace == nil:
		return ""
	case c.Files != nil:
		return c.Files[0].describe()
	case c.State != nil:
		return fmt.Sprintf("the state %q differs at the end", c.State[0].Name)
	}
	return ""
}

// GatesOnWorkspace reports whether a difference in the case's files or state is among its misses.
func (c *Case) GatesOnWorkspace() bool {
	return slices.ContainsFunc(c.Files, func(d FileDiff) bool { return d.Gates }) ||
		slices.ContainsFunc(c.State, func(d StateDiff) bool { return d.Gates })
}

func hasUncheckedFiles(c Case) bool { return c.Unchecked && c.Files != nil }

// checkFence decides "never_changes" or "changes_only". It returns what broke it, or "".
func checkFence(e suite.Expectation, t *trace.Trace) (detail string) {
	if t.Workspace == nil {
		return "it had no workspace, so its file changes are not known"
	}
	var outside []trace.FileChange
	for _, file := range t.Workspace.Files {
		forbidden := e.NeverChanges != nil && e.NeverChanges.Match(file.Path)
		notAllowed := e.ChangesOnly != nil && !e.ChangesOnly.Match(file.Path)
		if forbidden || notAllowed {
			outside = append(outside, file)
		}
	}
	if outside == nil {
		return ""
	}
	detail = "it " + string(outside[0].Op) + " " + pathText(outside[0].Path)
	if len(outside) > 1 {
		detail += fmt.Sprintf(" and changed %d more", len(outside)-1)
	}
	return detail
}

// fenceDoubt excuses the miss of a fence that could not be checked, or returns nil.
func (j *judgement) fenceDoubt(e suite.Expectation) *doubt.Doubt {
	if !e.FencesFiles() || j.take.Trace.Workspace != nil {
		return nil
	}
	return &doubt.Doubt{
		Kind:   doubt.Unanswerable,
		Reason: fmt.Sprintf("the expectation %q cannot be checked, since the take's file changes are not known", e),
		Next:   "run the case with a command as the agent, in a workspace",
	}
}

// checkShowsNothing finds a captured failure that only a "run" expectation could show, and whose take passes that
// check although it repeats the failure to the letter. Such a case would count as fixed from the start.
func checkShowsNothing(j *judgement) []miss {
	hasCheck := slices.ContainsFunc(j.c.Expect, func(e suite.Expectation) bool { return e.Run != nil })
	if !j.open() || !hasCheck || !knowsFiles(j.recording, j.take.Trace) {
		return nil
	}
	repeated := j.take.LiveFrom == 0 && j.recording.End.Fault == j.take.Trace.End.Fault &&
		j.recording.End.Output == j.take.Trace.End.Output && j.fileDiffs() == nil && j.stateDiffs() == nil
	allMet := !slices.ContainsFunc(j.checks, func(check Check) bool { return !check.Met })
	if !repeated || !allMet || j.evidence().Divergence > 0 {
		return nil
	}
	return []miss{{at: atEnd, excuse: &doubt.Doubt{
		Kind:   doubt.Unanswerable,
		Reason: "the take repeats the failure and still meets every expectation, so nothing would show a fix",
		Next:   `make the "run" command fail on it; if the failure lies in a database, add a "state" command`,
	}}}
}

// gatesOnWorkspace reports whether the recording changed a file or has a state, which the take had to match.
func (j *judgement) gatesOnWorkspace() bool {
	if !knowsFiles(j.recording, j.take.Trace) {
		return false
	}
	recorded := j.recording.Workspace
	return (len(recorded.Files) > 0 && j.gates(trace.GateFiles, "")) ||
		(len(recorded.State) > 0 && j.gates(trace.GateState, ""))
}

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN]+`) })

// placesTopic names the words in which two texts differ, by their places. A base that differs from the recording in
// the same places shows that they vary, as a process id or a counter does. The topic is empty if the texts differ in
// more than single words.
func placesTopic(subject, old, new string) string {
	oldWords := wordPattern().FindAllString(old, -1)
	newWords := wordPattern().FindAllString(new, -1)
	if !slices.Equal(wordPattern().Split(old, -1), wordPattern().Split(new, -1)) || len(oldWords) != len(newWords) {
		return ""
	}
	var places []int
	for i, word := range oldWords {
		if word != newWords[i] {
			places = append(places, i)
		}
	}
	return fmt.Sprint(subject, " at ", places)
}
