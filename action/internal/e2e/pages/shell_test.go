package pages

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/retake/retake/action/internal/mockmodel"
)

// A shell is the reader's terminal, in one project of a page.
type shell struct {
	*testing.T
	// home is the folder above the project's, and state a script that restores the variables and the working directory.
	home, state string
	env         []string
	model       *mockmodel.Server
	embedder    *mockmodel.Embedder
	// shownAs holds pairs: a text of this run, and what a page shows in its place.
	shownAs []string
}

// inherited matches the variables that a toolchain needs. Keys and base URLs are not among them.
var inherited = regexp.MustCompile(`^(HOME|TMPDIR|XDG_\w+|SSL_CERT_\w+|CGO_\w+|GO[A-Z0-9]+)=`)

func newShell(t *testing.T) *shell {
	home, err := filepath.EvalSymlinks(t.TempDir())
	sh := &shell{T: t, home: home, state: filepath.Join(t.TempDir(), "state")}
	sh.must(err)
	sh.shownAs = []string{home, "/home/you"}
	sh.must(os.WriteFile(sh.state, nil, 0o644))
	sh.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return !inherited.MatchString(v) })
	sh.env = append(sh.env, "PATH="+bin+":"+os.Getenv("PATH"), "REPO="+root, "LC_ALL=C.UTF-8",
		"RETAKE_TIMEOUT=10m",                                        // a loaded machine is no fault of the agent's
		"PIP_NO_INDEX=1", "UV_OFFLINE=1", "npm_config_offline=true", // a page installs nothing
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=you", "GIT_AUTHOR_EMAIL=you@example.com",
		"GIT_COMMITTER_NAME=you", "GIT_COMMITTER_EMAIL=you@example.com")
	return sh
}

func (sh *shell) must(err error) {
	sh.Helper()
	if err != nil {
		sh.Fatal(err)
	}
}

// run returns what a script printed, and its exit code.
func (sh *shell) run(script string) (output string, code int) {
	sh.Helper()
	const keepState = `source "$0"; trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$0"' EXIT` + "\n"
	command := exec.CommandContext(sh.Context(), "bash", "-c", keepState+script, sh.state)
	command.Dir = sh.home
	command.Env = sh.env
	out, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		sh.must(err)
	}
	return string(out), command.ProcessState.ExitCode()
}

// hidden runs a script that the page does not show.
func (sh *shell) hidden(script string) string {
	sh.Helper()
	output, code := sh.run("set -e\n" + script)
	if code != 0 {
		sh.Fatalf("%s\nexited with %d:\n%s", script, code, output)
	}
	return strings.TrimSpace(output)
}

// shown runs a command, and returns the lines that the page must have below it.
func (sh *shell) shown(command string) []string {
	output, code := sh.run(command)
	lines := outputLines(strings.NewReplacer(sh.shownAs...).Replace(output))
	if code != 0 {
		lines = append(lines, fmt.Sprintf("[exit %d]", code))
	}
	return lines
}

// prepare does a step that is not a shown command.
func (sh *shell) prepare(s step) {
	switch s.verb {
	case "project":
		sh.startProject(s.subject)
	case "slow":
		sh.useClients()
	case "model":
		sh.serveModel(s.text())
	case "service":
		sh.serveService(s.subject, s.body)
	case "run":
		sh.hidden(s.text())
	case "write":
		sh.write(sh.path(s.subject), strings.Join(s.body, "\n")+"\n")
	case "edit":
		sh.edit(sh.path(s.subject), s.body)
	default:
		sh.Fatalf("line %d: unknown comment %q; use project, slow, model, service, run or skip", s.line+1, s.verb)
	}
}

func (sh *shell) path(name string) string {
	return filepath.Join(sh.hidden("pwd"), name)
}

func (sh *shell) write(path, text string) {
	sh.must(os.MkdirAll(filepath.Dir(path), 0o755))
	sh.must(os.WriteFile(path, []byte(text), 0o755))
}

func (sh *shell) edit(path string, diff []string) {
	data, err := os.ReadFile(path)
	sh.must(err)
	before, after := sides(diff)
	if strings.Count(string(data), before) != 1 {
		sh.Fatalf("%s must hold this once:\n%s\nIt holds:\n%s", path, before, data)
	}
	sh.write(path, strings.Replace(string(data), before, after, 1))
}

func (sh *shell) startProject(name string) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if errors.Is(err, fs.ErrNotExist) {
		archive = &txtar.Archive{}
	} else {
		sh.must(err)
	}
	for _, file := range archive.Files {
		sh.write(filepath.Join(sh.home, name, file.Name), string(file.Data))
	}
	sh.hidden(fmt.Sprintf("git init -q -b main %[1]q; cd %[1]q; git add .; git commit -q --allow-empty -m Start", name))

	steps, err := parse(strings.Split(string(archive.Comment), "\n"))
	sh.must(err)
	for _, s := range steps {
		sh.prepare(s)
	}
}

func (sh *shell) useClients() {
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		sh.Skip("it is slow, or needs Python or Node; run examples/clients/install, and set RETAKE_TEST_ALL=1")
	}
	sh.hidden(`ls "$REPO/examples/clients/.venv/bin/python3"
		export PATH=$REPO/examples/clients/.venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
		ln -s "$REPO/examples/clients/node_modules" .
		echo node_modules >>.git/info/exclude`)
	sh.must(os.Symlink(filepath.Join(root, "examples/clients/node_modules"), filepath.Join(sh.home, "node_modules")))
}

func (sh *shell) serveModel(rules string) {
	if rules == "off" {
		sh.hidden("unset OPENAI_BASE_URL ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL")
		return
	}
	model, err := mockmodel.Parse(rules)
	sh.must(err)
	if sh.model == nil {
		sh.model = mockmodel.Start(model)
		sh.Cleanup(sh.model.Close)
		sh.embedder = mockmodel.StartEmbedder(sh.model)
		sh.Cleanup(sh.embedder.Close)
	}
	sh.model.Set(model)
	sh.hidden("export " + strings.Join(slices.Concat(sh.model.Env(), sh.embedder.Env()), " "))
}

var route = regexp.MustCompile(`^\s*([A-Z]+ \S+) (\d{3}) ?(.*)$`)

func (sh *shell) serveService(variable string, routes []string) {
	mux := http.NewServeMux()
	for _, line := range routes {
		if strings.TrimSpace(line) == "" {
			continue
		}
		parts := route.FindStringSubmatch(line)
		if parts == nil {
			sh.Fatalf("%q is not METHOD PATH STATUS BODY", line)
		}
		status, _ := strconv.Atoi(parts[2]) // three digits
		mux.HandleFunc(parts[1], func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, strings.TrimSpace(parts[3]))
		})
	}
	server := httptest.NewServer(mux)
	sh.Cleanup(server.Close)
	sh.shownAs = append(sh.shownAs, server.Listener.Addr().String(), "127.0.0.1:8000")
	sh.hidden("export " + variable + "=" + server.URL)
}
