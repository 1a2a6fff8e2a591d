//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Each replayer has a process of its own, so that its memory is its own. Those
// in Go are this program again, in the role that this variable names.
const roleVariable = "RETAKE_BENCH_ROLE"

var roles = map[string]func(args []string) error{"floor": serveFloor, "gateway": serveGateway, "vcr": replayVCR}

// A cost is what one piece of work took.
type cost struct {
	wall, cpu time.Duration
	peak      int64 // bytes resident
}

// medians does the pieces of work n times, taking turns so that a busy moment
// of the machine hits all alike. It returns each one's median time and highest peak.
func medians(n int, works ...func() (cost, error)) ([]cost, error) {
	samples := make([][]cost, len(works))
	for range n {
		for i, work := range works {
			c, err := work()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], c)
		}
	}
	costs := make([]cost, len(works))
	for i, all := range samples {
		slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
		costs[i] = all[n/2]
		for _, c := range all {
			costs[i].peak = max(costs[i].peak, c.peak)
		}
	}
	return costs, nil
}

// command gives a program no key, no proxy and no setting from this environment.
func command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	return cmd
}

func inRole(role string, args ...string) *exec.Cmd {
	cmd := command("", append([]string{"/proc/self/exe"}, args...)...)
	cmd.Env = append(cmd.Env, roleVariable+"="+role)
	return cmd
}

// finish runs cmd, which must exit with the given code.
func finish(cmd *exec.Cmd, code int) (cost, error) {
	var output bytes.Buffer
	cmd.Stderr = &output
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	started := time.Now()
	err := cmd.Run()
	wall := time.Since(started)
	state := cmd.ProcessState
	if state == nil {
		return cost{}, err
	}
	if state.ExitCode() != code {
		return cost{}, fmt.Errorf("%s: %s, where %d was expected:\n%.2000s", cmd, state, code, &output)
	}
	return cost{wall, state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss << 10}, nil
}

// weigh is finish for a program whose memory matters. Linux starts a child's
// peak at its parent's, so this process first sheds what it can.
func weigh(cmd *exec.Cmd, code int) (cost, error) {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return cost{}, err
	}
	return finish(cmd, code)
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// serving starts a server, waits until it prints its URL, and times use.
func serving(cmd *exec.Cmd, use func(url string) error) (c cost, err error) {
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return c, err
	}
	if err := cmd.Start(); err != nil {
		return c, err
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it reports the kill
		c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}()
	url := ""
	for lines := bufio.NewScanner(stdout); url == "" && lines.Scan(); {
		url = loopbackURL.FindString(lines.Text())
	}
	if url == "" {
		return c, fmt.Errorf("%s ended before it listened", cmd)
	}
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	started := time.Now()
	if err := use(url); err != nil {
		return c, err
	}
	c.wall = time.Since(started)
	c.peak, err = peakOf(strconv.Itoa(cmd.Process.Pid))
	return c, err
}

func peakOf(pid string) (int64, error) {
	kilobytes, err := strconv.ParseInt(strings.TrimSuffix(procField("/proc/"+pid+"/status", "VmHWM"), " kB"), 10, 64)
	return kilobytes << 10, err
}

// procField returns the first value of that name in a file of "name: value" lines, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
