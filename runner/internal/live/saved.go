package live

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// savedVersion is the format of a saved answer.
const savedVersion = 1

// Saved keeps live answers, a file each.
type Saved struct {
	// Dirs are searched in order. New answers go to the first.
	Dirs []string
}

// A Slot names one saved answer.
type Slot struct {
	// Request is the redacted request's digest, and Revision the pinned model, if any.
	Request, Revision string
	// Take is the take's number, and Repeat how often it has already sent this request.
	Take, Repeat int
}

func (s Slot) name() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d", s.Request, s.Revision, s.Repeat))
	return fmt.Sprintf("%x-%d.json", sum[:12], s.Take)
}

type savedFile struct {
	Version  int    `json:"version"`
	Protocol string `json:"protocol"`
	Served   string `json:"served,omitempty"`
	// Status is that of an error which the agent was given in place of an answer.
	Status int        `json:"status,omitempty"`
	Answer trace.JSON `json:"answer"`
}

// Get returns the answer in a slot. It reports false if there is none, and an
// error for a file that is there but cannot be used.
func (s *Saved) Get(p *wire.Protocol, slot Slot) (Reply, bool, error) {
	for _, dir := range s.Dirs {
		path := filepath.Join(dir, slot.name())
		if _, err := os.Stat(path); err != nil {
			continue
		}
		data, err := trace.ReadText(path, 2*httpio.MaxBody)
		if err != nil {
			return Reply{}, false, err
		}
		reply, err := decodeSaved(p, data)
		if err != nil {
			shown := filepath.Join(filepath.Base(dir), slot.name())
			return Reply{}, false, fmt.Errorf("the saved answer %s cannot be used: %w", shown, err)
		}
		return reply, true, nil
	}
	return Reply{}, false, nil
}

func decodeSaved(p *wire.Protocol, data []byte) (Reply, error) {
	var file savedFile
	if err := json.Unmarshal(data, &file); err != nil {
		return Reply{}, err
	}
	if file.Version > savedVersion {
		const format = "it has format version %d, and this Retake reads up to %d"
		return Reply{}, fmt.Errorf(format, file.Version, savedVersion)
	}
	if file.Status/100 == 4 {
		return Reply{Answer: file.Answer, Status: file.Status}, nil
	}
	answer, err := p.Answer(file.Answer)
	if err != nil {
		return Reply{}, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, file.Answer); err != nil {
		return Reply{}, err
	}
	return Reply{Answer: compact.Bytes(), Served: file.Served, Usage: answer.Usage}, nil
}

// Put saves an answer, redacted by r.
func (s *Saved) Put(p *wire.Protocol, slot Slot, reply Reply, r *trace.Redactor) error {
	var data bytes.Buffer
	out := json.NewEncoder(&data)
	out.SetEscapeHTML(false)
	file := savedFile{savedVersion, p.Name, reply.Served, reply.Status, r.JSON(reply.Answer)}
	if err := out.Encode(file); err != nil {
		return err
	}
	return trace.ReplaceFile(filepath.Join(s.Dirs[0], slot.name()), data.Bytes())
}
