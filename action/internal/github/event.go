// Package github is Retake's side of GitHub Actions: the event that started a
// job, the base commit, the job's log and files, and the pull request's comment.
package github

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/suite/trace"
)

// maxPayload is a little above GitHub's own cap on a webhook's payload.
const maxPayload = 32 << 20

// An Event is what started the job. Outside Actions it is empty.
type Event struct {
	// Name is the event's, such as "pull_request".
	Name string
	// Repository is "owner/name".
	Repository string
	// ServerURL, APIURL and GraphQLURL have no default, so that a token goes
	// nowhere but where the runner says.
	ServerURL, APIURL, GraphQLURL string

	// Pull is the number of the pull request to comment on, or 0.
	Pull int
	// Head is the commit under test, and Base the one to test it against, if any.
	Head, Base string
	// ReadOnly says that GitHub gives this run no secrets and, by default, a
	// token that cannot write: it is a fork's or Dependabot's.
	ReadOnly bool
	// Run is the workflow run that judges Head. Under workflow_run it is the
	// one that has just ended, not this one.
	Run Run
	// Source is set under workflow_run.
	Source *Source
	// Remark is set under issue_comment, for a new comment on a pull request.
	Remark *Remark
}

// A Remark is a comment that somebody made on a pull request.
type Remark struct {
	Pull int
	// Author is a login, and AuthorID that account's number.
	Author   string
	AuthorID int64
	Text     string
	Made     time.Time
}

// A Run is one attempt of a workflow run. A later run has a greater ID.
type Run struct {
	ID, Attempt int64
}

func (r Run) after(other Run) bool {
	return cmp.Or(cmp.Compare(r.ID, other.ID), cmp.Compare(r.Attempt, other.Attempt)) > 0
}

// Source is what GitHub itself says about the run behind a workflow_run event.
type Source struct {
	Event, Conclusion string
	// Repository and Branch are where the pull request's commits live.
	Repository, Branch string
}

// payload holds only the fields that Retake reads: others change their type
// from one event to the next.
type payload struct {
	Action     string
	Before     string
	Ref        string
	Repository struct {
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	Number      int
	PullRequest struct {
		Number     int
		Head, Base struct {
			SHA  string
			Repo repository
		}
	} `json:"pull_request"`
	Issue struct {
		Number int
		// PullRequest is nil for an issue that is no pull request.
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		Body      string
		CreatedAt time.Time `json:"created_at"`
		User      struct {
			Login string
			ID    int64
		}
	}
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		BaseSHA string `json:"base_sha"`
	} `json:"merge_group"`
	WorkflowRun struct {
		ID                int64
		Attempt           int64 `json:"run_attempt"`
		Event, Conclusion string
		HeadSHA           string     `json:"head_sha"`
		HeadBranch        string     `json:"head_branch"`
		HeadRepository    repository `json:"head_repository"`
	} `json:"workflow_run"`
}

type repository struct {
	FullName string `json:"full_name"`
}

// ReadEvent reads the runner's variables and its event file. If the file is of
// no use, it returns an error together with what the variables alone say.
func ReadEvent(getenv func(string) string) (*Event, error) {
	e := &Event{
		Name:       getenv("GITHUB_EVENT_NAME"),
		Repository: getenv("GITHUB_REPOSITORY"),
		ServerURL:  strings.TrimRight(getenv("GITHUB_SERVER_URL"), "/"),
		APIURL:     getenv("GITHUB_API_URL"),
		GraphQLURL: getenv("GITHUB_GRAPHQL_URL"),
		Head:       getenv("GITHUB_SHA"),
		ReadOnly:   getenv("GITHUB_ACTOR") == "dependabot[bot]",
	}
	// A run without a number counts as the oldest.
	e.Run.ID, _ = strconv.ParseInt(getenv("GITHUB_RUN_ID"), 10, 64)
	e.Run.Attempt, _ = strconv.ParseInt(getenv("GITHUB_RUN_ATTEMPT"), 10, 64)

	path := getenv("GITHUB_EVENT_PATH")
	if path == "" {
		return e, nil
	}
	data, err := trace.ReadText(path, maxPayload)
	if err != nil {
		return e, fmt.Errorf("cannot read the event: %w", err)
	}
	var p payload
	if err := json.Unmarshal(data, &p); err != nil {
		return e, fmt.Errorf("cannot read the event: %s: %w", path, err)
	}
	e.Repository = cmp.Or(e.Repository, p.Repository.FullName)

	switch e.Name {
	case "pull_request", "pull_request_review", "pull_request_review_comment":
		pull := p.PullRequest
		e.Pull = cmp.Or(pull.Number, p.Number)
		e.Head = cmp.Or(pull.Head.SHA, e.Head)
		e.Base = pull.Base.SHA
		// The head's repository is null once a fork is deleted.
		e.ReadOnly = e.ReadOnly || pull.Head.Repo != pull.Base.Repo
	case "issue_comment":
		// An edited comment does not count: anyone with write access can edit another's.
		if c := p.Comment; p.Action == "created" && p.Issue.PullRequest != nil {
			e.Remark = &Remark{p.Issue.Number, c.User.Login, c.User.ID, c.Body, c.CreatedAt}
		}
	case "merge_group":
		// A group holds the changes of several pull requests, so its verdict
		// replaces the comment of none of them.
		e.Head = cmp.Or(p.MergeGroup.HeadSHA, e.Head)
		e.Base = p.MergeGroup.BaseSHA
	case "push":
		// On any other branch the previous push is unreviewed work. As a
		// control it would excuse the very regression that it brought in.
		if p.Ref == "refs/heads/"+p.Repository.DefaultBranch && strings.Trim(p.Before, "0") != "" {
			e.Base = p.Before
		}
	case "workflow_run":
		run := p.WorkflowRun
		e.Head = run.HeadSHA
		e.Run = Run{run.ID, run.Attempt}
		e.Source = &Source{run.Event, run.Conclusion, run.HeadRepository.FullName, run.HeadBranch}
	}
	return e, nil
}

// MayRunAgent returns an error under the events that would hand the
// repository's secrets and a write token to a stranger's code.
func (e *Event) MayRunAgent() error {
	const never = "an agent is never run under %s, where a fork's code would get this repository's secrets; %s"
	switch e.Name {
	case "pull_request_target":
		return fmt.Errorf(never, e.Name, "use pull_request, and comment on forks from a workflow_run workflow")
	case "workflow_run":
		return fmt.Errorf(never, e.Name, `set the input "results" to the folder of the downloaded artifact`)
	}
	return nil
}

// RunURL returns the page of e.Run, or "" where it is not known.
func (e *Event) RunURL() string {
	if e.ServerURL == "" || e.Repository == "" || e.Run.ID == 0 {
		return ""
	}
	return fmt.Sprintf("%s/%s/actions/runs/%d", e.ServerURL, e.Repository, e.Run.ID)
}
