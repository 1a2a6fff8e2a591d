package workflow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
)

// tracesInGitFile is in a shard's artifact if step.tracesInGit holds. The job that merges has no checkout to look at.
const tracesInGitFile = "traces-in-git"

// An offer is a hidden line of the comment, which says that its takes can be
// accepted on the pull request. It ties the report that a reviewer reads to the artifact.
type offer struct {
	suite, label string
	// digest is the SHA-256 of the artifact's result, which in turn holds the digest of each take.
	digest string
}

const offerFormat = "<!-- takes of %q job %q result %q -->"

func (o offer) String() string {
	return fmt.Sprintf(offerFormat, url.QueryEscape(o.suite), url.QueryEscape(o.label), o.digest)
}

// readOffer reads the offer at the start of a report's text.
func readOffer(text string) (o offer, ok bool) {
	var file, label string
	if _, err := fmt.Sscanf(text, offerFormat, &file, &label, &o.digest); err != nil {
		return offer{}, false
	}
	// A damaged name comes out empty, and no artifact has it.
	o.suite, _ = url.QueryUnescape(file)
	o.label, _ = url.QueryUnescape(label)
	return o, true
}

// command returns the start of the comment that takes up the offer for a commit.
func (o offer) command(head string) string {
	text := fmt.Sprintf("%s %.7s", acceptVerb, head)
	if manifest.ID(o.suite) != "." {
		text += " -c " + verdict.ShellWord(o.suite)
	}
	if o.label != "" {
		text += " --label " + verdict.ShellWord(o.label)
	}
	return text
}

// offer returns the offer for the result in an artifact's folder, or nil if a comment could accept nothing.
func (st *step) offer(ctx context.Context, r *verdict.Result, artifact string) *offer {
	isOwnBranch := !st.event.ReadOnly && !st.relaying()
	if !st.comments() || !isOwnBranch || !st.tracesInGit || artifact == "" {
		return nil
	}
	hasAcceptableTake := func(c *verdict.Case) bool { return c.Take != "" && c.Acceptable() }
	if len(suiterun.CasesWhere(r, hasAcceptableTake)) == 0 {
		return nil
	}
	client, err := github.NewClient(st.event, st.in.Token)
	if err != nil || !client.HasFile(ctx, github.AcceptWorkflowPath) {
		return nil
	}
	digest, err := digestOf(filepath.Join(artifact, suiterun.ResultFile))
	if err != nil {
		return nil
	}
	return &offer{suite: st.in.Suite, label: st.in.Label, digest: digest}
}

// checkTracesInGit reports whether the suite's traces are plain files of the
// repository, in the suite's folder: not in a store, a submodule or Git LFS.
func (st *step) checkTracesInGit(ctx context.Context) bool {
	if st.suite.Store != "" || slices.ContainsFunc(st.suite.Cases, leavesSuite) {
		return false
	}
	repo := git.Repo{Dir: st.suite.Dir, Env: st.console.Environ}
	superproject, err := repo.Run(ctx, "rev-parse", "--show-superproject-working-tree")
	if err != nil || superproject != "" {
		return false
	}
	inLFS, err := repo.Run(ctx, "ls-files", "--", ":(attr:filter=lfs)*.jsonl")
	return err == nil && inLFS == ""
}

// leavesSuite reports whether accepting the case could write anything but a trace in the manifest's folder.
func leavesSuite(c *suite.Case) bool {
	return slices.ContainsFunc(c.Files(), func(file string) bool {
		return !isPlainPath(file) || manifest.IsYAML(file)
	})
}

// isPlainPath reports whether a path stays below its folder, and out of git's and GitHub's own folders.
func isPlainPath(file string) bool {
	parts := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return r == '/' || r == '\\' })
	isReserved := slices.Contains(parts, ".git") || slices.Contains(parts, ".github")
	return filepath.IsLocal(filepath.FromSlash(file)) && !isReserved
}

func digestOf(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
