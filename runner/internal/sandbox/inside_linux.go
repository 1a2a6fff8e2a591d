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
	read := func(pid int, name string) []byte {
		data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // what cannot be read is no keeper's
		return data
	}
	for child, pid := os.Getpid(), os.Getppid(); pid > 0; {
		if string(read(pid, "cmdline")) == keeperName+"\x00" {
			return getenv(strings.Split(string(read(child, "environ")), "\x00"), variable), pid == 1, true
		}
		stat := read(pid, "stat") // "pid (name) state parent ..."
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 2 {
			break
		}
		child = pid
		pid, _ = strconv.Atoi(string(fields[1]))
	}
	return "", false, false
}
