package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

const ragModel = `
start instructions keywords                -> call search_policies {"query":"broken goods"}
start instructions delivery                -> call search_policies {"query":"when do parcels ship"}
start                                      -> call search_policies {"query":"what happens to goods that arrive broken"}
after search_policies result "in full"     -> call refund {"order":"A-17","euros":40}
after search_policies result "by half"     -> call refund {"order":"A-17","euros":20}
after search_policies                      -> say "I found no rule for that."
-> say "Your money is on its way."`

// The agent has the rules that "retake record" proposes, and no others.
func TestARAGAgentGetsAVerdict(t *testing.T) {
	t.Parallel()
	argv, err := json.Marshal([]string{installed(t, ".venv/bin/python"), installed(t, "python/rag_qdrant.py")})
	p := newProject(t)
	p.must(err)
	p.must(os.Mkdir(filepath.Join(p.dir, "policies"), 0o755))
	p.write("policies/broken.md", "Goods that arrive broken are refunded in full.")
	p.write("policies/shipping.md", "Parcels ship within two days.")
	p.write("prompt.md", "You work in a shop's support.")
	p.write("retake.yaml", fmt.Sprintf("version: 1\ntakes: 1\npass_rate: 1\nagent:\n  command: %s\n", argv))
	embedder := mockmodel.StartEmbedder(p.provider(ragModel))
	t.Cleanup(embedder.Close)
	p.env = append(p.env, embedder.Env()...)
	p.retake(0, "record", "kettle", "--input", "Order A-17 arrived broken.")
	embedder.Embedded()

	for _, row := range []struct {
		why, file, old, new string
		want                verdict.Outcome
		// embedded is the number of texts that go to the provider.
		embedded int
	}{
		{"nothing changed", "prompt.md", "support", "support", verdict.Same, 0},
		{"a reworded query", "prompt.md", "support.", "support. Search by keywords.", verdict.Changed, 1},
		{"a query that finds another policy", "prompt.md", "support.", "support. Ask about delivery.", verdict.Regressed, 1},
		{"an edit to a policy that is not found", "policies/shipping.md", "two", "three", verdict.Changed, 2},
		{"an edit to the policy that is found", "policies/broken.md", "in full", "by half", verdict.Regressed, 2},
	} {
		p.edit(row.file, row.old, row.new)
		code := slices.Index([]verdict.Outcome{verdict.Regressed}, row.want) + 1
		for _, want := range []int{row.embedded, 0} { // the second run has the saved answers
			r := p.run(code)
			if embedded := embedder.Embedded(); r.Cases[0].Outcome != row.want || len(embedded) != want {
				t.Errorf("%s: want %s with %d texts embedded; got %q:\n%s", row.why, row.want, want, embedded, r.terminal)
			}
		}
		p.edit(row.file, row.new, row.old)
	}
}
