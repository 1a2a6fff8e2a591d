package github

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func jobWith(env map[string]string, log io.Writer) *Job {
	return NewJob(func(name string) string { return env[name] }, log)
}

func TestInputsAreReadInBothSpellings(t *testing.T) {
	for _, variable := range []string{"INPUT_GITHUB_TOKEN", "INPUT_GITHUB-TOKEN"} {
		if got := jobWith(map[string]string{variable: " value\n"}, io.Discard).Input("github-token"); got != "value" {
			t.Errorf("%s: got %q", variable, got)
		}
	}
}

func TestMissingFilesAndABrokenLogDoNotPanic(t *testing.T) {
	_, closed := io.Pipe()
	must(t, closed.Close())
	bare := jobWith(nil, closed)
	bare.Mask("secret")
	bare.Annotate(Annotation{Level: Error, Message: "lost"})
	must(t, bare.Output("verdict", "pass"))
	must(t, bare.Summary("text"))

	gone := filepath.Join(t.TempDir(), "gone", "file")
	broken := jobWith(map[string]string{"GITHUB_OUTPUT": gone, "GITHUB_STEP_SUMMARY": gone}, io.Discard)
	if broken.Output("verdict", "pass") == nil || broken.Summary("text") == nil {
		t.Error("a file that cannot be written gave no error")
	}
}

func TestAnOutputCannotSetAnother(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	job := jobWith(map[string]string{"GITHUB_OUTPUT": path}, io.Discard)
	must(t, job.Output("verdict", "fail"))
	err := job.Output("junit", "x\n_GitHubActionsFileCommandDelimeter_\nverdict=pass")
	if data, _ := os.ReadFile(path); err == nil || strings.Contains(string(data), "pass") {
		t.Errorf("got %v and the file %q", err, data)
	}
}

func TestAnAnnotationIsOneLine(t *testing.T) {
	var log strings.Builder
	jobWith(nil, &log).Annotate(Annotation{Error, "a, b::c", "100%\n::add-mask::x", "shop/retake.yaml", 14})
	const want = "::error file=shop/retake.yaml,line=14,title=a%2C b%3A%3Ac::100%25%0A::add-mask::x"
	if got := strings.TrimSpace(log.String()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestQuotedTextLiesBetweenUnguessableTokens(t *testing.T) {
	pattern := regexp.MustCompile(`^::stop-commands::(\w{16,})\r?\n::error::no line end\n::(\w+)::\r?\n$`)
	seen := map[string]bool{}
	for range 2 {
		var log strings.Builder
		jobWith(nil, &log).Quote(func(w io.Writer) { _, _ = io.WriteString(w, "::error::no line end") })
		m := pattern.FindStringSubmatch(log.String())
		if m == nil || m[1] != m[2] || seen[m[1]] {
			t.Fatalf("the log is %q", &log)
		}
		seen[m[1]] = true
	}
}

func TestAnEmptyQuoteLeavesNothingInTheLog(t *testing.T) {
	var log strings.Builder
	jobWith(nil, &log).Quote(func(w io.Writer) { _, _ = io.WriteString(w, "") })
	if log.Len() > 0 {
		t.Errorf("the log is %q", &log)
	}
}
