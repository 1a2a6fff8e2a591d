package githubtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var fork = Pull{Number: 7, Head: strings.Repeat("a", 40), Base: strings.Repeat("b", 40), From: "visitor/shop", Branch: "cheaper"}

func decode(t *testing.T, data []byte) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func (e Event) value(t *testing.T) any {
	t.Helper()
	data, err := json.Marshal(e.Payload)
	if err != nil {
		t.Fatal(err)
	}
	return decode(t, data)
}

// spec is one of GitHub's OpenAPI descriptions.
type spec struct {
	root     object
	compiler *jsonschema.Compiler
}

func loadSpec(t *testing.T, name string) spec {
	s := spec{decode(t, Octokit(t, "openapi/generated/"+name+".json")).(object), jsonschema.NewCompiler()}
	allowNull(s.root)
	s.compiler.DefaultDraft(jsonschema.Draft4)
	s.compiler.AssertFormat()
	if err := s.compiler.AddResource("urn:github", s.root); err != nil {
		t.Fatal(err)
	}
	return s
}

// allowNull rewrites OpenAPI 3.0's "nullable" in JSON Schema's terms.
func allowNull(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			allowNull(item)
		}
	case object:
		for _, child := range node {
			allowNull(child)
		}
		if node["nullable"] == true {
			inner := with(object{}, node)
			clear(node)
			node["anyOf"] = []any{inner, object{"type": "null"}}
		}
	}
}

// check validates value against the JSON body of the request or the response at path.
func (s spec) check(t *testing.T, value any, path ...string) {
	t.Helper()
	node, pointer := s.root, "#"
	for _, key := range path {
		node, _ = node[key].(object)
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	if ref, ok := node["$ref"].(string); ok {
		pointer = ref
	}
	schema, err := s.compiler.Compile("urn:github" + pointer + "/content/application~1json/schema")
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("%s: %v", strings.Join(path, " "), err)
	}
}

func TestRepliesFollowTheOpenAPIDescription(t *testing.T) {
	const repo = "/repos/{owner}/{repo}"
	for _, name := range []string{"api.github.com", "ghes-3.17"} {
		t.Run(name, func(t *testing.T) {
			spec, s := loadSpec(t, name), Start(t, fork)
			s.AddComment(7, "", "by a deleted account")
			id := fmt.Sprint(s.AddComment(7, "reviewer", "Looks fine").ID)
			s.AddFile("README.md")
			s.Upload(t, 40, "takes", t.TempDir())
			for _, c := range []struct {
				method, route, number, token, body string
				status                             int
			}{
				{"GET", "/user", "", PersonalToken, "", 200},
				{"GET", "/user", "", Token, "", 403},
				{"GET", "/user", "", "wrong", "", 401},
				{"GET", repo + "/pulls", "", Token, "", 200},
				{"GET", repo + "/pulls/{pull_number}", "7", Token, "", 200},
				{"GET", repo + "/pulls/{pull_number}", "8", Token, "", 404},
				{"GET", repo + "/issues/{issue_number}/comments", "7", Token, "", 200},
				{"GET", repo + "/issues/{issue_number}/comments", "8", Token, "", 404},
				{"POST", repo + "/issues/{issue_number}/comments", "7", Token, "new", 201},
				{"POST", repo + "/issues/{issue_number}/comments", "7", ReadOnlyToken, "new", 403},
				{"POST", repo + "/issues/{issue_number}/comments", "7", Token, strings.Repeat("x", maxBody+1), 422},
				{"PATCH", repo + "/issues/comments/{comment_id}", id, Token, "edited", 200},
				{"PATCH", repo + "/issues/comments/{comment_id}", id, Token, "", 422},
				{"GET", repo + "/collaborators/{username}/permission", "reviewer", Token, "", 200},
				{"GET", repo + "/contents/{path}", "README.md", Token, "", 200},
				{"GET", repo + "/contents/{path}", "absent.md", Token, "", 404},
				{"GET", repo + "/actions/runs/{run_id}/artifacts", "40", Token, "", 200},
				{"DELETE", repo + "/issues/comments/{comment_id}", id, Token, "", 204},
			} {
				path := strings.NewReplacer("{owner}/{repo}", Repository, "{pull_number}", c.number,
					"{issue_number}", c.number, "{comment_id}", c.number,
					"{username}", c.number, "{path}", c.number, "{run_id}", c.number).Replace(c.route)
				req, err := http.NewRequest(c.method, s.APIURL+path, strings.NewReader(fmt.Sprintf(`{"body":%q}`, c.body)))
				if err != nil {
					t.Fatal(err)
				}
				req.Header.Set("Authorization", "Bearer "+c.token)
				resp, err := http.DefaultClient.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				data, err := io.ReadAll(resp.Body)
				resp.Body.Close()
				if err != nil || resp.StatusCode != c.status {
					t.Fatalf("%s %s: status %d, want %d; %v", c.method, path, resp.StatusCode, c.status, err)
				}
				if c.status != http.StatusNoContent {
					spec.check(t, decode(t, data), "paths", c.route, strings.ToLower(c.method), "responses", fmt.Sprint(c.status))
				}
			}
		})
	}
}

var events = map[string]Event{
	"pull-request-synchronize":     PullRequest(fork),
	"merge-group-checks-requested": MergeGroup(fork, fork.Head),
	"issue-comment-created":        IssueComment(fork, Comment{ID: 1, Pull: 7, Author: "reviewer", Body: "/retake accept"}),
	"push":                         Push("main", fork.Base, fork.Head),
	"workflow-run-completed":       WorkflowRun(fork, 40, "failure"),
}

func TestEventsFollowTheOpenAPIDescription(t *testing.T) {
	spec := loadSpec(t, "api.github.com")
	for name, e := range events {
		spec.check(t, e.value(t), "x-webhooks", name, "post", "requestBody")
	}
}

// shapes adds "path type" to seen for every value below node that is not null.
func shapes(seen map[string]bool, path string, node any) {
	if node != nil {
		seen[fmt.Sprintf("%s %T", path, node)] = true
	}
	fields, _ := node.(object)
	for key, child := range fields {
		shapes(seen, path+"."+key, child)
	}
}

// The description allows unknown fields, so it would not notice a made-up one.
func TestEventsHaveNoFieldThatTheWebhookExamplesLack(t *testing.T) {
	published := map[string]bool{}
	for _, hook := range decode(t, Octokit(t, "webhooks-examples/api.github.com/index.json")).([]any) {
		for _, example := range hook.(object)["examples"].([]any) {
			shapes(published, hook.(object)["name"].(string), example)
		}
	}
	for _, e := range events {
		ours := map[string]bool{}
		shapes(ours, e.Name, e.value(t))
		for shape := range ours {
			// The description requires has_discussions, which is newer than the examples.
			// It also describes issue.pull_request, but every example of a comment is on a plain issue.
			described := strings.HasSuffix(shape, ".has_discussions bool") || strings.HasPrefix(shape, "issue_comment.issue.pull_request")
			if !published[shape] && !described {
				t.Errorf("no example has %s", shape)
			}
		}
	}
}
