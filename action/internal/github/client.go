package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
)

const (
	requestTimeout = 20 * time.Second
	// maxTries bounds the attempts at one step, and maxWait the waits of all steps together.
	maxTries = 3
	maxWait  = 3 * time.Minute
)

// ErrReadOnly is GitHub's refusal of a request that the token may not make.
var ErrReadOnly = errors.New("the token may not write to this pull request")

// A Client talks to the REST API of the GitHub that runs the job.
type Client struct {
	api         *gh.Client
	event       *Event
	owner, repo string
	// login is who the token is, once asked.
	login  *string
	waited time.Duration
	sleep  func(context.Context, time.Duration) error
}

// NewClient returns a client for the event's repository.
func NewClient(e *Event, token string) (*Client, error) {
	owner, repo, ok := strings.Cut(e.Repository, "/")
	switch {
	case token == "":
		return nil, errors.New(`the input "github-token" is empty`)
	case e.APIURL == "":
		return nil, errors.New("GITHUB_API_URL is not set")
	case !ok:
		return nil, fmt.Errorf("GITHUB_REPOSITORY is %q, not owner/name", e.Repository)
	}
	api, err := gh.NewClient(
		gh.WithURLs(&e.APIURL, &e.APIURL), // as given: Enterprise Server's has a path
		gh.WithAuthToken(token),
		gh.WithUserAgent("retake"),
		gh.WithTimeout(requestTimeout),
		gh.WithDisableRateLimitCheck(), // retry does the waiting
	)
	if err != nil {
		return nil, fmt.Errorf("GITHUB_API_URL: %w", err)
	}
	return &Client{api: api, event: e, owner: owner, repo: repo, sleep: sleep}, nil
}

// retry runs step until it works, fails for good, or has used up its tries or
// the client's patience.
func (c *Client) retry(ctx context.Context, step func() error) error {
	for try := 1; ; try++ {
		err := step()
		if err == nil {
			return nil
		}
		wait, again := backoff(err, try)
		if !again || try == maxTries || ctx.Err() != nil {
			return explain(err)
		}
		c.waited += wait
		if c.waited > maxWait {
			return fmt.Errorf("%w, and asks for a wait of %s", explain(err), wait.Round(time.Second))
		}
		if interrupted := c.sleep(ctx, wait); interrupted != nil {
			return explain(err)
		}
	}
}

// A refusal is GitHub's reply to a request that failed. Its status is 0 where there was none.
type refusal struct {
	status  int
	header  http.Header
	message string
}

func refusalOf(err error) refusal {
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}
	}
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}
	}
	return refusal{}
}

// limited tells a rate limit from the other meanings of 403.
func (r refusal) limited() bool {
	if r.status != http.StatusForbidden {
		return r.status == http.StatusTooManyRequests
	}
	// A secondary rate limit may come with neither header. GitHub then marks it only in its message.
	return r.header.Get("Retry-After") != "" || r.header.Get("X-Ratelimit-Remaining") == "0" ||
		strings.Contains(strings.ToLower(r.message), "rate limit")
}

// backoff says whether an error may pass, and after how long.
func backoff(err error, try int) (wait time.Duration, again bool) {
	r := refusalOf(err)
	if r.status == 0 || r.status >= 500 {
		return time.Duration(try) * time.Second, true
	}
	if !r.limited() {
		return 0, false
	}
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseUint(r.header.Get("X-Ratelimit-Reset"), 10, 32)
	if err != nil || r.header.Get("X-Ratelimit-Remaining") != "0" {
		return time.Duration(try) * time.Minute, true
	}
	now, err := http.ParseTime(r.header.Get("Date")) // the reset is by GitHub's clock
	if err != nil {
		now = time.Now()
	}
	return max(time.Unix(int64(reset), 0).Sub(now), 0) + time.Second, true
}

// transient reports whether err is one that retry would wait out.
func transient(err error) bool {
	_, again := backoff(err, 1)
	return err != nil && again
}

func gone(err error) bool { return refusalOf(err).status == http.StatusNotFound }

func explain(err error) error {
	r := refusalOf(err)
	switch {
	case r.status == 0:
		return fmt.Errorf("no answer from GitHub: %w", err)
	case r.limited():
		return errors.New("GitHub's rate limit is spent")
	case r.status == http.StatusForbidden:
		return fmt.Errorf("%w (GitHub says: %s)", ErrReadOnly, r.message)
	}
	return fmt.Errorf("GitHub answered %d: %s", r.status, cmp.Or(r.message, http.StatusText(r.status)))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
