package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// agentArgument makes this test binary the agent.
const agentArgument = "agent"

// binary is the real retake, and self this test binary.
var binary, self string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agentArgument {
		agentMain()
		return
	}
	if len(os.Args) > 1 && os.Args[1] == "version1-agent" {
		version1Agent()
		return
	}
	os.Exit(withBinary(m))
}

func withBinary(m *testing.M) int {
	dir := must(os.MkdirTemp("", "retake-faults-"))
	defer os.RemoveAll(dir)
	if binary, self = filepath.Join(dir, "retake"), must(os.Executable()); runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "../../../cmd/retake").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
