package action

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retake/retake/runner"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// programs are on a script's PATH, beside retake. Each is this test binary.
var programs = map[string]func(){
	"chatroute": chatRouteProgram,
	"coder":     coderProgram,
	"fanout":    fanOutProgram,
	"agent":     agentProgram,
	"interrupt": interruptProgram,
}

// scriptCommands are what a script can say beyond testscript's own commands.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"exits":   exitsCommand,
	"flights": flightsCommand,
	"model":   modelCommand,
	"needs":   needsCommand,
	"replace": replaceCommand,
	"tear":    tearCommand,
}

var binDir string

func TestMain(m *testing.M) {
	runner.Init()
	testscript.Main(withBinDir{m}, programs)
}

type withBinDir struct{ *testing.M }

func (m withBinDir) Run() int {
	var err error
	if binDir, err = os.MkdirTemp("", "retake-bin"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(binDir)
	return m.M.Run()
}

var buildRetake = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binDir, "retake")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/retake").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// retakeBinary returns the path of the real binary, built once for all tests.
func retakeBinary(t testing.TB) string {
	t.Helper()
	path, err := buildRetake()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// TestScript runs testdata/script/*.txtar. A script has RETAKE_CORPUS where the
// condition [corpus] holds. [slow] holds under RETAKE_TEST_ALL=1.
func TestScript(t *testing.T) {
	bin := filepath.Dir(retakeBinary(t))
	corpus := os.Getenv("RETAKE_CORPUS")
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join("testdata", "script"),
		Cmds:          scriptCommands,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("RETAKE_CORPUS", corpus)
			env.Values[scriptT{}] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "corpus":
				return corpus != "", nil
			case "slow":
				return os.Getenv("RETAKE_TEST_ALL") == "1", nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
	})
}

// needs PROGRAM... skips the script where one is absent, or fails it under RETAKE_TEST_ALL=1.
func needsCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) == 0 {
		ts.Fatalf("usage: needs PROGRAM...")
	}
	for _, program := range args {
		if _, err := exec.LookPath(program); err == nil {
			continue
		} else if os.Getenv("RETAKE_TEST_ALL") == "1" {
			ts.Fatalf("%s is not installed", program)
		}
		ts.Value(scriptT{}).(testscript.T).Skip(program + " is not installed")
	}
}

// scriptT is the key of a script's own test.
type scriptT struct{}

// exits CODE PROGRAM [ARG...] is exec for a program that must exit with CODE.
func exitsCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}
