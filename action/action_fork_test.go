package action

import (
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
)

func TestAForkIsAdvisedToDoWhatAForkCan(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	noKey := variables{"OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}
	p.pushPrompt(".", harmlessPrompt)
	wantText(t, "a branch's summary", p.gate(3, noKey).summary, "OPENAI_API_KEY", "!fork")

	p.pull.From = "visitor/shop"
	p.push()
	noKey["INPUT_GITHUB_TOKEN"] = githubtest.ReadOnlyToken
	wantText(t, "a fork's summary", p.gate(3, noKey).summary, "fork", "retake accept --all", "!OPENAI_API_KEY")

	// Following the advice makes the run pass.
	runProgram(t, p.Dir, p.model.Env(), 0, retakeBinary(t), "run")
	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "accept", "--all")
	p.push()
	p.gate(0, noKey)
}

func TestTheCommentNamesANewRuleThatNoCaseChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", soundPrompt+"Offer a hotel too.\n")
	p.gate(0, variables{"INPUT_MUTATE": "true"})
	wantText(t, "the comment", p.comment(), "No case checks this new rule", "`prompt.md:3` Offer a hotel too.")
	p.gate(2, variables{"INPUT_MUTATE": "true", "INPUT_SHARD": "1/2"})
}
