package suiterun

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

const (
	// ResultFile is the result's name in the scratch folder and in an artifact.
	ResultFile = "result.json"
	// earlierFile holds the judgements from before a run of only some cases, so that Retake does not forget the others.
	earlierFile = "earlier.json"
)

// A PastRun is a result with the folder that holds its takes.
type PastRun struct {
	Dir    string
	Result *verdict.Result
	// Judged holds each case's latest judgement, which may be older than Result.
	Judged map[string]*verdict.Case
}

// ReadResult reads the result in a file.
func ReadResult(path string) (*verdict.Result, error) {
	data, err := trace.ReadText(path, verdict.MaxResult)
	if err != nil {
		return nil, err
	}
	return parseResult(path, data)
}

// DecodeResult reads a result from a stream. Errors name it as source.
func DecodeResult(source string, r io.Reader) (*verdict.Result, error) {
	data, err := io.ReadAll(io.LimitReader(trace.TextReader(r), verdict.MaxResult+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return parseResult(source, data)
}

func parseResult(source string, data []byte) (*verdict.Result, error) {
	result, err := verdict.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return result, nil
}

// ReadRun reads the run in a scratch folder or an unpacked artifact.
func ReadRun(dir string) (*PastRun, error) {
	result, err := ReadResult(filepath.Join(dir, ResultFile))
	if err != nil {
		return nil, err
	}
	run := &PastRun{Dir: dir, Result: result, Judged: map[string]*verdict.Case{}}
	run.learn(result)
	return run, nil
}

// learn adds the judgements of the cases that the run does not know yet.
func (p *PastRun) learn(r *verdict.Result) {
	for i, c := range r.Cases {
		if p.Judged[c.Name] == nil {
			p.Judged[c.Name] = &r.Cases[i]
		}
	}
}

// IsOf reports whether the run is of s, and not of another manifest in the same folder.
func (p *PastRun) IsOf(s *suite.Suite) bool {
	return filepath.Base(p.Result.Suite) == filepath.Base(s.Path)
}

// A Selection says which of a run's takes to accept. Its zero value selects every case that the run changed.
type Selection struct {
	// Names holds names, globs and paths.
	Names []string
	// Like holds cases that each stand for their whole group in the report.
	Like []string
}

// IsAll reports whether the selection names no case.
func (sel Selection) IsAll() bool { return len(sel.Names)+len(sel.Like) == 0 }

// Select returns the selected cases, in the suite's order.
func (p *PastRun) Select(s *suite.Suite, sel Selection) ([]*suite.Case, error) {
	if sel.IsAll() {
		return p.changed(s), nil
	}
	names := slices.Clone(sel.Names)
	for _, example := range sel.Like {
		group := report.Alike(p.Result, example)
		if group == nil {
			return nil, fmt.Errorf("--like: the run has no case %q", example)
		}
		names = append(names, group...)
	}
	return s.Select(names)
}

// changed returns the cases that have a new take. It leaves out the failures that still fail: that is no news.
func (p *PastRun) changed(s *suite.Suite) []*suite.Case {
	isNews := map[string]bool{}
	for _, c := range CasesWhere(p.Result, HasTake) {
		isNews[c.Name] = c.Outcome != verdict.Failing
	}
	return slices.DeleteFunc(slices.Clone(s.Cases), func(c *suite.Case) bool { return !isNews[c.Name] })
}

// LastRun returns the suite's last run on this machine.
func LastRun(s *suite.Suite) (*PastRun, error) {
	dir, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	run, err := ReadRun(paths.Relative(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; run %q again", err, manifest.NextCommand(s.Path, "run"))
	}
	if err != nil || !run.IsOf(s) {
		return nil, fmt.Errorf("%s has no last run here; run %q first", s.Path, manifest.NextCommand(s.Path, "run"))
	}
	earlier, err := ReadResult(filepath.Join(dir, earlierFile))
	if err == nil && earlier.Suite == run.Result.Suite {
		run.learn(earlier)
	}
	return run, nil
}

func keepResult(s *suite.Suite, result *verdict.Result) error {
	dir, err := s.Scratch()
	if err != nil {
		return err
	}
	if len(result.Cases) < len(s.Cases) {
		if err := writeResult(filepath.Join(dir, earlierFile), judgementsBefore(s, result)); err != nil {
			return err
		}
	}
	return writeResult(filepath.Join(dir, ResultFile), result)
}

// judgementsBefore returns, as one result, the latest judgement that each case had before the new result.
func judgementsBefore(s *suite.Suite, result *verdict.Result) *verdict.Result {
	earlier := &verdict.Result{Suite: result.Suite, Network: result.Network}
	if last, err := LastRun(s); err == nil {
		for _, c := range s.Cases {
			if judged := last.Judged[c.Name]; judged != nil {
				earlier.Cases = append(earlier.Cases, *judged)
			}
		}
	}
	earlier.Decide()
	return earlier
}

func writeResult(path string, r *verdict.Result) error {
	data, err := report.JSON(r)
	if err != nil {
		return err
	}
	return trace.ReplaceFile(path, data)
}

// CasesWhere returns the cases of a result for which keep is true.
func CasesWhere(r *verdict.Result, keep func(*verdict.Case) bool) []*verdict.Case {
	var cases []*verdict.Case
	for i := range r.Cases {
		if keep(&r.Cases[i]) {
			cases = append(cases, &r.Cases[i])
		}
	}
	return cases
}

// HasTake reports whether the run may have kept a take of the case, because it differs from the recording.
func HasTake(c *verdict.Case) bool { return c.Outcome != verdict.Same || c.Take != "" }
