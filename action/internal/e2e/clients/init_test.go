package clients

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// initModel refunds only if the second turn comes with the first, so it shows a driver that loses the conversation.
const initModel = `
	after refund            -> say "The money is on its way."
	user Yes history broken -> call refund {"euros":40}
	user broken             -> say "Shall I refund it?"`

// TestInitLeadsToAGate takes each project in testdata/init from "retake init" to a green gate, with nothing edited.
// A driver must pass the repository's own linters.
func TestInitLeadsToAGate(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/init/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no projects", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			p := unpack(t, path)
			p.provider(initModel)
			p.contains("init's output", p.retake(0, "init"), "Confidence: ")
			p.retake(0, "record", "kettle", "--input", "My kettle arrived\nbroken.", "--input", "Yes.")
			p.contains("the trace", p.retake(0, "show", "traces/kettle.jsonl"), "euros: 40", "The money is on its way.")
			p.outcomes(p.run(0, "--model", "recorded"), nil)
			p.lintDriver()
		})
	}
}

// unpack returns a project with the files of an archive, in which the clients are installed.
func unpack(t *testing.T, path string) *project {
	programs := installed(t, ".venv/bin") + ":" + installed(t, "node_modules/.bin")
	p := newProject(t)
	p.env = append(p.env, "PATH="+programs+":"+os.Getenv("PATH"))
	archive, err := txtar.ParseFile(path)
	p.must(err)
	for _, file := range archive.Files {
		p.must(os.MkdirAll(filepath.Join(p.dir, filepath.Dir(file.Name)), 0o755))
		p.write(file.Name, string(file.Data))
	}
	p.write("prompt.md", "Refund in full.")
	p.write(".gitignore", "result.*\nnode_modules\n")
	p.must(os.Symlink(installed(t, "node_modules"), filepath.Join(p.dir, "node_modules")))
	p.git("init", "-q", "-b", "main")
	return p
}

// mypyCache guards the cache that examples/clients/lint has filled, which saves each check most of its time.
var mypyCache sync.Mutex

func (p *project) lintDriver() {
	drivers, err := filepath.Glob(filepath.Join(p.dir, "retake_agent.*"))
	p.must(err)
	for _, driver := range drivers {
		tool := func(name string, args ...string) { p.command(installed(p.T, name), append(args, driver)...) }
		if filepath.Ext(driver) != ".py" {
			tool("node_modules/.bin/tsc", "--strict", "--noEmit", "--skipLibCheck", "--allowJs", "--checkJs",
				"--module", "nodenext", "--target", "es2023", "--types", "node")
			continue
		}
		settings := installed(p.T, "pyproject.toml")
		tool(".venv/bin/ruff", "check", "--config", settings)
		tool(".venv/bin/ruff", "format", "--config", settings, "--diff")
		p.env = append(p.env, "MYPYPATH=src")
		mypyCache.Lock()
		defer mypyCache.Unlock()
		tool(".venv/bin/mypy", "--config-file", settings, "--cache-dir", installed(p.T, ".venv/mypy"))
	}
}
