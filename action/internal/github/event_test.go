package github

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
)

func TestEventsGiveThePullRequestAndTheCommits(t *testing.T) {
	s := githubtest.Start(t)
	orphan := githubtest.PullRequest(fork)
	orphan.Payload["pull_request"].(map[string]any)["head"].(map[string]any)["repo"] = nil
	type facts struct {
		pull       int
		head, base string
		readOnly   bool
		run        int64
	}
	for name, c := range map[string]struct {
		event githubtest.Event
		actor string
		want  facts
	}{
		"pull request":           {githubtest.PullRequest(pull), "", facts{7, pull.Head, pull.Base, false, 50}},
		"fork":                   {githubtest.PullRequest(fork), "", facts{8, fork.Head, fork.Base, true, 50}},
		"deleted fork":           {orphan, "", facts{8, fork.Head, fork.Base, true, 50}},
		"Dependabot":             {githubtest.PullRequest(pull), "dependabot[bot]", facts{7, pull.Head, pull.Base, true, 50}},
		"merge queue":            {githubtest.MergeGroup(pull, sha("e")), "", facts{0, sha("e"), pull.Base, false, 50}},
		"push to main":           {githubtest.Push("main", sha("b"), sha("f")), "", facts{0, sha("f"), sha("b"), false, 50}},
		"first push":             {githubtest.Push("main", sha("0"), sha("f")), "", facts{0, sha("f"), "", false, 50}},
		"push to another branch": {githubtest.Push("cheaper", sha("b"), sha("f")), "", facts{0, sha("f"), "", false, 50}},
		"workflow_run":           {githubtest.WorkflowRun(fork, 40, "failure"), "", facts{0, fork.Head, "", false, 40}},
	} {
		env := s.Env(t, c.event, 50)
		env["GITHUB_SHA"], env["GITHUB_ACTOR"] = sha("f"), c.actor
		e := readEvent(t, env)
		if got := (facts{e.Pull, e.Head, e.Base, e.ReadOnly, e.Run.ID}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestPublishedWebhookExamplesAreRead(t *testing.T) {
	var hooks []struct {
		Name     string
		Examples []map[string]any
	}
	must(t, json.Unmarshal(githubtest.Octokit(t, "webhooks-examples/api.github.com/index.json"), &hooks))
	commit, read := regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString, 0
	sound := map[string]func(*Event) bool{
		"pull_request": func(e *Event) bool { return e.Pull > 0 && commit(e.Head) && commit(e.Base) },
		"merge_group":  func(e *Event) bool { return commit(e.Head) && commit(e.Base) },
		"push":         func(e *Event) bool { return e.Base != sha("0") },
		"workflow_run": func(e *Event) bool {
			return commit(e.Head) && e.Run.ID > 0 && e.Source.Repository != "" && e.Source.Branch != "" && e.Source.Event != ""
		},
	}
	for _, hook := range hooks {
		for i, example := range hook.Examples {
			// A workflow may start the action under any event at all.
			e := readEvent(t, map[string]string{"GITHUB_EVENT_NAME": hook.Name, "GITHUB_EVENT_PATH": githubtest.Event{Payload: example}.File(t)})
			if check := sound[hook.Name]; check != nil {
				if read++; !check(e) || e.Repository == "" {
					t.Errorf("%s example %d: %+v", hook.Name, i, e)
				}
			}
		}
	}
	if read < 40 {
		t.Errorf("only %d examples of the four events", read)
	}
}

func TestNoAgentRunsUnderAPrivilegedEventEvenIfItsFileIsBroken(t *testing.T) {
	torn := filepath.Join(t.TempDir(), "event.json")
	must(t, os.WriteFile(torn, []byte(`{"number":`), 0o644))
	for name, may := range map[string]bool{"pull_request_target": false, "workflow_run": false, "pull_request": true, "push": true, "": true} {
		for _, path := range []string{torn, torn + ".missing"} {
			e, err := ReadEvent(func(key string) string {
				return map[string]string{"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": path}[key]
			})
			if err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got %v, want an error that names the file", name, err)
			}
			if err := e.MayRunAgent(); (err == nil) != may {
				t.Errorf("%s: MayRunAgent gives %v", name, err)
			}
		}
	}
}

func TestTheTokenHasNoDefaultDestination(t *testing.T) {
	e := readEvent(t, map[string]string{"GITHUB_REPOSITORY": githubtest.Repository})
	if _, err := NewClient(e, githubtest.Token); err == nil || !strings.Contains(err.Error(), "GITHUB_API_URL") {
		t.Errorf("got %v, want an error that names GITHUB_API_URL", err)
	}
}
