package trace_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
)

// The corpus is published data whose credentials were removed, so redaction
// has nothing to find in what its agents and their users said.
func TestRealRunsRoundTripAndLoseNothingToRedaction(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("set RETAKE_CORPUS to the folder of real runs")
	}
	placeholder := regexp.MustCompile(`.{0,60}` + trace.Placeholder + `.{0,20}`)
	runs := 0
	err := filepath.WalkDir(corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := os.ReadFile(path)
		for run := range importer.Read(path, bytes.NewReader(source), importer.Options{}) {
			if run.Err != nil {
				continue
			}
			runs++
			redactor := trace.NewRedactor(trace.Redaction{})
			for _, header := range run.Headers {
				redactor.LearnHeader(header)
			}
			file, err := trace.Encode(run.Trace, redactor)
			if err != nil {
				return err
			}
			read, err := trace.Decode(run.Where, file)
			if err != nil {
				return err
			}
			if again, _ := trace.Encode(read, redactor); !bytes.Equal(again, file) {
				t.Errorf("%s: written again, it differs", run.Where)
			}
			for _, step := range read.Steps {
				if step.HTTP != nil {
					step.HTTP.Header = nil // cookies are redacted whatever they hold
				}
			}
			if file, _ = trace.Encode(read, nil); bytes.Contains(file, []byte(trace.Placeholder)) && !bytes.Contains(source, []byte(trace.Placeholder)) {
				t.Errorf("%s: %s", run.Where, placeholder.FindAll(file, 3))
			}
		}
		return err
	})
	if t.Logf("%d runs", runs); err != nil || runs < 100 {
		t.Fatalf("%d runs, %v", runs, err)
	}
}
