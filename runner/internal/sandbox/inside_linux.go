package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Enclosing reports whether this process descends from one that Start started,
// and returns the value that the variable had there. That is empty for an orphan.
func Enclosing(variable string) (value string, sealed, inside bool) {
	child := os.Getpid()
	for pid := os.Getppid(); pid > 0; pid = parentOf(pid) {
		if isKeeper(pid) {
			env := strings.Split(string(readProc(child, "environ")), "\x00")
			return getenv(env, variable), isKeeper(1), true
		}
		child = pid
	}
	return "", false, false
}

func isKeeper(pid int) bool { return string(readProc(pid, "cmdline")) == keeperName+"\x00" }

// readProc returns a file of a process, or nothing if the process is gone or is another user's.
func readProc(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}

// parentOf returns 0 if the parent is unknown.
func parentOf(pid int) int {
	stat := readProc(pid, "stat") // "pid (name) state parent ..."
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
