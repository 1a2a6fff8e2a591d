package workflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/runner/verdict"
)

// findSourcePull sets the pull request that the run behind a workflow_run event
// tested. It reports false where there is nothing to comment on.
func (st *step) findSourcePull(ctx context.Context) (bool, error) {
	source := st.event.Source
	switch {
	case source.Event != "pull_request":
		st.note(github.Notice, "the run was started by %s, so there is no pull request to comment on", source.Event)
		return false, nil
	case source.Conclusion == "skipped" || source.Conclusion == "action_required":
		st.note(github.Notice, "the run did not start (%s), so there is nothing to report", source.Conclusion)
		return false, nil
	}
	client, err := github.NewClient(st.event, st.in.Token)
	if err == nil {
		st.event.Pull, err = client.SourcePull(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("cannot find the run's pull request: %w", err)
	}
	if st.event.Pull == 0 {
		st.note(github.Notice, "no open pull request is at %.7s any more, so there is nothing to report",
			st.event.Head)
	}
	return st.event.Pull != 0, nil
}

// mergeResults makes one result of the suite's downloaded artifacts. It runs
// nothing and reads no manifest.
func (st *step) mergeResults() (*verdict.Result, error) {
	files, err := resultFiles(st.in.Results)
	if err != nil {
		return nil, fmt.Errorf(`input "results": %w`, err)
	}
	var parts []*verdict.Result
	var others []string
	st.tracesInGit = true
	for _, file := range files {
		part, err := suiterun.ReadResult(file)
		if err != nil {
			return nil, err
		}
		if manifest.ID(part.Suite) != manifest.ID(st.in.Suite) {
			others = append(others, part.Suite)
			continue
		}
		if !st.tested(part.Commit) {
			return nil, fmt.Errorf("%s: a result for the commit %.40q, but this run tests %s; "+
				"download only this run's artifacts",
				file, part.Commit, st.event.Head)
		}
		parts = append(parts, part)
		if !paths.Exists(filepath.Join(filepath.Dir(file), tracesInGitFile)) {
			st.tracesInGit = false
		}
		for _, c := range part.Cases {
			st.takesFrom[c.Name] = filepath.Dir(file)
		}
	}
	slices.Sort(others)
	switch {
	case len(parts) == 0 && len(others) > 0:
		return nil, fmt.Errorf(`no result is for %s, only for %.200q; `+
			`set the input "suite" as in the jobs that ran it`,
			st.in.Suite, slices.Compact(others))
	case len(parts) == 0:
		return nil, fmt.Errorf("the run left no result for %s; the log of the job that ran the suite says why",
			st.in.Suite)
	}
	result, err := verdict.Merge(parts)
	if err != nil {
		return nil, err
	}
	if st.relaying() { // these become part of commands that a maintainer pastes
		result.Suite = st.in.Suite
		result.Flags = ""
		if manifest.ID(st.in.Suite) != "." {
			result.Flags = "-c " + verdict.ShellWord(st.in.Suite)
		}
	}
	return result, nil
}

// tested reports whether commit is the one that this workflow run is about.
func (st *step) tested(commit string) bool {
	if st.relaying() {
		return commit == st.event.Head
	}
	// "retake run" names what is checked out, which for a pull request is the test merge.
	return st.event.Head == "" || commit == st.event.Head || commit == st.console.Getenv("GITHUB_SHA")
}

// resultFiles returns the results in dir and in the folders directly below it,
// which is how one artifact and how several are unpacked. It follows no link.
func resultFiles(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) { // nothing was downloaded
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	folders := []string{dir}
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	var total int64
	for _, folder := range folders {
		file := filepath.Join(folder, suiterun.ResultFile)
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
			files = append(files, file)
			total += info.Size()
		}
	}
	if total > verdict.MaxResult {
		return nil, fmt.Errorf("the results in %s are larger than the limit of %d MiB", dir, verdict.MaxResult>>20)
	}
	return files, nil
}
