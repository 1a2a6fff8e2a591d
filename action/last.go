package action

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// The results in the scratch folder. Running one case again must not make
// Retake forget the others, so their judgements move to the second file.
const (
	lastResultFile    = "result.json"
	earlierResultFile = "earlier.json"
)

// A pastRun is a result with the folder that holds its takes.
type pastRun struct {
	dir    string
	result *verdict.Result
	// judged holds each case's latest judgement, which may be older than result.
	judged map[string]*verdict.Case
}

func readResult(path string) (*verdict.Result, error) {
	data, err := trace.ReadText(path, verdict.MaxResult)
	if err != nil {
		return nil, err
	}
	return parseResult(path, data)
}

func parseResult(source string, data []byte) (*verdict.Result, error) {
	result, err := verdict.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return result, nil
}

func readRun(dir string) (*pastRun, error) {
	result, err := readResult(filepath.Join(dir, lastResultFile))
	if err != nil {
		return nil, err
	}
	run := &pastRun{dir: dir, result: result, judged: map[string]*verdict.Case{}}
	run.learn(result)
	return run, nil
}

// learn adds the judgements of the cases that the run does not know yet.
func (p *pastRun) learn(r *verdict.Result) {
	for i, c := range r.Cases {
		if p.judged[c.Name] == nil {
			p.judged[c.Name] = &r.Cases[i]
		}
	}
}

// lastRun returns the suite's last run on this machine.
func lastRun(s *suite.Suite) (*pastRun, error) {
	dir, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	run, err := readRun(relative(dir))
	// Two manifests in one folder share its scratch folder.
	if errors.Is(err, fs.ErrNotExist) || err == nil && filepath.Base(run.result.Suite) != filepath.Base(s.Path) {
		return nil, fmt.Errorf("%s has no last run here; run %q first", s.Path, nextCommand(s.Path, "run"))
	} else if err != nil {
		return nil, fmt.Errorf("%w; run %q again", err, nextCommand(s.Path, "run"))
	}
	if earlier, err := readResult(filepath.Join(dir, earlierResultFile)); err == nil && earlier.Suite == run.result.Suite {
		run.learn(earlier)
	}
	return run, nil
}

func keepResult(s *suite.Suite, result *verdict.Result) error {
	dir, err := s.Scratch()
	if err != nil {
		return err
	}
	keep := func(name string, r *verdict.Result) error {
		data, err := report.JSON(r)
		if err != nil {
			return err
		}
		return trace.ReplaceFile(filepath.Join(dir, name), data)
	}
	if len(result.Cases) < len(s.Cases) {
		earlier := &verdict.Result{Suite: result.Suite, Network: result.Network}
		if last, err := lastRun(s); err == nil {
			for _, c := range s.Cases {
				if judged := last.judged[c.Name]; judged != nil {
					earlier.Cases = append(earlier.Cases, *judged)
				}
			}
		}
		earlier.Decide()
		if err := keep(earlierResultFile, earlier); err != nil {
			return err
		}
	}
	return keep(lastResultFile, result)
}
