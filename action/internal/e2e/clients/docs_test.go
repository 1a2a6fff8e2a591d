package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDocsAndExamplesNameTheTestedVersions(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	requirements := read("examples/clients/requirements.txt")
	pins := strings.NewReplacer("==", " ", `": "`, " ", `",`, "\n", `"`, "\n", "\t", "\n").
		Replace(requirements + read("examples/clients/package.json") + read("examples/coding-agents/package.json") +
			read("examples/coding-agents/requirements.txt") + read("examples/clients/go.mod"))

	named := regexp.MustCompile("`([^` ]+)` (v?\\d+\\.\\d+\\.\\d+)").FindAllStringSubmatch(read("docs/clients.md"), -1)
	if len(named) < len(matrix) {
		t.Errorf("docs/clients.md gives %d versions for %d clients", len(named), len(matrix))
	}
	for _, m := range named {
		if !strings.Contains(pins, "\n"+m[1]+" "+m[2]+"\n") {
			t.Errorf("docs/clients.md names %s %s, which the matrix does not install", m[1], m[2])
		}
	}
	for pin := range strings.Lines(read("examples/python/requirements.txt")) {
		if !strings.Contains(requirements, "\n"+pin) {
			t.Errorf("examples/python asks for %q, which its test does not use", pin)
		}
	}
}
