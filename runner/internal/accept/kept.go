// Package accept keeps the take that a report shows, and later makes that very
// take its case's recording.
package accept

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// TakePath returns where a case's last take is kept below a scratch folder.
// It escapes each character that some system forbids in a file's name.
func TakePath(scratch, caseName string) string {
	var name strings.Builder
	for _, c := range []byte(caseName) {
		if c < ' ' || strings.IndexByte(`%/\:*?"<>|`, c) >= 0 {
			fmt.Fprintf(&name, "%%%02X", c)
		} else {
			name.WriteByte(c)
		}
	}
	return filepath.Join(scratch, "takes", name.String()+".jsonl")
}

// Origin identifies a case's recording, whichever line endings the checkout gave it.
func Origin(s *suite.Suite, c *suite.Case) (string, error) {
	data, err := os.ReadFile(s.Abs(c.Recording()))
	if err != nil {
		return "", err
	}
	return "sha256:" + digest(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))), nil
}

// Save marks a take with its origin, writes it to the scratch folder, and returns the digest of the file.
func Save(scratch string, s *suite.Suite, c *suite.Case, take *trace.Trace, r *trace.Redactor) (string, error) {
	origin, err := Origin(s, c)
	if err != nil {
		return "", err
	}
	take.Origin = origin
	path := TakePath(scratch, c.Name)
	data, err := trace.Encode(take, r)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return digest(data), trace.ReplaceFile(path, data)
}

// Discard removes the take that an earlier run saved for a case, if there is one.
func Discard(scratch, caseName string) {
	_ = os.Remove(TakePath(scratch, caseName))
}

func digest(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
