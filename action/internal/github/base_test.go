package github

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
)

// history is a pull request that left main at parted, after which main moved to tip.
type history struct {
	*githubtest.Repo
	parted, tip, head, merge string
}

func newHistory(t *testing.T) history {
	h := history{Repo: githubtest.NewRepo(t)}
	h.Commit("first")
	h.parted = h.Commit("parted")
	h.Git("checkout", "--quiet", "-b", "cheaper")
	h.head = h.Commit("head\n\nparent " + sha("1"))
	h.Git("checkout", "--quiet", "main")
	h.tip = h.Commit("tip")
	h.merge = h.TestMerge(h.head)
	return h
}

func checkoutOf(r *githubtest.Repo) Checkout {
	return Checkout{Dir: r.Dir, Environ: append(os.Environ(), githubtest.GitEnv...)}
}

func TestBaseIsFetchedIntoAShallowCheckout(t *testing.T) {
	h := newHistory(t)
	for name, c := range map[string]struct {
		checkout  string
		event     Event
		ref, want string
	}{
		"the merge's parent beats a stale payload": {h.merge, Event{Pull: 7, Head: h.head, Base: h.parted}, "", h.tip},
		"the branch itself":                        {h.head, Event{Pull: 7, Head: h.head, Base: h.tip}, "", h.tip},
		"a push":                                   {h.tip, Event{Head: h.tip, Base: h.parted}, "", h.parted},
		"a branch by name":                         {h.head, Event{}, "main", h.tip},
		"a remote branch by name":                  {h.head, Event{}, "origin/main", h.tip},
		"an event with no base":                    {h.head, Event{}, "", ""},
	} {
		clone := h.Checkout(c.checkout)
		got, err := checkoutOf(clone).Base(t.Context(), &c.event, c.ref)
		if got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		} else if got != "" {
			clone.Git("ls-tree", got)
		}
	}
}

func TestAFullCloneKeepsItsHistoryAndGivesTheMergeBase(t *testing.T) {
	h := newHistory(t)
	clone := githubtest.NewRepo(t)
	clone.Git("remote", "add", "origin", h.URL())
	clone.Git("pull", "--quiet", "origin", "cheaper")
	got, err := checkoutOf(clone).Base(t.Context(), &Event{Pull: 7, Head: h.head, Base: h.tip}, "")
	if got != h.parted || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, h.parted)
	}
	if clone.Git("rev-parse", "--is-shallow-repository") != "false" {
		t.Error("the clone has become shallow")
	}
}

func TestABaseThatCannotBeHadIsAnError(t *testing.T) {
	h := newHistory(t)
	checkout := checkoutOf(h.Checkout(h.head))
	for ref, want := range map[string]string{sha("9"): "cannot fetch", "--all": "not a branch", "main:refs/heads/x": "not a branch"} {
		if got, err := checkout.Base(t.Context(), &Event{}, ref); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", ref, got, err, want)
		}
	}
}

func TestAPrivateBaseIsFetchedWithTheTokenAndOnlyFromTheServer(t *testing.T) {
	h := newHistory(t)
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + h.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != githubtest.Token || len(r.Header["Authorization"]) != 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()

	clone := h.Checkout(h.head)
	clone.Git("remote", "set-url", "origin", server.URL+"/.git")
	clone.Git("config", "http."+server.URL+"/.extraheader", "Authorization: Basic expired")
	checkout := checkoutOf(clone)
	checkout.Token = githubtest.Token
	if got, err := checkout.Base(t.Context(), &Event{ServerURL: githubtest.ServerURL}, "main"); err == nil {
		t.Errorf("got %q: the token went to a host that is not the job's server", got)
	}
	if got, err := checkout.Base(t.Context(), &Event{ServerURL: server.URL}, "main"); got != h.tip || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, h.tip)
	}
	if config, err := os.ReadFile(filepath.Join(clone.Dir, ".git", "config")); err != nil || strings.Count(string(config), "Authorization") != 1 {
		t.Errorf(".git/config has changed: %v\n%s", err, config)
	}
}
