package githubtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// An Event is the name and the payload of what starts a workflow.
type Event struct {
	Name    string
	Payload map[string]any
}

func event(name string, payload object) Event {
	return Event{name, with(payload, object{"repository": repository(Repository), "sender": user("contributor")})}
}

func commit(sha string) object {
	author := object{"name": "Test", "email": "test@example.test"}
	return object{
		"id":        sha,
		"tree_id":   sha,
		"message":   "Change the agent",
		"timestamp": moment,
		"author":    author,
		"committer": author,
	}
}

// PullRequest is the event of a push to p.
func PullRequest(p Pull) Event {
	return event("pull_request", object{
		"action": "synchronize", "number": p.Number, "before": p.Base, "after": p.Head, "pull_request": p.object(),
	})
}

// MergeGroup is the event of p's turn in the merge queue, as the commit head.
func MergeGroup(p Pull, head string) Event {
	return event("merge_group", object{"action": "checks_requested", "merge_group": object{
		"head_sha": head, "head_ref": fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", p.Number, p.Base),
		"base_sha": p.Base, "base_ref": "refs/heads/main", "head_commit": commit(head),
	}})
}

// Push is the event of a push to a branch.
func Push(branch, before, after string) Event {
	e := event("push", object{
		"ref": "refs/heads/" + branch, "before": before, "after": after, "base_ref": nil,
		"created": false, "deleted": false, "forced": false, "compare": ServerURL + "/" + Repository + "/compare",
		"commits": []any{}, "head_commit": nil, "pusher": object{"name": "contributor"},
	})
	// In this event alone, these times are numbers.
	fill(e.Payload["repository"].(object), 1803978000, "created_at pushed_at")
	return e
}

// WorkflowRun is the event of the end of run id, which tested p. As for a
// fork, it lists no pull request.
func WorkflowRun(p Pull, id int64, conclusion string) Event {
	root := fmt.Sprintf("%s/repos/%s/actions/runs/%d", apiRoot, Repository, id)
	workflow := object{
		"id":      1,
		"node_id": "W_1",
		"name":    "Retake",
		"path":    ".github/workflows/retake.yml",
		"state":   "active",
		"url":     root,
	}
	link(workflow, root, "badge html")
	fill(workflow, moment, "created_at updated_at")
	run := object{
		"id": id, "node_id": "WFR_1", "name": "Retake", "path": workflow["path"], "display_title": "Change the agent",
		"run_number": 1, "run_attempt": 1, "workflow_id": 1, "check_suite_id": 1, "check_suite_node_id": "CS_1",
		"event": "pull_request", "status": "completed", "conclusion": conclusion, "url": root,
		"previous_attempt_url": nil,
		"head_sha":             p.Head, "head_branch": p.Branch, "head_commit": commit(p.Head),
		"pull_requests":   []any{},
		"head_repository": briefRepository(p.From), "repository": briefRepository(Repository),
	}
	link(run, root, "artifacts cancel check_suite html jobs logs rerun workflow")
	fill(run, moment, "created_at run_started_at updated_at")
	fill(run, user("contributor"), "actor triggering_actor")
	return event("workflow_run", object{"action": "completed", "workflow": workflow, "workflow_run": run})
}

// IssueComment is the event of a new comment on p.
func IssueComment(p Pull, c Comment) Event {
	root := fmt.Sprintf("%s/repos/%s/issues/%d", apiRoot, Repository, p.Number)
	reactions := object{"url": root + "/reactions"}
	fill(reactions, 0, "total_count +1 -1 laugh confused heart hooray eyes rocket")
	pull := object{"url": root}
	link(pull, root, "diff html patch")
	issue := object{
		"id": p.Number, "node_id": "PR_1", "number": p.Number, "title": "Change the agent", "url": root,
		"user": user("contributor"), "author_association": "CONTRIBUTOR", "state": "open", "locked": false,
		"comments": 1, "reactions": reactions, "pull_request": pull,
	}
	link(issue, root, "comments events html labels repository")
	fill(issue, moment, "created_at updated_at")
	fill(issue, nil, "active_lock_reason assignee body closed_at milestone")
	fill(issue, []any{}, "assignees labels")
	comment := with(c.object(), object{"performed_via_github_app": nil, "reactions": reactions})
	return event("issue_comment", object{"action": "created", "issue": issue, "comment": comment})
}

// File writes the payload to a temporary file and returns its path.
func (e Event) File(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "event.json")
	data, err := json.Marshal(e.Payload)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
