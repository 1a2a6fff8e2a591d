package github

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/suite/git"
)

// baseTimeout bounds all of Base. In a partial clone any git command may fetch.
const baseTimeout = 5 * time.Minute

// A Checkout is the job's clone of the repository.
type Checkout struct {
	// Dir is any folder inside it.
	Dir     string
	Environ []string
	// Token is used for a fetch that the checkout's own credentials cannot make.
	Token string
}

// Base returns the id of the commit to test against, fetching it if the
// checkout lacks it. That is ref, or else the event's base; it is "" where
// there is neither.
func (c Checkout) Base(ctx context.Context, e *Event, ref string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, baseTimeout, fmt.Errorf("git did not finish in %s", baseTimeout))
	defer cancel()
	if ref != "" {
		return c.obtain(ctx, e, ref)
	}
	if e.Base == "" {
		return "", nil
	}
	if e.Pull == 0 {
		return c.obtain(ctx, e, e.Base)
	}
	// The payload's base can be older than the one that GitHub merged into.
	if parents := c.parents(ctx); len(parents) == 2 && parents[1] == e.Head {
		return c.obtain(ctx, e, parents[0])
	}
	// The branch itself is checked out. What the base has gained since they
	// parted is no change of this pull request's.
	base, err := c.obtain(ctx, e, e.Base)
	if err != nil {
		return "", err
	}
	common, err := c.git(ctx, nil, "merge-base", base, "HEAD")
	if err != nil && ctx.Err() == nil {
		return base, nil // a shallow clone may hold no common commit
	}
	return common, err
}

// parents reads HEAD's parents from the commit itself, since a shallow clone
// hides them from every other command.
func (c Checkout) parents(ctx context.Context) (ids []string) {
	commit, _ := c.git(ctx, nil, "cat-file", "commit", "HEAD")
	header, _, _ := strings.Cut(commit, "\n\n")
	for line := range strings.Lines(header) {
		if id, ok := strings.CutPrefix(line, "parent "); ok {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

func (c Checkout) obtain(ctx context.Context, e *Event, ref string) (string, error) {
	if strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, ":*") {
		return "", fmt.Errorf("%q is not a branch, a tag or a commit", ref)
	}
	if id, err := c.resolve(ctx, ref); err == nil {
		return id, nil
	}
	shallow, err := c.git(ctx, nil, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", err
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if shallow == "true" { // a depth would cut a full clone's history
		fetch = append(fetch, "--depth=1")
	}
	fetch = append(fetch, "origin", strings.TrimPrefix(ref, "origin/"))

	_, err = c.git(ctx, nil, fetch...)
	if err != nil && c.Token != "" && e.ServerURL != "" {
		_, err = c.git(ctx, credentials(e.ServerURL, c.Token), fetch...)
	}
	if err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", ref, err)
	}
	return c.resolve(ctx, "FETCH_HEAD")
}

func (c Checkout) resolve(ctx context.Context, ref string) (string, error) {
	return c.git(ctx, nil, "rev-parse", "--verify", "--quiet", ref+"^{commit}")
}

// offeredCredentials returns environ with the variables that make git, and Git LFS, send the token to server and
// to no other, if it asks for a password. They keep the token out of
// the command line and of .git/config.
func offeredCredentials(environ []string, server, token string) []string {
	helper := "credential." + server + ".helper"
	settings := [][2]string{
		{helper, ""}, // drops the helpers that would store the token
		{helper, `!f() { echo username=x-access-token; echo "password=$RETAKE_GIT_TOKEN"; }; f`},
	}
	if u, err := url.Parse(server); err == nil { // a submodule's address is often written for SSH
		settings = append(settings, [2]string{"url." + server + "/.insteadOf", "git@" + u.Host + ":"})
	}
	return append(withSettings(environ, settings), "RETAKE_GIT_TOKEN="+token)
}

// withSettings returns environ with more of git's settings, after those that it has.
func withSettings(environ []string, settings [][2]string) []string {
	count := 0
	for _, pair := range environ {
		if value, ok := strings.CutPrefix(pair, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value)
		}
	}
	environ = slices.Clone(environ)
	for _, setting := range settings {
		environ = append(environ,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(environ, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// GitEnviron returns the environment in which git can fetch what the base lacks,
// from the event's server: a partial clone's files, submodules and Git LFS files.
func (c Checkout) GitEnviron(e *Event) []string {
	if c.Token == "" || e.ServerURL == "" {
		return c.Environ
	}
	return offeredCredentials(c.Environ, e.ServerURL, c.Token)
}

// credentials returns the variables that make git send the token to server
// and to no other. They keep it out of the command line and of .git/config.
func credentials(server, token string) []string {
	key := "http." + server + "/.extraheader"
	login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	return []string{
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=" + key, "GIT_CONFIG_VALUE_0=", // drops the checkout's own header
		"GIT_CONFIG_KEY_1=" + key,
		"GIT_CONFIG_VALUE_1=Authorization: Basic " + login,
	}
}

func (c Checkout) git(ctx context.Context, env []string, args ...string) (string, error) {
	return git.Repo{Dir: c.Dir, Env: slices.Concat(c.Environ, env), Timeout: baseTimeout}.Run(ctx, args...)
}
