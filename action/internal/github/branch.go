package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/suite/git"
)

// transferTimeout bounds one fetch or push.
const transferTimeout = 10 * time.Minute

// ErrMoved says that a branch is no longer at the commit that was expected.
var ErrMoved = errors.New("the branch has moved on")

// A Branch is a private checkout of a pull request's branch, whose files are
// only data. Git runs no hook or filter in it, and writes a symbolic link as a
// plain file, so no path in it leads outside.
type Branch struct {
	repo           git.Repo
	server, remote string
	ref, head      string
}

// CheckOut puts a pull request's last commit into the empty folder dir.
func CheckOut(ctx context.Context, e *Event, pull Pull, dir, token string, environ []string) (*Branch, error) {
	if e.ServerURL == "" {
		return nil, errors.New("GITHUB_SERVER_URL is not set")
	}
	// The machine's own settings could name a filter, such as Git LFS, that the branch's attributes would start.
	unconfigured := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1"}
	env := slices.Concat(environ, unconfigured, credentials(e.ServerURL, token))
	b := &Branch{
		repo:   git.Repo{Dir: dir, Env: env, Timeout: transferTimeout},
		server: e.ServerURL,
		remote: e.ServerURL + "/" + e.Repository + ".git",
		ref:    "refs/heads/" + pull.Branch,
		head:   pull.Head,
	}
	if _, err := b.repo.Run(ctx, "init", "--quiet"); err != nil {
		return nil, err
	}
	if _, err := b.repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--depth=1", b.remote, b.ref); err != nil {
		return nil, fmt.Errorf("cannot fetch the branch: %w", err)
	}
	fetched, err := b.repo.Run(ctx, "rev-parse", "FETCH_HEAD")
	if err != nil {
		return nil, err
	}
	if fetched != b.head {
		return nil, ErrMoved
	}
	_, err = b.repo.Run(ctx, "-c", "core.symlinks=false", "checkout", "--quiet", "--detach", fetched)
	return b, err
}

// Commit commits the files, and no others, in the name of the remark's author.
// It pushes the commit only if the branch is still where it was checked out.
func (b *Branch) Commit(ctx context.Context, files []string, message string, by *Remark) (id string, err error) {
	host := b.server
	if u, err := url.Parse(b.server); err == nil {
		host = u.Hostname()
	}
	email := fmt.Sprintf("%d+%s@users.noreply.%s", by.AuthorID, by.Author, host)
	repo := b.repo
	repo.Env = append(slices.Clone(repo.Env),
		"GIT_AUTHOR_NAME="+by.Author, "GIT_AUTHOR_EMAIL="+email,
		"GIT_COMMITTER_NAME="+by.Author, "GIT_COMMITTER_EMAIL="+email)
	for some := range slices.Chunk(files, 100) { // a command line is bounded
		if _, err := repo.Run(ctx, append([]string{"add", "--force", "--"}, some...)...); err != nil {
			return "", err
		}
	}
	if _, err := repo.Run(ctx, "commit", "--quiet", "--message", message); err != nil {
		return "", err
	}
	id, err = repo.Run(ctx, "rev-parse", "HEAD")
	if err != nil {
		return "", err
	}
	return id, b.push(ctx, id)
}

func (b *Branch) push(ctx context.Context, id string) error {
	// The lease makes the test of the branch and its update one step.
	// The commit is a child of head, so nothing is lost.
	lease := "--force-with-lease=" + b.ref + ":" + b.head
	_, failure := b.repo.Run(ctx, "push", "--quiet", lease, b.remote, id+":"+b.ref)
	if failure == nil {
		return nil
	}
	listed, err := b.repo.Run(ctx, "ls-remote", b.remote, b.ref)
	switch now, _, _ := strings.Cut(listed, "\t"); {
	case err == nil && now == id: // only the answer was lost
		return nil
	case err == nil && now != b.head:
		return ErrMoved
	}
	return fmt.Errorf(`cannot push: %w; the token needs "contents: write", and the branch's rules must let it push`,
		failure)
}
