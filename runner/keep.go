package runner

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// TakePath returns where a case's last take is kept below dir, a suite's
// scratch folder or a copy of it. Any name gives a file of its own, on any system.
func TakePath(dir, caseName string) string {
	var name strings.Builder
	for _, c := range []byte(caseName) {
		if c < ' ' || strings.IndexByte(`%/\:*?"<>|`, c) >= 0 {
			fmt.Fprintf(&name, "%%%02X", c)
		} else {
			name.WriteByte(c)
		}
	}
	return filepath.Join(dir, "takes", name.String()+".jsonl")
}

// TakeOrigin identifies the recording that a case's takes are made against,
// whichever line endings the checkout gave it.
func TakeOrigin(s *suite.Suite, c *suite.Case) (string, error) {
	data, err := os.ReadFile(s.Abs(c.Recording()))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.ReplaceAll(string(data), "\r\n", "\n")))), nil
}

// keep writes the take that stands for a case, unless it only repeats its
// recording, and returns the digest of the file.
func (st *studio) keep(sc *scene, t *take) (digest string, err error) {
	path := TakePath(st.scratch, sc.Name)
	if t.LiveFrom == 0 && (t.Case.Outcome == verdict.Same || t.Case.Locked && t.Case.Outcome == verdict.Fixed && t.Case.Diff == nil) {
		_ = os.Remove(path) // an earlier run's, if there is one
		return "", nil
	}
	if t.Trace.Origin, err = TakeOrigin(st.suite, sc.Case); err != nil {
		return "", err
	}
	data, err := trace.Encode(t.Trace, t.session.Redactor)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data)), trace.ReplaceFile(path, data)
}
