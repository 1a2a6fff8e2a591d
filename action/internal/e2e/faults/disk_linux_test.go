package faults

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/suite/trace"
)

// fullDisk moves the checkout to a tmpfs, leaves $1 KiB of it free, runs the other arguments there, and moves it back.
const fullDisk = `set -e
free=$1 disk=$PWD/../disk checkout=$PWD; shift
mkdir -p "$disk"
mount -t tmpfs -o size=2m tmpfs "$disk" || exit 77
cp -R . "$disk/checkout"
dd if=/dev/zero of="$disk/room" bs=1024 count="$free" 2>/dev/null
cat /dev/zero >"$disk/filler" 2>/dev/null || rm "$disk/room"
cd "$disk/checkout"
"$@" && code=0 || code=$?
rm -r "$checkout"; cp -R . "$checkout"
exit $code`

// onAFullDisk runs retake in a user and mount namespace of its own.
func (p *project) onAFullDisk(free int, args ...string) (code int, output string) {
	p.Helper()
	c := p.command(append([]string{"sh", "-c", fullDisk, "sh", strconv.Itoa(free), binary}, args...)...)
	c.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := c.Run(); c.ProcessState == nil || c.ProcessState.ExitCode() == 77 {
		lacking(p.T, "no tmpfs can be mounted here: "+err.Error()+c.output.String())
	}
	return c.ProcessState.ExitCode(), c.output.String()
}

const noSpace = "no space left on device"

func TestAFullDiskCostsNoRecording(t *testing.T) {
	p := recorded(t)
	good := p.read("traces/boston.jsonl")
	p.model.Set(func(*mockmodel.Request) mockmodel.Reply { return mockmodel.Say(strings.Repeat("No flights. ", 2000)) })
	code, out := p.onAFullDisk(8, "record", "boston")
	if p.says(out, noSpace); code != 2 || p.read("traces/boston.jsonl") != good {
		t.Fatalf("exit code %d, or the trace was replaced:\n%s", code, out)
	}
	aside := regexp.MustCompile(`retake show (\S+)`).FindStringSubmatch(out)
	if aside == nil {
		t.Fatalf("the new run is lost:\n%.200s", out[max(0, len(out)-200):])
	}
	must(trace.Read(aside[1]))
	must(0, os.RemoveAll(filepath.Dir(aside[1])))
	p.leftNothing()
}

// The disk fills at each write in turn, until there is room for them all.
func TestAFullDiskDamagesNoFile(t *testing.T) {
	for command, prepare := range map[string]func(*testing.T) *project{
		"record denver --input Denver": func(t *testing.T) *project { return recorded(t) },
		"import runs.jsonl --force":    withExport,
		"accept --all":                 withTakes,
		"store push":                   withStore,
	} {
		t.Run(command, func(t *testing.T) {
			p, args := prepare(t), strings.Fields(command)
			before := p.files()
			for free := 0; ; free += os.Getpagesize() >> 10 {
				code, out := p.onAFullDisk(free, args...)
				if code == 0 && free > 0 {
					t.Logf("%s: the disk filled at %d points", args[0], free<<10/os.Getpagesize())
					return
				}
				if p.says(out, noSpace); code != 2 || t.Failed() {
					t.Fatalf("exit code %d with %d KiB free:\n%s", code, free, out)
				}
				must(0, os.RemoveAll(p.temp)) // where a recording was set aside
				must(0, os.Mkdir(p.temp, 0o755))
				p.leftNothing()
				p.intact(before)
				p.exits(0, args...)
				p.intact(before)
				p.restore(before)
			}
		})
	}
}

func TestAFullDiskLeavesNoStaleOrTornReport(t *testing.T) {
	p := recorded(t)
	p.exits(0, "run", "--html", "page.html")
	p.write("page.html", "green")
	code, out := p.onAFullDisk(0, "run", "--html", "page.html")
	if p.says(out, "1 held.*"+noSpace+"|"+noSpace+".*1 held"); code != 2 || p.exists("page.html") {
		t.Errorf("exit code %d, or a page is there:\n%s", code, out)
	}
	p.leftNothing()
}

func TestAFullDiskHidesNoVerdictOfALiveRun(t *testing.T) {
	for prompt, want := range map[string]int{"Book the cheapest, please.": 0, "Book the fastest.": 1} {
		t.Run(prompt, func(t *testing.T) {
			p := recorded(t)
			p.write("prompt.md", prompt)
			code, out := p.onAFullDisk(0, "run")
			if p.says(out, "answers could not be saved"); code != want {
				t.Errorf("exit code %d, want %d:\n%s", code, want, out)
			}
			p.leftNothing()
			p.exits(want, "run")
		})
	}
}
