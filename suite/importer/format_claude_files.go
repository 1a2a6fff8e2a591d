package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// readAgentFiles reads the logs of the sub-agents that the session's results
// name. Claude Code keeps them in SESSION/subagents/, and once did beside the session's own log.
func (s *claudeSession) readAgentFiles() error {
	tried := map[string]bool{}
	// A sub-agent's log may name further ones.
	for len(tried) < len(s.byAgentID) {
		for _, id := range slices.Sorted(maps.Keys(s.byAgentID)) {
			if tried[id] {
				continue
			}
			tried[id] = true
			if s.byKey[id] != nil {
				continue
			}
			err := s.readAgentFile("agent-" + id + ".jsonl")
			if errors.Is(err, fs.ErrNotExist) {
				s.note("the log of the sub-agent %.40s is not beside the session's, so its steps are left out", id)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *claudeSession) readAgentFile(name string) error {
	if s.options.Folder == nil {
		return fs.ErrNotExist
	}
	for _, name := range []string{path.Join(s.trace.Origin, "subagents", name), name} {
		if !fs.ValidPath(name) {
			continue
		}
		file, err := s.options.Folder.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		err = s.readAgentLog(name, file)
		_ = file.Close()
		return err
	}
	return fs.ErrNotExist
}

func (s *claudeSession) readAgentLog(name string, file io.Reader) error {
	scanner := records.NewScanner(records.Text(io.LimitReader(file, maxRecord)), maxRecord)
	for r, ok := scanner.Next(); ok; r, ok = scanner.Next() {
		place := fmt.Sprintf("%s:%d", name, r.Line)
		if r.Err != nil {
			return fmt.Errorf("%s: %w", place, r.Err)
		}
		if len(s.audit.extra) >= maxRows {
			return errTooManyLines
		}
		line := row{gjson.Parse(r.Text), place}
		s.audit.extra = append(s.audit.extra, line)
		s.line(line)
	}
	return nil
}
