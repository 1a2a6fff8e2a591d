package clients

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

const databasesManifest = `agent:
  command: [python, agent.py]
workspace: .
sidecars:
  db:
    setup: [sh, -c, 'initdb -D pgdata -U shop --no-sync && postgres --single -D pgdata postgres < schema.sql']
    command: [postgres, -D, pgdata, -k, /run]
    port: 5432
    ready: [pg_isready, -h, localhost]
  cache: {command: [redis-server, --save, ''], port: 6379}
state:
  refunds: [psql, -h, /run, -U, shop, -d, postgres, -Atc, 'select order_id, cents, made from refunds order by 1']
  threads: [psql, -h, localhost, -U, shop, -d, postgres, -Atc, 'select count(distinct thread_id) from checkpoints']
  counter: [redis-cli, get, refunds]
  ledger: [sqlite3, ledger.db, 'select * from entries']
tools:
  get_refunds: {effect: read}
takes: 1
pass_rate: 1
`

const databasesModel = `
	user Thanks history refunded          -> say "You are welcome."
	start instructions "earlier refunds"  -> call get_refunds {"order":41}
	after get_refunds not result 0        -> say "It has been refunded before."
	after refund                          -> say "Done."
	                                      -> call refund {"order":41,"dollars":30}`

func TestDatabasesRunInsideEachTake(t *testing.T) {
	p := newCodingProject(t)
	t.Parallel()
	// Stands for the developer's own database, on the sidecar's port. The network is this test run's alone.
	outside, err := net.Listen("tcp", "127.0.0.1:5432")
	p.must(err)
	defer outside.Close()
	var reached atomic.Int32
	go func() {
		for conn, err := outside.Accept(); err == nil; conn, err = outside.Accept() {
			reached.Add(1)
			conn.Close()
		}
	}()

	agent, err := os.ReadFile(filepath.Join(codingAgents(t), "refund_agent.py"))
	p.must(err)
	p.write("agent.py", string(agent))
	p.write("retake.yaml", databasesManifest)
	p.write("prompt.md", "You refund orders.\n")
	p.write("schema.sql", "create table refunds (order_id int, cents int, made timestamp default now());\n")
	p.write(".gitignore", "result.*\n")
	p.command("sqlite3", "ledger.db", "create table entries (order_id, kind)")
	model, err := mockmodel.Parse(databasesModel)
	p.must(err)
	live := p.withModel(model)
	live.retake(0, "record", "refund", "--input", "Refund order 41, $30.", "--input", "Thanks.")
	p.contains("the trace", p.retake(0, "show", "traces/refund.jsonl"), "41|3000|", "41|refund", "You are welcome.")
	for n := range 2 {
		p.write(fmt.Sprintf("traces/copy-%d.jsonl", n), p.read("traces/refund.jsonl"))
	}
	p.edit("retake.yaml", "traces/refund.jsonl", "traces/*.jsonl")
	p.commit()

	// Side by side on the same ports, each take finds fresh databases.
	p.outcomes(p.run(0, "--jobs", "3"), nil)

	// A query that the recording lacks has an answer.
	p.edit("prompt.md", "orders.", "orders. Look for earlier refunds first.")
	p.outcomes(live.run(0, "refund"), map[string]verdict.Outcome{"refund": verdict.Changed})
	p.git("checkout", "prompt.md")

	// The call and its result stay the same, and each database gets something else.
	p.edit("agent.py", "CENTS_IN_A_DOLLAR = 100", "CENTS_IN_A_DOLLAR = 1")
	p.edit("agent.py", `incr("refunds")`, `incr("refunds", 7)`)
	p.edit("agent.py", "'refund'", "'charge'")
	red := p.run(1, "refund", "--base", "main")
	p.contains("the comment", red.markdown, "+ 41|30|", "+ 7", "+ 41|charge")
	if base := red.Cases[0].BaseTakes; base == nil || base.Held != 1 {
		t.Errorf("the base must hold in a workspace of its own:\n%s", red.terminal)
	}

	p.git("checkout", "agent.py")
	if status := p.git("status", "--porcelain"); status != "" || reached.Load() > 0 {
		t.Errorf("%d connections reached the database outside, and the checkout has these changes:\n%s", reached.Load(), status)
	}
}
