package workspace

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

var calc = map[string]string{
	"src/calc.py": "one\ntwo\n", "tests/a.py": "a\n", "tests/deep/b.py": "b\n", ".gitignore": "*.log\nout/\n",
}

func TestChanges(t *testing.T) {
	eachMode(t, calc, func(t *testing.T, p *project) {
		p.write(map[string]string{"kept.log": "tracked, though it matches\n"})
		p.shell("git add -f kept.log")
		c := p.prepare()
		for _, row := range []struct{ why, script, want string }{
			{"reading is no change", "cat src/calc.py; ls", ""},
			{"a file that is written as it was is no change", "printf 'a\\n' > tests/a.py; touch src/calc.py", ""},
			{"a file that came and went is no change", "echo x > new; rm new", ""},
			{"an edit", "echo three >> src/calc.py", "edited src/calc.py"},
			{"a folder's files go with it", "rm -r tests", "deleted tests/a.py; deleted tests/deep/b.py"},
			{"a folder that is made again has lost its files", "rm -r tests; mkdir tests; echo a > tests/a.py", "deleted tests/deep/b.py"},
			{"a file in place of a folder", "rm -r src; echo x > src", "added src; deleted src/calc.py"},
			{"a link in place of a folder is not followed", "mv src lib; ln -s lib src", "added lib/calc.py; added src link; deleted src/calc.py"},
			{"a mode", "chmod +x tests/a.py", "edited tests/a.py executable"},
			{"binary content is only named", "printf 'a\\000' > blob", "added blob binary"},
			{"so is a very long text", "yes | head -n 600000 > long", "added long large"},
			{"what git ignores is left out", "mkdir out; echo x > out/f; echo x > src/run.log", ""},
			{"a tracked file is never ignored", "echo x > kept.log", "edited kept.log"},
			{"a take cannot hide a file from itself", "echo new >> .gitignore; echo x > new", "edited .gitignore; added new"},
			{"a .gitignore that lists itself is a tool's, and hides nothing else", "echo '*' > src/.gitignore; echo x > src/new", "added src/new"},
			{"any other one is a change", "echo '*.tmp' > src/.gitignore", "added src/.gitignore"},
			{"byproducts are left out", "mkdir src/__pycache__; echo x > src/__pycache__/c; echo x > a.db-wal", ""},
			{"a commit is no file change", "git commit -qm second", ""},
			{"names that mean something to git", "echo x > ':(top)a'; echo x > 'ä b'", "added :(top)a; added ä b"},
		} {
			take, _ := p.script(c, ".", row.script)
			same(t, row.why, p.summary(take), row.want)
		}
		same(t, "the checkout", p.shell("git status --porcelain --ignored; git rev-list --count HEAD"), "A  kept.log\n1")
	})
}

func TestAChangeHoldsItsPatch(t *testing.T) {
	eachMode(t, calc, func(t *testing.T, p *project) {
		take, _ := p.script(p.prepare(), ".", `printf 'one\n2\n' > src/calc.py; printf 'caf\351\n' > latin; pwd > where; echo x > a.log`)
		changes, err := take.Changes(t.Context(), []string{"a.log"})
		if err != nil || len(changes) != 4 {
			t.Fatal(changes, err)
		}
		same(t, "a recorded path counts though it is ignored now", changes[0].Path, "a.log")
		same(t, "another encoding", changes[1].Patch, "@@ -0,0 +1 @@\n+caf\\xe9\n")
		same(t, "an edit", changes[2].Patch, "@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
		same(t, "the working directory has one path", changes[3].Patch, "@@ -0,0 +1 @@\n+"+Path+"\n")
	})
}

func TestTooManyChangesAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, false, calc)
	script := fmt.Sprintf("rm tests/a.py; echo x > zz; mkdir a; cd a; for i in $(seq %d); do echo x > $i; done", mostFiles)
	take, _ := p.script(p.prepare(), ".", script)
	changes, err := take.Changes(t.Context(), []string{"zz"})
	if _, ok := errors.AsType[*Failure](err); !ok || !strings.Contains(err.Error(), "2000 files") {
		t.Fatalf("got %v", err)
	}
	last := changes[len(changes)-2:]
	if len(changes) != mostFiles || last[0].Op != trace.FileDeleted || last[1].Path != "zz" {
		t.Errorf("%d changes, ending in %v; the deletion and the recorded path must survive the cut", len(changes), last)
	}
}

func TestNothingOutlivesAView(t *testing.T) {
	t.Parallel()
	p := newProject(t, true, calc)
	elsewhere := t.TempDir()
	name := filepath.Base(filepath.Dir(elsewhere))
	c := p.prepare()
	places := []string{p.Dir, p.home, elsewhere, "/tmp", "/run", "/dev/shm"}
	for range 2 {
		take := p.open(c, ".")
		const script = `for dir; do test ! -e "$dir/$0-mark"; echo x > "$dir/$0-mark"; done; pwd; ls`
		out := p.play(take, append([]string{"sh", "-ec", script, name}, places...)...)
		same(t, "the checkout's own path shows the workspace", out, Path+"\n"+name+"-mark\nsrc\ntests")
	}
	for _, dir := range places {
		if path := filepath.Join(dir, name+"-mark"); os.Remove(path) == nil {
			t.Errorf("%s outlived its take", path)
		}
	}
}

func TestHomeHasOnePath(t *testing.T) {
	t.Parallel()
	p := newProject(t, true, calc)
	p.shell(`echo kept > ~/settings; mv "$PWD" ~/repo`)
	p.Dir = filepath.Join(p.home, "repo")
	take := p.open(p.prepare(), ".")
	out := p.play(take, "sh", "-ec", `echo ~; echo more >> ~/settings; cat "$0/settings"; echo x > ~/repo/new`, p.home)
	same(t, "both paths lead to one private folder", out, HomePath+"\nkept\nmore")
	same(t, "a checkout in HOME is the workspace there too", p.summary(take), "added new")
	same(t, "the real HOME", p.shell("cat ~/settings; git status --porcelain"), "kept")
}

func TestAFolderWithAMountInsideIsCoveredPieceByPiece(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"a/mounted/f", "b/f", ".profile"} {
		if err := trace.ReplaceFile(filepath.Join(home, name), []byte("x")); err != nil {
			t.Fatal(err)
		}
	}
	p := &planner{temp: t.TempDir(), mountPoints: []string{"/", home, filepath.Join(home, "a", "mounted")}}
	if err := p.cover(home); err != nil {
		t.Fatal(err)
	}
	var direct []string
	for _, m := range p.mounts {
		if m.Layers[0] == m.Targets[0] && m.MayBeGone {
			path, _ := below(home, m.Targets[0])
			direct = append(direct, filepath.ToSlash(path))
		}
	}
	same(t, "overlays", strings.Join(direct, " "), "a/mounted b")
	if !exists(filepath.Join(p.mounts[0].Layers[0], ".profile")) {
		t.Error("the folder's own files are missing")
	}
}

func TestTheSuitesFilesAreHidden(t *testing.T) {
	files := map[string]string{"evals/traces/a.jsonl": "", "evals/retake.yaml": "", "evals/b.jsonl": "", "app.py": ""}
	eachMode(t, files, func(t *testing.T, p *project) {
		p.write(map[string]string{"evals/.retake/x": "", "evals/traces/new.jsonl": ""})
		p.shell("mkdir evals/traces/empty")
		p.Dir = filepath.Join(p.Dir, "evals")
		p.SuiteFiles = []string{".retake", "traces/a.jsonl", "traces/new.jsonl", "b.jsonl"}
		c := p.prepare()
		take, out := p.script(c, ".", "ls -A; git status --porcelain; echo x >> ../app.py")
		same(t, "the listing, and git's status", out, "retake.yaml")
		same(t, "paths start at the working directory", p.summary(take), "edited ../app.py")
		take, _ = p.script(c, "..", "echo x >> app.py")
		same(t, "a folder above is the repository too", p.summary(take), "edited app.py")
	})
}

func TestAFixture(t *testing.T) {
	files := map[string]string{
		"agent.sh": `mv src lib; echo x > a.log; echo "$1"; ls`, "src/own": "", "grade.sh": "test -d lib",
		"fixtures/calc/src/f": "f\n", "fixtures/calc/agent.sh": "exit 1", ".gitignore": "*.log",
	}
	eachMode(t, files, func(t *testing.T, p *project) {
		take := p.open(p.prepare(), "fixtures/calc")
		same(t, "the change's agent works in the fixture", p.play(take, "sh", "agent.sh", "src"), "src\na.log\nagent.sh\nlib")
		same(t, "changes", p.summary(take), "added lib/f; deleted src/f")
		for script, want := range map[string]int{"grade.sh": 0, "agent.sh": 1} {
			if code, out, err := take.Run(t.Context(), []string{"sh", script}, nil); code != want || err != nil {
				t.Errorf("a check must be the fixture's file, or else the change's; %s gave %d, %q, %v", script, code, out, err)
			}
		}
		same(t, "the checkout", p.shell("git status --porcelain --ignored"), "")
	})
}

func TestTheBaseGetsItsOwnFilesAndTheIgnoredOnes(t *testing.T) {
	files := map[string]string{"prompt": "old", "gone": "", ".gitignore": ".env\ndist/\n.venv/\ntool\n"}
	eachMode(t, files, func(t *testing.T, p *project) {
		p.BaseDir = filepath.Join(filepath.Dir(p.Dir), "base")
		p.shell("git worktree add -q --detach ../base")
		p.write(map[string]string{
			"prompt": "new", "added/f": "", "untracked": "", "check.sh": "", ".env": "", "dist/agent.js": "", "tool": "",
			".venv/pyvenv.cfg": "", ".venv/bin/python": "",
		})
		p.shell("chmod +x tool; git rm -q gone; git add added prompt; git commit -qm change")
		c := p.prepare()
		take, out := p.script(c, ".", `LC_ALL=C ls -A; cat prompt; ls .venv/bin; git status -s; git log --format=%s; git commit -qm x --allow-empty`)
		same(t, "the base", out, ".env\n.git\n.gitignore\n.venv\ngone\nprompt\noldpython\nfirst")
		same(t, "the real repository", p.shell("git -C ../base log --format=%s"), "first")
		if _, _, err := take.Run(t.Context(), []string{"sh", "check.sh"}, nil); err == nil {
			t.Error("a check that only the change has must not count as failed on the base")
		}
		if p.Sealed {
			take := p.open(c, ".")
			same(t, "the checkout's own path", p.play(take, "cat", filepath.Join(p.Dir, "prompt")), "old")
		}
	})
}

func TestTheBasesOwnPackagesAreNotMixedWithTheChanges(t *testing.T) {
	eachMode(t, map[string]string{".gitignore": ".venv/\nnode_modules/\n"}, func(t *testing.T, p *project) {
		p.BaseDir = filepath.Join(filepath.Dir(p.Dir), "base")
		p.shell("git worktree add -q --detach ../base")
		p.write(map[string]string{
			".venv/pyvenv.cfg": "", ".venv/lib/fares-2.dist-info/METADATA": "",
			"node_modules/fares/index.js": "new", "node_modules/fares/node_modules/tax/index.js": "",

			"../base/.venv/pyvenv.cfg": "", "../base/.venv/lib/fares-1.dist-info/METADATA": "",
			"../base/node_modules/fares/index.js": "old",
		})
		_, out := p.script(p.prepare(), ".", "ls .venv/lib; ls node_modules/fares; cat node_modules/fares/index.js")
		same(t, "the base's packages", out, "fares-1.dist-info\nindex.js\nold")
	})
}

func TestAWorktreesCommitStaysInTheTake(t *testing.T) {
	eachMode(t, calc, func(t *testing.T, p *project) {
		p.shell("git worktree add -q -b side ../side")
		p.Dir = filepath.Join(filepath.Dir(p.Dir), "side")
		_, out := p.script(p.prepare(), ".", "git rm -qr tests; git commit -qm second; git log --format=%s side")
		same(t, "in the take", out, "second\nfirst")
		same(t, "outside", p.shell("git log --format=%s side; git status --porcelain"), "first")
	})
}

func TestOutsideARepository(t *testing.T) {
	eachMode(t, calc, func(t *testing.T, p *project) {
		p.shell("rm -rf .git; ln -s \"$PWD/src\" absolute")
		take, _ := p.script(p.prepare(), ".", "echo x > absolute/calc.py")
		same(t, "changes", p.summary(take), "edited src/calc.py")
		same(t, "the real file", p.shell("cat src/calc.py"), "one\ntwo")
	})
}

func TestAPathThatAStreamSplitsIsMapped(t *testing.T) {
	paths := pathMap{actual: "/var/copy-1/workspace", shown: Path}
	var seen string
	handler := paths.wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen = string(body)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, delta := range []string{`{"role":"assistant","content":"See /tmp/work"}`, `{"content":"space/a"},"finish_reason":"stop"`} {
			fmt.Fprintf(w, `data: {"id":"1","model":"m","choices":[{"index":0,"delta":%s}]}`+"\n\n", delta)
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	}))
	const request = `{"model":"m","stream":true,"messages":[{"role":"user","content":"In %s/a"}]}`
	response := httptest.NewRecorder()
	const path = "/v1/chat/completions"
	handler.ServeHTTP(response, httptest.NewRequest("POST", path, strings.NewReader(fmt.Sprintf(request, paths.actual))))
	same(t, "the request", seen, fmt.Sprintf(request, Path))
	answer, err := wire.Route("POST", path).Assemble(response.Header().Get("Content-Type"), response.Body.Bytes())
	if err != nil || !strings.Contains(string(answer), "See /var/copy-1/workspace/a") {
		t.Errorf("the answer is %s, %v", answer, err)
	}
}
