package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
)

// CommentLimit is the most bytes of text that Comment takes. With the markers
// it stays under 65,536, the lower of the limits that GitHub is known to apply.
const CommentLimit = 64_000

// actionsBot is the author of whatever a job's own token writes.
const actionsBot = "github-actions[bot]"

// ErrSuperseded says that a comment was left as it is because a better
// verdict stands there, or is on its way.
var ErrSuperseded = errors.New("the comment is left as it is")

// A stamp is a comment's second line. It says which run wrote the comment.
type stamp struct {
	head string
	run  Run
	// relayed marks a verdict taken from another run's artifact.
	relayed bool
}

const stampFormat = "<!-- commit %q run %d attempt %d relayed %t -->\n"

// markerStart begins the first line of each comment that holds a report.
const markerStart = "<!-- retake "

// marker returns the first line of the comment that key names. The key is
// hashed so that no text can end the line early or spell another key.
func marker(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%x -->", markerStart, sum[:8])
}

func (s stamp) String() string {
	return fmt.Sprintf(stampFormat, url.QueryEscape(s.head), s.run.ID, s.run.Attempt, s.relayed)
}

// readStamp returns the zero stamp, the oldest there is, for a damaged line.
func readStamp(body string) (s stamp) {
	_, rest, _ := strings.Cut(body, "\n")
	if _, err := fmt.Sscanf(rest, stampFormat, &s.head, &s.run.ID, &s.run.Attempt, &s.relayed); err != nil {
		return stamp{}
	}
	return s
}

// Comment makes text the one comment that key has on the pull request, and
// returns its address. It touches no comment of another key or another author.
func (c *Client) Comment(ctx context.Context, pull int, key, text string) (address string, err error) {
	mine := stamp{c.event.Head, c.event.Run, c.event.Source != nil}
	body := marker(key) + "\n" + mine.String() + "\n" + text
	var superseded error
	// Every try looks again: a newer run may have written during the wait, and
	// a create that seemed to fail may have been carried out.
	err = c.retry(ctx, func() error {
		head, err := c.head(ctx, pull)
		if err != nil {
			return err
		}
		found, err := c.find(ctx, pull, marker(key))
		if err != nil {
			return err
		}
		superseded = mine.yields(head, found)
		if superseded == nil {
			address, err = c.write(ctx, pull, found, body)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return address, superseded
}

// yields returns ErrSuperseded if the run with stamp s must not write. head is
// the pull request's present commit, or "" where that is not known.
func (s stamp) yields(head string, found []*gh.IssueComment) error {
	if head != "" && s.head != "" && head != s.head {
		return fmt.Errorf("%w: the pull request has moved on to %.7s", ErrSuperseded, head)
	}
	for _, comment := range found {
		theirs := readStamp(comment.GetBody())
		if head != "" && theirs.head != head {
			continue // it is about a commit that is gone
		}
		if s.relayed && !theirs.relayed && theirs.head == s.head {
			return fmt.Errorf("%w: the gate itself has commented on this commit", ErrSuperseded)
		}
		if theirs.run.after(s.run) {
			return fmt.Errorf("%w: a later run has written it", ErrSuperseded)
		}
	}
	return nil
}

// head returns the pull request's present commit, or "" if the token may not see it.
func (c *Client) head(ctx context.Context, pull int) (string, error) {
	pr, _, err := c.api.PullRequests.Get(ctx, c.owner, c.repo, pull)
	if transient(err) {
		return "", err
	}
	return pr.GetHead().GetSHA(), nil
}

// A Report is one of Retake's own comments that holds a verdict.
type Report struct {
	// Head is the commit that it is about, and Run the run that judged it.
	Head string
	Run  Run
	// Text is what Comment was given.
	Text    string
	Written time.Time
}

// Reports returns the reports that the gate itself has written on a pull request. Relayed ones are left out.
func (c *Client) Reports(ctx context.Context, pull int) ([]Report, error) {
	var found []*gh.IssueComment
	err := c.retry(ctx, func() (err error) {
		found, err = c.find(ctx, pull, markerStart)
		return err
	})
	var reports []Report
	for _, comment := range found {
		if s := readStamp(comment.GetBody()); !s.relayed {
			_, text, _ := strings.Cut(comment.GetBody(), "\n\n")
			reports = append(reports, Report{s.head, s.run, text, comment.GetUpdatedAt().Time})
		}
	}
	return reports, err
}

// Reply adds a new comment to a pull request, and returns its address.
func (c *Client) Reply(ctx context.Context, pull int, text string) (address string, err error) {
	err = c.retry(ctx, func() error {
		address, err = c.write(ctx, pull, nil, text)
		return err
	})
	return address, err
}

// find returns Retake's own comments that begin with the marker, oldest first.
func (c *Client) find(ctx context.Context, pull int, marker string) (found []*gh.IssueComment, err error) {
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{PerPage: 100}}
	for comment, err := range c.api.Issues.ListCommentsIter(ctx, c.owner, c.repo, pull, options) {
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(comment.GetBody(), marker) {
			continue
		}
		// Anyone can paste a marker, and a token that can comment can also edit theirs.
		own, err := c.isSelf(ctx, comment.GetUser().GetLogin())
		if err != nil {
			return nil, err
		}
		if own {
			found = append(found, comment)
		}
	}
	return found, nil
}

// HasJobToken reports whether the client's token is the job's own, or cannot be shown to be another.
func (c *Client) HasJobToken(ctx context.Context) bool {
	login, err := c.whoAmI(ctx)
	return err != nil || login == actionsBot
}

func (c *Client) isSelf(ctx context.Context, login string) (bool, error) {
	if login == actionsBot || login == "" {
		return login != "", nil
	}
	if c.login == nil {
		self, err := c.whoAmI(ctx)
		if transient(err) {
			return false, err
		}
		c.login = &self
	}
	return login == *c.login, nil
}

// whoAmI returns the login of a personal token or of an app's. REST tells
// only the first, so an app asks GraphQL.
func (c *Client) whoAmI(ctx context.Context) (string, error) {
	user, _, err := c.api.Users.Get(ctx, "")
	if err == nil || transient(err) || c.event.GraphQLURL == "" {
		return user.GetLogin(), err
	}
	query := map[string]string{"query": "{viewer{login}}"}
	req, err := c.api.NewRequest(ctx, http.MethodPost, c.event.GraphQLURL, query)
	if err != nil {
		return "", err
	}
	var reply struct {
		Data struct{ Viewer struct{ Login string } }
	}
	if _, err := c.api.Do(req, &reply); err != nil {
		return "", err
	}
	return strings.TrimSuffix(reply.Data.Viewer.Login, "[bot]") + "[bot]", nil
}

// write leaves one comment with the text. Two jobs that raced may each have
// created one; the later copy goes, or it would keep its old verdict for ever.
func (c *Client) write(ctx context.Context, pull int, found []*gh.IssueComment, text string) (string, error) {
	body := gh.IssueCommentRequest{Body: text}
	for i, old := range found {
		updated, _, err := c.api.Issues.UpdateComment(ctx, c.owner, c.repo, old.GetID(), body)
		if gone(err) {
			continue // deleted since it was listed
		}
		if err != nil {
			return "", err
		}
		for _, duplicate := range found[i+1:] {
			_, err := c.api.Issues.DeleteComment(ctx, c.owner, c.repo, duplicate.GetID())
			if err != nil && !gone(err) {
				return "", err
			}
		}
		return updated.GetHTMLURL(), nil
	}
	created, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, pull, body)
	return created.GetHTMLURL(), err
}
