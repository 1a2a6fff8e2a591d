package sandbox

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func wantExit(t *testing.T, p *Process, want int) {
	t.Helper()
	if code, err := p.Wait(); code != want || err != nil {
		t.Errorf("Wait returned %d, %v; want %d", code, err, want)
	}
}

func TestInputOutputAndExitCode(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		never, unblock := io.Pipe() // an input that does not end must not hold up Wait
		defer unblock.Close()
		k.Stdin = io.MultiReader(strings.NewReader("hello\n"), never)
		k.env = append(k.env, "Shop_Region=south", "Shop_Region=north")
		p := k.start(t.Context(), agent("read", "echo $Shop_Region", "bogus", "exit 255"))
		wantExit(t, p, 255)
		wantExit(t, p, 255)
		equal(t, "stdout", k.stdout.String(), "hello\nnorth\nfailed\n")
		equal(t, "stderr", k.stderr.String(), "bogus: unknown step\n")
	})
}

func TestChildrenEndWithTheMainProcess(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		p, line := k.follow(t.Context(), agent("child"))
		wantExit(t, p, 0)
		equal(t, "output", line()+" "+line(), "deaf EOF")
	})
}

func TestStopKillsATreeThatIgnoresTheSignal(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		p, line := k.follow(t.Context(), agent("child", "deaf", "hang"))
		equal(t, "output", line()+" "+line(), "deaf deaf")
		var all sync.WaitGroup
		all.Go(p.Stop)
		all.Go(p.Stop)
		wantExit(t, p, -1)
		all.Wait()
		equal(t, "output", line(), "EOF")
	})
}

func TestEndOfContextKillsTheTreeAndEndsHandlers(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		returned := false
		k.Traffic = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
			returned = true
		})
		p, line := k.follow(ctx, agent("child", "get https://a.test/", "hang"))
		wantExit(t, p, -1)
		equal(t, "the handler's return", returned, true)
		for text := line(); text != "EOF"; text = line() {
			if text != "deaf" && text != "failed" && text != "" {
				t.Fatal(text)
			}
		}
		k.wantEvents()
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestLostOutputIsAnError(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.Stdout = fullDisk{}
		if _, err := k.start(t.Context(), agent("echo a")).Wait(); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("Wait returned %v", err)
		}
	})
}

func TestBundleHoldsNoKeyAndEndsWithTheCA(t *testing.T) {
	ca, err := NewCA()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	const certificate = "-----BEGIN CERTIFICATE-----\nY2VydA==\n-----END CERTIFICATE-----\n"
	own := "\ufeff" + strings.ReplaceAll(certificate+"-----BEGIN PRIVATE KEY-----\na2V5\n-----END PRIVATE KEY-----\n", "\n", "\r\n")
	if err := os.WriteFile(filepath.Join(dir, "own.pem"), []byte(own), 0o600); err != nil {
		t.Fatal(err)
	}
	env, err := ca.variables([]string{nodeVariable + "=own.pem", "SSL_CERT_FILE=gone.pem"}, dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{nodeVariable, "REQUESTS_CA_BUNDLE"} {
		if text, _ := os.ReadFile(getenv(env, name)); !strings.Contains(string(text), certificate) || strings.Contains(string(text), "PRIVATE KEY") {
			t.Errorf("%s names:\n%.1000s", name, text)
		}
	}
	equal(t, "the error of Close", ca.Close(), nil)
	if _, err := os.Stat(filepath.Dir(getenv(env, nodeVariable))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after Close: %v", err)
	}
}
