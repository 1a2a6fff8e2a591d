package action

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/github/githubtest"
)

// reviewer has write permission.
const reviewer = "reviewer"

// allowAccepting gives the project what "/retake accept" needs of GitHub.
func (p *project) allowAccepting(beforePush func()) {
	p.github.AddFile(github.AcceptWorkflowPath)
	p.github.SetPermission(reviewer, "write")
	p.github.Host(p.Repo, beforePush)
}

// gateAndUpload runs the gate as the workflow does.
func (p *project) gateAndUpload(code int, env variables) stepRun {
	p.t.Helper()
	run := p.gate(code, env)
	p.github.Upload(p.t, p.runs, run.outputs["artifact-name"], run.outputs["directory"])
	return run
}

// offered returns the first command that the first report offers.
func (p *project) offered() string {
	p.t.Helper()
	report := p.github.Comments()[0].Body
	match := regexp.MustCompile("`(/retake accept .*?)`").FindStringSubmatch(report)
	if match == nil {
		p.t.Fatalf("the report offers no command:\n%s", report)
	}
	return match[1]
}

// remark comments on the pull request, runs the job that answers in an empty folder, and returns the last comment.
func (p *project) remark(author, text string, code int, env variables) string {
	p.t.Helper()
	return p.answer(githubtest.IssueComment(p.pull, p.github.AddComment(p.pull.Number, author, text)), code, env)
}

func (p *project) answer(e githubtest.Event, code int, env variables) string {
	p.t.Helper()
	all := variables{"INPUT_ACCEPT": "true", "GITHUB_SERVER_URL": p.github.GitURL}
	for name, value := range env {
		all[name] = value
	}
	p.step(p.t.TempDir(), e, code, all)
	return p.lastComment()
}

func (p *project) lastComment() string {
	comments := p.github.Comments()
	return comments[len(comments)-1].Body
}

func (p *project) wantBranchAt(commit string) {
	p.t.Helper()
	if got := p.Git("rev-parse", p.pull.Branch); got != commit {
		p.t.Fatalf("the branch is at %s, want %s", got, commit)
	}
}

// pullAccepted checks that the branch has gained one commit of just these files, and moves the pull request to it.
func (p *project) pullAccepted(files ...string) {
	p.t.Helper()
	got := p.Git("log", "--format=%P by %an", "--name-only", p.pull.Head+".."+p.pull.Branch)
	if want := p.pull.Head + " by " + reviewer + "\n\n" + strings.Join(files, "\n"); got != want {
		p.t.Fatalf("the new commits are\n%s\nwant\n%s", got, want)
	}
	p.pull.Head = p.Git("rev-parse", p.pull.Branch)
	p.github.SetPull(p.pull)
}

func (p *project) moveTraceIntoWorkflows() {
	p.Write(".github/README.md", "")
	p.Git("mv", "traces/boston.jsonl", ".github")
	p.Write("retake.yaml", strings.Replace(fileText(p.t, filepath.Join(p.Dir, "retake.yaml")), "traces/boston", ".github/boston", 1))
	p.push()
}

// doctorTake makes an artifact's take book another flight, and returns the digests before and after.
func doctorTake(t *testing.T, artifact string) (before, after string) {
	file := filepath.Join(artifact, "takes", "boston.jsonl")
	old := fileText(t, file)
	doctored := strings.ReplaceAll(old, "DL88", "UA212")
	noError(t, os.WriteFile(file, []byte(doctored), 0o644))
	return fmt.Sprintf("%x", sha256.Sum256([]byte(old))), fmt.Sprintf("%x", sha256.Sum256([]byte(doctored)))
}

// doctor changes a take, and the result so that it vouches for the change.
func doctor(t *testing.T, artifact string) {
	before, after := doctorTake(t, artifact)
	file := filepath.Join(artifact, "result.json")
	noError(t, os.WriteFile(file, []byte(strings.ReplaceAll(fileText(t, file), before, after)), 0o644))
}

func TestACommentCommitsTheReviewedTakesOfItsOwnSuite(t *testing.T) {
	t.Parallel()
	p := newProject(t, "shop", "eu shop")
	p.record("eu shop", "logan", "A flight to Boston Logan")
	p.allowAccepting(nil)
	p.Write("shop/prompt.md", harmfulPrompt)
	p.pushPrompt("eu shop", harmfulPrompt)
	eu := variables{"INPUT_SUITE": "eu shop", "INPUT_LABEL": "new"}
	run := p.gateAndUpload(1, eu)
	p.gateAndUpload(1, variables{"INPUT_SUITE": "shop"})

	command := p.offered()
	if want := "/retake accept " + p.pull.Head[:7] + " -c 'eu shop/retake.yaml' --label new boston logan"; command != want {
		t.Fatalf("the report offers %q, want %q", command, want)
	}
	wantText(t, "the summary, where nobody can comment", run.summary, "!/retake accept", "gh run download")
	wantText(t, "the reply", p.remark(reviewer, "/retake accept "+p.pull.Head+" boston", 2, nil), "2 reports")

	asked := p.model.Hits()
	reply := p.remark(reviewer, command+"\r\n\r\nFaster is what we want.", 0, variables{"INPUT_GITHUB_TOKEN": githubtest.AppToken})
	p.pullAccepted("eu shop/traces/boston.jsonl", "eu shop/traces/logan.jsonl")
	wantText(t, "the reply", reply, "accepted 2 takes", p.pull.Head, "`logan`", "start as usual")
	if p.model.Hits() != asked {
		t.Error("accepting asked the model")
	}
	p.gate(0, eu)
}

func TestACommentAcceptsTheMergedTakesOfShards(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.allowAccepting(nil)
	p.pushPrompt(".", harmlessPrompt)
	shards := download(t, p.gate(0, variables{"INPUT_SHARD": "1/2"}), p.gate(0, variables{"INPUT_SHARD": "2/2"}))
	run := p.step(t.TempDir(), githubtest.PullRequest(p.pull), 0, variables{"INPUT_RESULTS": shards})
	p.github.Upload(t, p.runs, run.outputs["artifact-name"], run.outputs["directory"])

	wantText(t, "the command", p.offered(), "--all")
	wantText(t, "the reply", p.remark(reviewer, p.offered(), 0, nil), "accepted 2 takes", "Approve workflows to run")
	p.pullAccepted("traces/boston.jsonl", "traces/denver.jsonl")
}

func TestACommentThatMayNotAcceptCommitsNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	var race func()
	p.allowAccepting(func() { race() })
	p.pushPrompt(".", harmfulPrompt)
	run := p.gate(1, nil)
	gateRun, command, reviewed := p.runs, p.offered(), p.pull
	upload := func(edit func(dir string)) {
		dir := download(t, run)
		edit(dir)
		p.github.Upload(t, gateRun, run.outputs["artifact-name"], dir)
	}
	refused := func(why, author, text string) {
		t.Helper()
		wantText(t, "the reply", p.remark(author, text, 2, nil), "nothing was accepted", why, "!retake-accept-")
		p.wantBranchAt(reviewed.Head)
	}

	refused("has no artifact", reviewer, command)
	upload(func(dir string) { doctorTake(t, dir) })
	refused("not the take that the report showed", reviewer, command)
	upload(func(dir string) { doctor(t, dir) })
	refused("not the one that the report shows", reviewer, command)

	upload(func(string) {})
	refused("no write permission", "passer-by", command)
	refused("no case is named", reviewer, command+" bostn")
	refused("comes first", reviewer, "/retake accept boston")
	for why, edit := range map[string]func(*githubtest.Pull){
		"in a fork": func(pull *githubtest.Pull) { pull.From = "visitor/shop" },
		"closed":    func(pull *githubtest.Pull) { pull.Closed = true },
		"moved on":  func(pull *githubtest.Pull) { pull.Head = reviewed.Base },
	} {
		pull := reviewed
		edit(&pull)
		p.github.SetPull(pull)
		refused(why, reviewer, command)
	}
	p.github.SetPull(reviewed)

	early := githubtest.IssueComment(p.pull, p.github.AddComment(7, reviewer, command))
	early.Payload["comment"].(map[string]any)["created_at"] = "2020-01-01T00:00:00Z"
	wantText(t, "the reply", p.answer(early, 2, nil), "rewritten after your comment")
	early.Payload["action"] = "edited"
	before := len(p.github.Comments())
	if p.answer(early, 0, nil); len(p.github.Comments()) != before {
		t.Error("an edited comment was answered")
	}
	if got := p.remark(reviewer, "/retake acceptance is near", 0, nil); got != "/retake acceptance is near" {
		t.Errorf("other talk was answered with %q", got)
	}

	// A rewind is the move that a plain push would not notice.
	race = func() { p.Git("reset", "--quiet", "--hard", reviewed.Base) }
	wantText(t, "the reply", p.remark(reviewer, command, 2, nil), "moved on")
	p.wantBranchAt(reviewed.Base)
}

// The pull request's own run writes the report, and the pull request can edit that workflow. So an offer proves nothing.
func TestACommentWritesNothingOutsideTheSuite(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.allowAccepting(nil)
	p.pushPrompt(".", harmfulPrompt)
	p.gateAndUpload(1, nil)
	report, reviewed := p.github.Comments()[0].Body, p.pull.Head
	forged := func(suite, why string) {
		t.Helper()
		p.github.AddComment(7, "github-actions[bot]", strings.NewReplacer(reviewed, p.pull.Head, `of "retake.yaml"`, `of "`+suite+`"`).Replace(report))
		command := "/retake accept " + p.pull.Head + " boston"
		wantText(t, "the reply", p.remark(reviewer, command, 2, nil), "nothing was accepted", why)
		p.wantBranchAt(p.pull.Head)
	}

	outside := filepath.Join(t.TempDir(), "boston.jsonl")
	recording := fileText(t, filepath.Join(p.Dir, "traces/boston.jsonl"))
	noError(t, os.WriteFile(outside, []byte(recording), 0o644))
	manifest := fileText(t, filepath.Join(p.Dir, "retake.yaml"))

	p.moveTraceIntoWorkflows()
	forged("retake.yaml", "outside the suite")

	p.Write("retake.yaml", strings.Replace(manifest, "traces/boston.jsonl", outside, 1))
	p.push()
	forged("retake.yaml", "outside the suite")

	p.Write("retake.yaml", manifest)
	if os.Symlink(outside, filepath.Join(p.Dir, "traces/boston.jsonl")) == nil {
		p.push()
		forged("retake.yaml", "traces/boston.jsonl")
	}

	p.push()
	forged("..%2Fretake.yaml", "outside the folders")
	if fileText(t, outside) != recording {
		t.Error("a file outside the checkout was written")
	}
}

func TestTheReportOffersTheCommentOnlyWhereItWorks(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	notOffered := func(why string) {
		t.Helper()
		p.gate(1, nil)
		wantText(t, why, p.comment(), "!/retake accept", "`retake accept boston`", "gh run download")
	}
	p.pushPrompt(".", harmfulPrompt)
	notOffered("without the workflow")

	p.allowAccepting(nil)
	p.pull.From = "visitor/shop"
	p.push()
	notOffered("for a fork")

	p.pull.From = githubtest.Repository
	p.Write(".gitattributes", "*.jsonl filter=lfs\n")
	p.push()
	notOffered("with traces in Git LFS")

	p.Write(".gitattributes", "")
	p.Write("retake.yaml", fileText(t, filepath.Join(p.Dir, "retake.yaml"))+"store: store\n")
	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "store", "push")
	p.push()
	notOffered("with traces in a store")
}
