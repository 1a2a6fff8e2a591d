package settings

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/term"
)

func TestLocalKeys(t *testing.T) {
	const file = "\ufeff# keys\r\nnot a pair\r\nexport OPENAI_API_KEY=\"k\"\r\nOPENAI_BASE_URL=http://llm.test\r\nOTHER=1\r\n"
	for _, row := range []struct {
		why, ignored string
		env          map[string]string
		want, warns  string
	}{
		{"a key comes with its base URL", ".env", nil, "map[OPENAI_API_KEY:k OPENAI_BASE_URL:http://llm.test]", ""},
		{"the environment's key is not sent to the file's URL", ".env", map[string]string{"OPENAI_API_KEY": "e"}, "map[]", ""},
		{"a file that can be committed is not read", "", nil, "map[]", ".gitignore"},
		{"CI has secrets of its own", ".env", map[string]string{"CI": "true"}, "map[]", ""},
	} {
		root := t.TempDir()
		if err := exec.Command("git", "init", "-q", root).Run(); err != nil {
			t.Skip("it needs git:", err)
		}
		dir := filepath.Join(root, "evals")
		err := errors.Join(
			os.Mkdir(dir, 0o755),
			os.WriteFile(filepath.Join(root, ".env"), []byte(file), 0o600),
			os.WriteFile(filepath.Join(root, ".gitignore"), []byte(row.ignored), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		var stderr strings.Builder
		console := &term.Console{Stderr: &stderr, Environ: []string{"PATH=" + os.Getenv("PATH")}}
		console.Getenv = func(name string) string { return row.env[name] }
		got := fmt.Sprint(localKeys(console, dir))
		if got != row.want || !strings.Contains(stderr.String(), row.warns) {
			t.Errorf("%s: got %s, and the warning %q", row.why, got, &stderr)
		}
	}
}
