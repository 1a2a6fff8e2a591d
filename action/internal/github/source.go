package github

import (
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

// SourcePull returns the open pull request that the run behind a workflow_run
// event tested, or 0 if it has since been closed or has moved on.
//
// It goes by GitHub's word alone. The event lists no pull request for a fork,
// and a number in the run's artifact would be whatever the fork wrote there.
func (c *Client) SourcePull(ctx context.Context) (int, error) {
	source := c.event.Source
	owner, _, _ := strings.Cut(source.Repository, "/")
	var numbers []int
	err := c.retry(ctx, func() error {
		numbers = nil
		options := &gh.PullRequestListOptions{State: "open", Head: owner + ":" + source.Branch}
		options.PerPage = 100
		for pr, err := range c.api.PullRequests.ListIter(ctx, c.owner, c.repo, options) {
			if err != nil {
				return err
			}
			// Anyone can push another's commit to a fork of their own, so the id is not enough.
			head := pr.GetHead()
			sameBranch := head.GetRef() == source.Branch && head.GetRepo().GetFullName() == source.Repository
			if sameBranch && head.GetSHA() == c.event.Head {
				numbers = append(numbers, pr.GetNumber())
			}
		}
		return nil
	})
	switch {
	case err != nil || len(numbers) == 0:
		return 0, err
	case len(numbers) > 1:
		return 0, fmt.Errorf("pull requests %v share one branch, and GitHub does not say which of them the run tested",
			numbers)
	}
	return numbers[0], nil
}
