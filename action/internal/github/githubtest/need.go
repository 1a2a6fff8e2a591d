package githubtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Lacking ends a test that cannot run here: it skips, or fails under RETAKE_TEST_ALL=1.
func Lacking(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Slow skips a test that takes long, unless RETAKE_TEST_ALL=1.
func Slow(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skipf("%s; set RETAKE_TEST_ALL=1", why)
	}
}

// Need ends the test as Lacking does unless all the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacking(t, "%s is not installed", program)
		}
	}
}

// Octokit returns a file of one of GitHub's own npm packages, such as
// "openapi/generated/api.github.com.json".
func Octokit(t testing.TB, name string) []byte {
	t.Helper()
	dir := os.Getenv("RETAKE_OCTOKIT")
	if dir == "" {
		Lacking(t, "set RETAKE_OCTOKIT to a folder where @octokit/openapi and @octokit/webhooks-examples are installed")
	}
	data, err := os.ReadFile(filepath.Join(dir, "node_modules", "@octokit", filepath.FromSlash(name)))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
