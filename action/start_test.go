package action

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
)

// Every take of a sealed run, and every MCP server that is replayed, starts the binary again.
func TestNoPackageDoesHeavyWorkAtStart(t *testing.T) {
	const mostBytes = 16 << 10
	cmd := exec.Command(retakeBinary(t), "version")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	inits := regexp.MustCompile(`(?m)^init (\S+/retake/\S+) .* (\d+) bytes`).FindAllStringSubmatch(string(output), -1)
	if len(inits) == 0 {
		t.Fatalf("no package of Retake's is in the trace:\n%s", output)
	}
	for _, init := range inits {
		if bytes, _ := strconv.Atoi(init[2]); bytes > mostBytes {
			t.Errorf("%s allocates %d bytes at start; compile its patterns on first use", init[1], bytes)
		}
	}
}
