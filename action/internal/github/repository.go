package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v93/github"
)

const (
	maxArtifact     = 2 << 30
	downloadTimeout = 10 * time.Minute
)

// MayWrite reports whether a user has write permission in the repository.
func (c *Client) MayWrite(ctx context.Context, login string) (bool, error) {
	var permission string
	err := c.retry(ctx, func() error {
		level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, url.PathEscape(login))
		permission = level.GetPermission()
		if gone(err) { // no such user, as for an app
			return nil
		}
		return err
	})
	// GitHub reports the role "maintain" as write, and "triage" as read.
	return permission == "admin" || permission == "write", err
}

// A Pull is a pull request as it is now.
type Pull struct {
	Open bool
	// Head is its last commit, on Branch.
	Head, Branch string
	// FromFork says that the branch is not in this repository.
	FromFork bool
}

// Pull returns a pull request by its number.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	var pr *gh.PullRequest
	err := c.retry(ctx, func() (err error) {
		pr, _, err = c.api.PullRequests.Get(ctx, c.owner, c.repo, number)
		return err
	})
	head := pr.GetHead()
	return Pull{
		Open:     pr.GetState() == "open",
		Head:     head.GetSHA(),
		Branch:   head.GetRef(),
		FromFork: head.GetRepo().GetFullName() != pr.GetBase().GetRepo().GetFullName(),
	}, err
}

// HasFile reports whether the default branch is known to have a file. It asks once, and waits for nothing.
func (c *Client) HasFile(ctx context.Context, path string) bool {
	file, _, _, err := c.api.Repositories.GetContents(ctx, c.owner, c.repo, path, nil)
	return err == nil && file != nil
}

// ErrNoArtifact says that a run has no artifact of some name, or that it has expired.
var ErrNoArtifact = errors.New("the run has no such artifact")

// Artifact writes the zip archive of one of a run's artifacts to w.
func (c *Client) Artifact(ctx context.Context, run int64, name string, w io.Writer) error {
	var address *url.URL
	err := c.retry(ctx, func() error {
		id, err := c.artifactID(ctx, run, name)
		if err != nil || id == 0 {
			return err
		}
		address, _, err = c.api.Actions.DownloadArtifact(ctx, c.owner, c.repo, id, 1)
		return err
	})
	if err != nil {
		return err
	}
	if address == nil {
		return ErrNoArtifact
	}
	return download(ctx, address, w)
}

// artifactID returns the latest artifact of that name, or 0. Each attempt of a run may have left one.
func (c *Client) artifactID(ctx context.Context, run int64, name string) (id int64, err error) {
	var latest time.Time
	options := &gh.ListOptions{PerPage: 100}
	for artifact, err := range c.api.Actions.ListWorkflowRunArtifactsIter(ctx, c.owner, c.repo, run, options) {
		if err != nil {
			return 0, err
		}
		made := artifact.GetCreatedAt().Time
		if artifact.GetName() == name && !artifact.GetExpired() && !made.Before(latest) {
			id = artifact.GetID()
			latest = made
		}
	}
	return id, nil
}

// download sends no token: the address is signed, and belongs to a storage service.
func download(ctx context.Context, address *url.URL, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the address and its signature
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GitHub's storage answered %s", resp.Status)
	}
	n, err := io.Copy(w, io.LimitReader(resp.Body, maxArtifact+1))
	if n > maxArtifact {
		return fmt.Errorf("it is larger than %d GiB", maxArtifact>>30)
	}
	return err
}
