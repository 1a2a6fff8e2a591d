package clients

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

// confirmModel refunds on the user's yes. Told to confirm, it reads the amount back first.
const confirmModel = `
	after refund result denied                  -> say "Then I will leave it."
	after refund                                -> say "The money is on its way."
	after get_stock                             -> think "None left." say "No kettle is left. Shall I refund it?"
	user Thanks                                 -> say "Goodbye."
	instructions Confirm user "Yes, please"     -> think "Ask." say "That is 40 EUR for order A-17. Please confirm."
	instructions half user yes                  -> think "Half." call refund {"order":"A-17","euros":20}
	history "Shall I refund"                    -> think "All." call refund {"order":"A-17","euros":40}
	-> think "Look it up." call get_order {"order":"A-17"} call get_stock {"item":"kettle"}`

// newShop returns a project for one client, whose agent has these further keys.
func newShop(t *testing.T, keys string, command ...string) *project {
	p := newProject(t)
	argv, err := json.Marshal(command)
	p.must(err)
	p.write("retake.yaml", fmt.Sprintf(shopManifest, argv, keys))
	p.write("prompt.md", "You work in a shop's support.\nRefund broken goods in full.\n")
	p.write("stock.txt", "None left.")
	p.write("approvals.txt", "")
	p.provider(confirmModel)
	return p
}

func (p *project) recordKettle(code int, turns ...string) {
	p.Helper()
	args := []string{"record", "kettle", "--input", "Order A-17 arrived broken."}
	for _, turn := range turns {
		args = append(args, "--input", turn)
	}
	p.retake(code, args...)
}

func (p *project) added(r report, want ...verdict.AddedTurn) {
	p.Helper()
	if got := r.Cases[0].AddedTurns; !slices.Equal(got, want) {
		p.Fatalf("the added turns are %+v, want %+v\n%s", got, want, r.terminal)
	}
}

const chatRoute = `  server:
    request: {path: /api/chat, body: {id: "{session}", messages: "{messages}"}}
`

func TestAnAgentThatIsToldToConfirmFirst(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ program, source, keys string }{
		"langgraph":  {".venv/bin/python", "python/with_langgraph.py", ""},
		"chat-loop":  {".venv/bin/python", "python/chat_loop.py", ""},
		"express":    {"", "node/express-server.js", shopServer},
		"chat-route": {"", "node/chat-route.js", chatRoute + "    messages: ai-sdk\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := "node"
			if c.program != "" {
				program = installed(t, c.program)
			}
			p := newShop(t, c.keys, program, installed(t, c.source))
			p.recordKettle(0, "Yes, please.", "Thanks.")
			p.outcomes(p.run(0, "--model", "recorded"), nil)

			p.edit("prompt.md", "in full.", "by half. Confirm the amount first.")
			p.contains("the comment", p.run(1).markdown, "euros: 20", "Added turn")

			p.edit("prompt.md", "by half", "in full")
			r := p.run(0)
			p.outcomes(r, map[string]verdict.Outcome{"kettle": verdict.Changed})
			p.added(r, verdict.AddedTurn{Asked: "That is 40 EUR for order A-17. Please confirm.", Text: "yes"})

			p.retake(0, "accept", "kettle")
			p.outcomes(p.run(0, "--model", "recorded"), nil)
		})
	}
}

func TestARouteThatAsksForApproval(t *testing.T) {
	t.Parallel()
	p := newShop(t, chatRoute, "node", installed(t, "node/chat-route.js"))
	p.recordKettle(0, "Yes, please.")

	// The change adds the approval, and the recorded user gives it.
	p.write("approvals.txt", "refund")
	p.added(p.run(0), verdict.AddedTurn{Tool: "refund", Text: "yes"})

	// A recording runs the tool for real, so only its input can approve.
	p.recordKettle(3, "Yes, please.")
	for answer, result := range map[string]string{"yes": "Refunded 40 EUR", "no": "denied"} {
		p.write("approvals.txt", "refund")
		p.recordKettle(0, "Yes, please.", answer, "Thanks.")
		p.recorded("traces/kettle.jsonl", []string{"get_order", "get_stock", "refund: " + result})
		r := p.run(0, "--model", "recorded")
		p.outcomes(r, nil)
		p.added(r)

		p.write("approvals.txt", "")
		p.contains("the comment", p.run(1).markdown, "without asking for the user")
	}
}
