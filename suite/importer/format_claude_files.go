package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
)

// readAgentFiles reads the logs of the sub-agents that the session's calls
// started. Claude Code keeps them below SESSION/subagents/, and once did beside the session's own log.
func (s *claudeSession) readAgentFiles() error {
	files := s.agentFiles()
	tried := map[string]bool{}
	for len(tried) < len(s.byAgentID) { // a sub-agent's log may name further ones
		for _, id := range slices.Sorted(maps.Keys(s.byAgentID)) {
			if tried[id] {
				continue
			}
			tried[id] = true
			if err := s.readNamedAgent(id, files[id]); err != nil {
				return err
			}
		}
	}
	// A call that was interrupted has no result to name its sub-agent, and then the prompt tells.
	for _, id := range slices.Sorted(maps.Keys(files)) {
		if tried[id] || s.byKey[id] != nil {
			continue
		}
		rows, err := s.agentLog(files[id])
		if err != nil {
			return err
		}
		if len(rows) > 0 && s.startedByCall(rows[0]) {
			s.readAgentLog(rows)
		} else {
			s.note("no call of the session started %s, so it was left out; import it by its name", files[id])
		}
	}
	return nil
}

// agentFiles returns the paths of the logs in the session's folder, by the id of their sub-agent.
func (s *claudeSession) agentFiles() map[string]string {
	files := map[string]string{}
	if s.options.Folder == nil || s.trace.Origin == "" {
		return files
	}
	// Most sessions have no such folder, and a log that cannot be listed gets a note like one that is missing.
	folder := path.Join(s.trace.Origin, "subagents")
	_ = fs.WalkDir(s.options.Folder, folder, func(name string, _ fs.DirEntry, _ error) error {
		id, isAgents := strings.CutPrefix(path.Base(name), "agent-")
		id, isLog := strings.CutSuffix(id, ".jsonl")
		if isAgents && isLog {
			files[id] = name
		}
		return nil
	})
	return files
}

// readNamedAgent reads the log of a sub-agent that a result names. name is its path, if it is in the session's folder.
func (s *claudeSession) readNamedAgent(id, name string) error {
	if s.byKey[id] != nil {
		return nil
	}
	if name == "" {
		name = "agent-" + id + ".jsonl"
	}
	rows, err := s.agentLog(name)
	if errors.Is(err, fs.ErrNotExist) {
		s.note("the log of the sub-agent %.40s is not beside the session's, so its steps are left out", id)
		return nil
	}
	s.readAgentLog(rows)
	return err
}

func (s *claudeSession) startedByCall(opening row) bool {
	prompt, _ := promptIn(membersOf(opening.Result))
	return prompt != "" && slices.ContainsFunc(s.delegations, func(c *call) bool { return promptOf(c) == prompt })
}

func (s *claudeSession) readAgentLog(rows []row) {
	s.audit.extra = append(s.audit.extra, rows...)
	for _, r := range rows {
		s.line(r)
	}
}

// agentLog returns the lines of a file in the source's folder.
func (s *claudeSession) agentLog(name string) ([]row, error) {
	if s.options.Folder == nil || !fs.ValidPath(name) {
		return nil, fs.ErrNotExist
	}
	file, err := s.options.Folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var rows []row
	scanner := records.NewScanner(records.Text(file), maxRecord)
	for r, ok := scanner.Next(); ok; r, ok = scanner.Next() {
		place := fmt.Sprintf("%s:%d", name, r.Line)
		if r.Err != nil {
			return nil, fmt.Errorf("%s: %w", place, r.Err)
		}
		s.agentBytes += len(r.Text)
		if s.agentBytes > maxRecord || len(rows) >= maxRows {
			return nil, errTooManyLines
		}
		rows = append(rows, row{gjson.Parse(r.Text), place})
	}
	return rows, nil
}
