//go:build linux

package tools

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

const retrieverTools = `
search POST $OPENAI_BASE_URL/embeddings {"model":"embed-1","input":"{query}"}
lend POST http://shop.test/loans {"book":{id}}`

const retrieving = `
start user please -> call search {"query":"novels by Austen"}
start             -> call search {"query":"books that Jane Austen wrote"}
after search      -> call lend {"id":7}
-> say "Lent."`

func TestAnEmbeddingThatDiffersIsAModelCall(t *testing.T) {
	p := newProject(t, retrieving, self(), "table-agent").sealed()
	embedder := mockmodel.StartEmbedder(p.model)
	t.Cleanup(embedder.Close)
	p.write("tools.txt", retrieverTools)
	p.record(embedder.Env()...)
	embedder.Embedded()
	p.replay(verdict.Same, embedder.Env()...)

	live := append(embedder.Env(), "PROMPT=, please")
	p.replay(verdict.Changed, live...)
	if got := embedder.Embedded(); !slices.Equal(got, []string{"novels by Austen"}) {
		t.Errorf("the provider embedded %q", got)
	}
	if r := p.replay(verdict.Changed, "PROMPT=, please"); r.Cost.Requests != 0 || r.Cost.Saved != 4 {
		t.Errorf("a second run cost %+v, want three saved answers and a saved embedding", r.Cost)
	}

	p.check(os.RemoveAll(p.path(".retake/answers")))
	embedder.Revise("-v2")
	p.contains(p.replay(verdict.Inconclusive, live...).Reason, "model drift", "embed-1-v2")

	p.write("tools.txt", strings.Replace(retrieverTools, "{query}", "query: {query}", 1))
	p.contains(p.replay(verdict.Inconclusive).Reason, "/embeddings differs from the recording, and there is no live model")
}
