package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/action/internal/github/githubtest"
)

func sha(digit string) string { return strings.Repeat(digit, 40) }

var (
	pull = githubtest.Pull{Number: 7, Head: sha("a"), Base: sha("b"), From: githubtest.Repository, Branch: "cheaper"}
	fork = githubtest.Pull{Number: 8, Head: sha("c"), Base: sha("b"), From: "visitor/shop", Branch: "cheaper"}
)

func readEvent(t *testing.T, env map[string]string) *Event {
	t.Helper()
	e, err := ReadEvent(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// A testClient notes its waits instead of waiting.
type testClient struct {
	*Client
	waits []time.Duration
}

func connect(t *testing.T, e *Event, token string) *testClient {
	t.Helper()
	client, err := NewClient(e, token)
	if err != nil {
		t.Fatal(err)
	}
	c := &testClient{Client: client}
	c.sleep = func(_ context.Context, d time.Duration) error {
		c.waits = append(c.waits, d)
		return nil
	}
	return c
}

func clientFor(t *testing.T, s *githubtest.Server, e githubtest.Event, run int64, token string) *testClient {
	t.Helper()
	return connect(t, readEvent(t, s.Env(t, e, run)), token)
}

// say comments on p as run would, with a job's own token.
func say(t *testing.T, s *githubtest.Server, p githubtest.Pull, run int64, key, text string) error {
	t.Helper()
	_, err := clientFor(t, s, githubtest.PullRequest(p), run, githubtest.Token).Comment(t.Context(), p.Number, key, text)
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantComments compares the last line of every comment.
func wantComments(t *testing.T, s *githubtest.Server, want ...string) {
	t.Helper()
	var got []string
	for _, c := range s.Comments() {
		got = append(got, c.Body[strings.LastIndex(c.Body, "\n")+1:])
	}
	if !slices.Equal(got, want) {
		t.Errorf("comments are %q, want %q", got, want)
	}
}

func TestCommentIsUpdatedInPlaceOnEitherServerUnderEveryKindOfToken(t *testing.T) {
	for _, token := range []string{githubtest.Token, githubtest.PersonalToken, githubtest.AppToken} {
		for _, s := range []*githubtest.Server{githubtest.Start(t, pull), githubtest.StartEnterprise(t, pull)} {
			first, err := clientFor(t, s, githubtest.PullRequest(pull), 1, token).Comment(t.Context(), 7, "shop", "red")
			must(t, err)
			second, err := clientFor(t, s, githubtest.PullRequest(pull), 2, token).Comment(t.Context(), 7, "shop", "green")
			must(t, err)
			wantComments(t, s, "green")
			if first != second || !strings.Contains(first, "#issuecomment-") {
				t.Errorf("%s at %s: addresses %q and %q, want one comment's", token, s.APIURL, first, second)
			}
		}
	}
}

func TestCommentIsFoundOnALaterPage(t *testing.T) {
	s := githubtest.Start(t, pull)
	for i := 1; i <= 230; i++ {
		if i == 215 {
			must(t, say(t, s, pull, 1, "shop", "red"))
		} else {
			s.AddComment(7, "reviewer", fmt.Sprint(i))
		}
	}
	must(t, say(t, s, pull, 2, "shop", "green"))
	if all := s.Comments(); len(all) != 230 || !strings.HasSuffix(all[214].Body, "green") || s.Count("PATCH") != 1 {
		t.Errorf("%d comments after %d updates; ours is %q", len(all), s.Count("PATCH"), all[214].Body)
	}
}

func TestEachSuiteKeepsItsCommentAndOthersAreUntouched(t *testing.T) {
	s := githubtest.Start(t, pull)
	// A stamp from the far future would silence Retake if it were believed.
	forged := marker("shop") + "\n" + stamp{head: pull.Head, run: Run{ID: 1 << 60}}.String() + "\n"
	s.AddComment(7, "reviewer", forged+"a person's copy")
	s.AddComment(7, "coverage[bot]", forged+"another app's copy")
	s.AddComment(7, "", forged+"a deleted account's copy")
	s.AddComment(7, actionsBot, "> "+forged+"another workflow's quote")
	for run, text := range []string{"red", "green"} {
		must(t, say(t, s, pull, int64(run), "shop", "shop "+text))
		must(t, say(t, s, pull, int64(run), "shop-eu", forged+"shop-eu "+text))
	}
	wantComments(t, s, "a person's copy", "another app's copy", "a deleted account's copy", "another workflow's quote",
		"shop green", "shop-eu green")
}

func TestTheLongestCommentFits(t *testing.T) {
	s := githubtest.Start(t, pull)
	for run := range int64(2) {
		must(t, say(t, s, pull, 1<<62+run, strings.Repeat("key -->", 1000), strings.Repeat("🛫", CommentLimit/4)))
	}
}

func TestTwinsFromARaceBecomeOneComment(t *testing.T) {
	s := githubtest.Start(t, pull)
	must(t, say(t, s, pull, 1, "shop", "green"))
	s.AddComment(7, actionsBot, s.Comments()[0].Body)
	must(t, say(t, s, pull, 2, "shop", "red"))
	wantComments(t, s, "red")
}

func TestACommentThatWasEditedOnTheWebIsStillOurs(t *testing.T) {
	s := githubtest.Start(t, pull)
	s.AddComment(7, actionsBot, marker("shop")+"\r\n"+strings.ReplaceAll(stamp{head: pull.Head, run: Run{5, 1}}.String(), "\n", "\r\n")+"\r\nred")
	if err := say(t, s, pull, 4, "shop", "old"); !errors.Is(err, ErrSuperseded) {
		t.Errorf("an older run got %v", err)
	}
	must(t, say(t, s, pull, 6, "shop", "green"))
	wantComments(t, s, "green")
}

func TestAnOldRunNeverOverwritesANewerOne(t *testing.T) {
	moved := pull
	moved.Head = sha("d")
	superseded := func(t *testing.T, err error) {
		t.Helper()
		if !errors.Is(err, ErrSuperseded) {
			t.Errorf("got %v, want ErrSuperseded", err)
		}
	}
	t.Run("the pull request has moved on", func(t *testing.T) {
		s := githubtest.Start(t, moved)
		superseded(t, say(t, s, pull, 1, "shop", "old"))
		wantComments(t, s)
	})
	t.Run("a later run of the same commit was quicker", func(t *testing.T) {
		s := githubtest.Start(t, pull)
		must(t, say(t, s, pull, 2, "shop", "new"))
		superseded(t, say(t, s, pull, 1, "shop", "old"))
		wantComments(t, s, "new")
	})
	t.Run("a later attempt", func(t *testing.T) {
		s := githubtest.Start(t, pull)
		again := clientFor(t, s, githubtest.PullRequest(pull), 1, githubtest.Token)
		again.event.Run.Attempt = 2
		_, err := again.Comment(t.Context(), 7, "shop", "new")
		must(t, err)
		superseded(t, say(t, s, pull, 1, "shop", "old"))
	})
	t.Run("the token cannot see the pull request", func(t *testing.T) {
		s := githubtest.Start(t, moved)
		s.Fail(githubtest.Fault{Match: "GET /pulls/", Status: 403})
		must(t, say(t, s, moved, 2, "shop", "new"))
		superseded(t, say(t, s, pull, 1, "shop", "old"))
		wantComments(t, s, "new")
	})
	t.Run("but a commit that is back replaces one that is gone", func(t *testing.T) {
		s := githubtest.Start(t, moved)
		must(t, say(t, s, moved, 2, "shop", "gone"))
		s.SetPull(pull)
		must(t, say(t, s, pull, 1, "shop", "back"))
		wantComments(t, s, "back")
	})
}

func TestARelayedVerdictNeverReplacesTheGatesOwn(t *testing.T) {
	s := githubtest.Start(t, pull)
	relay := func(p githubtest.Pull, run int64, text string) error {
		_, err := clientFor(t, s, githubtest.WorkflowRun(p, run, "success"), 900, githubtest.Token).Comment(t.Context(), 7, "shop", text)
		return err
	}
	must(t, say(t, s, pull, 1, "shop", "the gate's"))
	if err := relay(pull, 2, "relayed"); !errors.Is(err, ErrSuperseded) {
		t.Errorf("got %v, want ErrSuperseded", err)
	}
	wantComments(t, s, "the gate's")

	moved := pull
	moved.Head = sha("d")
	s.SetPull(moved)
	must(t, relay(moved, 3, "relayed for the next commit"))
	must(t, relay(moved, 4, "relayed again"))
	wantComments(t, s, "relayed again")
}

func TestACreateThatSeemedToFailIsNotRepeated(t *testing.T) {
	s := githubtest.Start(t, pull)
	s.Fail(githubtest.Fault{Match: "POST", Times: 1, Status: 502, Late: true})
	must(t, say(t, s, pull, 1, "shop", "red"))
	wantComments(t, s, "red")
}

func TestACommentDeletedMeanwhileIsCreatedAgain(t *testing.T) {
	s := githubtest.Start(t, pull)
	must(t, say(t, s, pull, 1, "shop", "red"))
	s.Fail(githubtest.Fault{Match: "PATCH", Times: 1, Status: 404})
	must(t, say(t, s, pull, 2, "shop", "green"))
	if s.Count("POST") != 2 {
		t.Errorf("%d creates, want 2", s.Count("POST"))
	}
}

func TestWaitsAreWhatGitHubAsksAndBounded(t *testing.T) {
	now := time.Date(2027, 3, 2, 9, 0, 0, 0, time.UTC)
	spent := func(until time.Duration) http.Header {
		return http.Header{
			"Date": {now.Format(http.TimeFormat)}, "X-Ratelimit-Remaining": {"0"},
			"X-Ratelimit-Reset": {fmt.Sprint(now.Add(until).Unix())},
		}
	}
	const secondary = "You have exceeded a secondary rate limit."
	for name, c := range map[string]struct {
		fault   githubtest.Fault
		waits   string
		failure string
	}{
		"retry-after on 429":   {githubtest.Fault{Times: 1, Status: 429, Header: http.Header{"Retry-After": {"7"}}}, "[7s]", ""},
		"retry-after on 403":   {githubtest.Fault{Times: 1, Status: 403, Header: http.Header{"Retry-After": {"7"}}}, "[7s]", ""},
		"a reset that is near": {githubtest.Fault{Times: 1, Status: 403, Header: spent(30 * time.Second)}, "[31s]", ""},
		"a reset that is far":  {githubtest.Fault{Status: 403, Header: spent(time.Hour)}, "[]", "rate limit is spent, and asks for a wait of 1h0m1s"},
		"no header":            {githubtest.Fault{Times: 2, Status: 403, Message: secondary}, "[1m0s 2m0s]", ""},
		"a limit that stays":   {githubtest.Fault{Status: 403, Message: secondary}, "[1m0s 2m0s]", "rate limit is spent"},
		"a hiccup":             {githubtest.Fault{Times: 1, Status: 503}, "[1s]", ""},
		"an outage":            {githubtest.Fault{Status: 503}, "[1s 2s]", "GitHub answered 503"},
		"a refusal":            {githubtest.Fault{Status: 403}, "[]", ErrReadOnly.Error()},
		"a bad token":          {githubtest.Fault{Status: 401, Message: "Bad credentials"}, "[]", "401: Bad credentials"},
	} {
		for _, match := range []string{"POST", "GET /issues"} {
			s := githubtest.Start(t, pull)
			c.fault.Match = match
			s.Fail(c.fault)
			client := clientFor(t, s, githubtest.PullRequest(pull), 1, githubtest.Token)
			_, err := client.Comment(t.Context(), 7, "shop", "red")
			if fmt.Sprint(client.waits) != c.waits || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("%s, on %s: waited %v and got %v; want %s and %q", name, match, client.waits, err, c.waits, c.failure)
			}
			if posted := len(s.Comments()) == 1; posted != (c.failure == "") {
				t.Errorf("%s, on %s: comments are %v", name, match, s.Comments())
			}
		}
	}
}

func TestAServerThatHangsUpIsTriedAFewTimes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	client := connect(t, &Event{Repository: githubtest.Repository, APIURL: server.URL}, githubtest.Token)
	_, err := client.Comment(t.Context(), 7, "shop", "red")
	if !strings.Contains(fmt.Sprint(err), "no answer from GitHub") || len(client.waits) != maxTries-1 {
		t.Errorf("waited %v and got %v", client.waits, err)
	}
}

func TestSourcePullGoesByCommitRepositoryAndBranch(t *testing.T) {
	copycat, renamed, moved, closed, twin := fork, fork, fork, fork, fork
	copycat.Number, copycat.From = 20, "visitor/other"
	renamed.Number, renamed.Branch = 21, "other"
	moved.Number, moved.Head = 22, sha("e")
	closed.Number, closed.Closed = 23, true
	twin.Number = 24

	s := githubtest.Start(t, pull, copycat, renamed, moved, closed)
	client := clientFor(t, s, githubtest.WorkflowRun(fork, 40, "success"), 41, githubtest.Token)
	if number, err := client.SourcePull(t.Context()); number != 0 || err != nil {
		t.Errorf("among look-alikes: got %d, %v; want none", number, err)
	}
	s.SetPull(fork)
	if number, err := client.SourcePull(t.Context()); number != fork.Number || err != nil {
		t.Errorf("got %d, %v; want %d", number, err, fork.Number)
	}
	s.SetPull(twin)
	if number, err := client.SourcePull(t.Context()); err == nil {
		t.Errorf("got %d for a branch with two pull requests", number)
	}
}
