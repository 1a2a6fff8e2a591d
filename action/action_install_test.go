package action

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/suite/trace"
)

// serveRelease serves files as the assets of a tag, and returns the server's address.
func serveRelease(t *testing.T, tag string, files http.Handler) string {
	server := httptest.NewServer(http.StripPrefix("/retake/retake/releases/download/"+tag, files))
	t.Cleanup(server.Close)
	return server.URL
}

// install runs the first step of action.yml, and returns its log and the path that it chose.
func install(t *testing.T, dir string, code int, env ...string) (log, path string) {
	t.Helper()
	githubtest.Need(t, "bash", "curl")
	script, err := filepath.Abs("install.sh")
	noError(t, err)
	temp := t.TempDir()
	output := filepath.Join(temp, "output")
	log = runProgram(t, dir, append([]string{
		"GITHUB_OUTPUT=" + output, "RUNNER_TEMP=" + temp, "GITHUB_ACTION_PATH=" + t.TempDir(),
		"ACTION_REPOSITORY=retake/retake", "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
	}, env...), code, "bash", script)
	text, _ := os.ReadFile(output)
	_, path, _ = strings.Cut(string(text), "path=")
	return log, strings.TrimSpace(path)
}

// releaseArchive returns an archive whose binary holds text.
func releaseArchive(t *testing.T, name, text string) []byte {
	var out bytes.Buffer
	if strings.HasSuffix(name, ".zip") {
		archive := zip.NewWriter(&out)
		file, err := archive.Create("retake.exe")
		noError(t, err)
		_, err = file.Write([]byte(text))
		noError(t, errors.Join(err, archive.Close()))
		return out.Bytes()
	}
	packer := gzip.NewWriter(&out)
	archive := tar.NewWriter(packer)
	noError(t, archive.WriteHeader(&tar.Header{Name: "retake", Mode: 0o755, Size: int64(len(text))}))
	_, err := archive.Write([]byte(text))
	noError(t, errors.Join(err, archive.Close(), packer.Close()))
	return out.Bytes()
}

func TestInstallChoosesAVerifiedReleaseOrElseBuilds(t *testing.T) {
	t.Parallel()
	githubtest.Need(t, "unzip")
	// This Go writes its settings where the binary would go.
	fakeGo := fakePrograms(t, variables{"go": `while [ "$1" != -o ]; do shift; done; echo "built: $GOOS $GOFLAGS $GOWORK $GOTOOLCHAIN" >"$2"`})
	assets, sums := t.TempDir(), ""
	for _, name := range []string{"retake_1.2.3_linux_amd64.tar.gz", "retake_1.2.3_darwin_arm64.tar.gz", "retake_1.2.3_windows_amd64.zip"} {
		data := releaseArchive(t, name, "from "+name)
		noError(t, os.WriteFile(filepath.Join(assets, name), data, 0o644))
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name)
	}
	noError(t, os.WriteFile(filepath.Join(assets, "checksums.txt"), []byte(sums), 0o644))
	server := "GITHUB_SERVER_URL=" + serveRelease(t, "v1.2.3", http.FileServer(http.Dir(assets)))
	pinned := func(sums string) string {
		dir := t.TempDir()
		noError(t, os.Mkdir(filepath.Join(dir, "action"), 0o755))
		noError(t, os.WriteFile(filepath.Join(dir, "action", "checksums.txt"), []byte(sums), 0o644))
		return "GITHUB_ACTION_PATH=" + dir
	}
	const built = "built:  -mod=readonly off auto\n"
	for _, c := range []struct {
		env         []string
		binary, log string
	}{
		{[]string{"ACTION_REF=v1.2.3"}, "from retake_1.2.3_linux_amd64.tar.gz", "!::"},
		{[]string{"ACTION_REF=v1.2.3", "RUNNER_OS=macOS", "RUNNER_ARCH=ARM64"}, "from retake_1.2.3_darwin_arm64.tar.gz", "!::"},
		{[]string{"ACTION_REF=v1", pinned(strings.ReplaceAll(sums, "\n", "\r\n")), "RUNNER_OS=Windows"}, "from retake_1.2.3_windows_amd64.zip", "!::"},
		{[]string{"ACTION_REF=main", "GOOS=js", "GOFLAGS=-mod=vendor", "GOTOOLCHAIN=local"}, built, "!::"},
		{[]string{"ACTION_REF=v1.2.3", "ACTION_REPOSITORY="}, built, "!::"},
		{[]string{"ACTION_REF=v1.2.3", "RUNNER_ARCH=X86"}, built, "!::"},
		{[]string{"ACTION_REF=v9.9.9"}, built, "::warning"},
		{[]string{"ACTION_REF=v1", pinned(strings.ReplaceAll(sums, "1.2.3", "1.2.4"))}, built, "::warning"},
	} {
		log, path := install(t, "", 0, append(c.env, fakeGo, server)...)
		wantText(t, fmt.Sprint(c.env), log, c.log)
		if got := fileText(t, path); got != c.binary {
			t.Errorf("%v: the binary is %q, want %q", c.env, got, c.binary)
		}
	}

	// The release has been replaced, checksums and all, since the action pinned it.
	log, path := install(t, "", 2, fakeGo, server, "ACTION_REF=v1.2.3", pinned(strings.Repeat("0", 64)+sums[64:]))
	if wantText(t, "the log", log, "does not match its checksum"); path != "" {
		t.Errorf("it chose %s", path)
	}
}

func TestInstallBuildsOnceForEachVersionOfItsSource(t *testing.T) {
	t.Parallel()
	source, temp := t.TempDir(), t.TempDir()
	fakeGo := fakePrograms(t, variables{"go": `echo compiling; while [ "$1" != -o ]; do shift; done; touch "$2"; chmod +x "$2"`})
	for _, row := range []struct{ why, file, text, log string }{
		{"the cache is empty", "runner/run.go", "one", "compiling"},
		{"the cache holds this source's build", "runner/run.go", "one", "!compiling"},
		{"no test goes into the binary", "runner/run_test.go", "one", "!compiling"},
		{"nor does a page of the docs", "docs/cli.md", "one", "!compiling"},
		{"the source has changed", "runner/run.go", "two", "compiling"},
		{"an embedded file has changed", "report/html/page.css", "one", "compiling"},
		{"a dependency has changed", "go.sum", "one", "compiling"},
	} {
		noError(t, trace.ReplaceFile(filepath.Join(source, row.file), []byte(row.text)))
		log, path := install(t, "", 0, fakeGo, "ACTION_REF=main", "GITHUB_ACTION_PATH="+source, "RUNNER_TEMP="+temp)
		wantText(t, row.why, log, row.log)
		if kept, _ := filepath.Glob(filepath.Join(temp, "retake-build", "*", "*")); len(kept) != 1 || kept[0] != path {
			t.Errorf("%s: it runs %s, and the folder to cache holds %q", row.why, path, kept)
		}
	}
}

func TestInstallTakesABinaryByPathOrByName(t *testing.T) {
	t.Parallel()
	onPath := fakePrograms(t, variables{"my retake": "echo mine"})
	dir := filepath.SplitList(strings.TrimPrefix(onPath, "PATH="))[0]
	for from, binary := range map[string]string{dir: "./my retake", "": "my retake", t.TempDir(): filepath.Join(dir, "my retake")} {
		if _, path := install(t, from, 0, onPath, "INPUT_BINARY="+binary); !filepath.IsAbs(path) || !paths.Same(path, filepath.Join(dir, "my retake")) {
			t.Errorf("%s: got %q", binary, path)
		}
	}
	log, _ := install(t, dir, 2, "INPUT_BINARY=bin/retake")
	wantText(t, "the log", log, "bin/retake is not a program")
}
