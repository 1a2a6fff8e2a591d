package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestARunawayAgentEndsAndLeavesNothing(t *testing.T) {
	for _, c := range []struct {
		name, act, timeout string
		code               int
		says               string
		slow               bool
	}{
		{"loops", "loop", "1h", 1, `ceiling of \d+ model requests`, false},
		{"leaves children", "children,book", "1h", 0, `1 held`, false},
		{"hangs and ignores SIGTERM", "deaf,children,book,hang", "2s", 1, `timeout of 2s`, false},
		{"floods its output", "book,shout", "2s", 1, `timeout of 2s`, true},
		{"floods the gateway", "book,poll", "1h", 1, `ceiling of 20000 requests`, true},
		{"uploads without end", "book,upload", "1h", 1, `ceiling of 128 MiB`, true},
		{"sends a huge request", "huge", "1h", 3, `limit of 64 MiB`, false},
		{"sends a gzip bomb", "bomb", "1h", 3, `128 MiB`, true},
		{"sends a huge MCP line", "book,line", "1h", 3, `limit of 64 MiB`, true},
	} {
		if c.slow && !testAll {
			continue
		}
		bothWays(t, c.name, func(p *project) {
			p.set("ACT=" + c.act)
			p.edit("retake.yaml", "tools:", "max_takes: 3\ntools:")
			out := p.capped("run", "--timeout", c.timeout, "--json", "result.json", "--html", "page.html").start().exits(c.code)
			p.says(out, c.says)
			if len(out) > 1<<20 {
				p.Errorf("the report has %d bytes", len(out))
			}
			p.leftNothing()
		})
	}
}

func TestLargeResponsesCountTowardTheCeiling(t *testing.T) {
	p := newProject(t)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 8<<20)) }))
	defer shop.Close()
	p.set("SHOP_URL="+shop.URL, "ACT=once,embed")
	p.failAfter(0, always, outage{serve: answering(200, "application/json", embedding)})
	p.exits(0, "record", "boston", "--input", "To Boston")
	p.set("ACT=once,embed,poll")
	p.says(p.capped("run", "--timeout", "1h").start().exits(1), "ceiling of 128 MiB")
	p.says(p.capped("record", "boston", "--timeout", "1h").start().exits(3), "ceiling of 128 MiB")
}

func TestWhatABuildStartsEndsWithIt(t *testing.T) {
	p := recorded(t)
	p.edit("retake.yaml", "agent:\n", "agent:\n  build: [sh, -c, 'setsid sleep 3600 & sleep 3600 &']\n")
	p.exits(0, "run")
	p.leftNothing()
}

func TestTheBudgetOfTimeEndsAHangingBuild(t *testing.T) {
	p := recorded(t)
	p.edit("retake.yaml", "agent:\n", "agent:\n  build: "+hanging(p)+"\n")
	p.says(p.exits(3, "run", "--max-time", "1s"), "budget of 1s is spent")
	p.leftNothing()
}

func TestTheBudgetOfTimeEndsAHangingSetup(t *testing.T) {
	p := withHangingSetup(t)
	p.says(p.exits(3, "run", "--base", "HEAD", "--max-time", "2s"), "budget of 2s is spent")
	p.leftNothing()
}

func aliasBomb(prefix string) string {
	text := prefix + "0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("%s%d: &a%d [%s]\n", prefix, i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const file, sparse = "traces/boston.jsonl", ""
	deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
	message := `{"role":"user","content":"hi"}`
	for _, c := range []struct {
		name, file, text, command, says string
	}{
		{"manifest", "retake.yaml", sparse, "run", "limit of 4 MiB"},
		{"manifest nesting", "retake.yaml", "x-a: " + deep, "run", "nest|depth"},
		{"manifest aliases", "retake.yaml", aliasBomb("x-") + "agent: {params: {a: *a11}}\n", "run", "alias"},
		{"trace", file, sparse, "run", "limit of 512 MiB"},
		{"trace nesting", file, `{"type":"trace","version":1,"input":` + deep + "}\n", "run", "nest|deep"},
		{"lock file", "retake.lock", sparse, "run", "limit of 64 MiB"},
		{"prompt file", "prompt.md", sparse, "run -c prompt.yaml", "limit of 16 MiB"},
		{"result", "big.json", sparse, "report big.json", "256 MiB"},
		{"result objects", "big.json", `{"version":1,"cases":[` + strings.Repeat("{},", 5_000_000) + "{}]}", "report big.json", "5000000 objects"},
		{"result nesting", "big.json", `{"version":1,"cases":` + deep + "}", "report big.json", "nest|deep"},
		{"tools file", "tools.json", sparse, "import prompt.md --tools tools.json", "limit of 16 MiB"},
		{"export nesting", "in.json", `{"messages":` + deep + "}", "import in.json", "nest|deep"},
		{"export messages", "in.json", `{"messages":[` + strings.Repeat(message+",", 10_000) + `{"role":"assistant","content":"hi"}]}`, "import in.json", "10,?000"},
		{"export gzip", "in.json.gz", string(gzipBomb(`{"messages":"`)), "import in.json.gz", "500 times its size"},
		{"cassette aliases", "in.yaml", "interactions: []\n" + aliasBomb("k"), "import in.yaml", "alias"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.HasSuffix(c.file, ".gz") {
				slow(t)
			}
			p := newProject(t)
			cases := "cases: [{baseline: " + file + "}]\n"
			p.write("retake.yaml", p.read("retake.yaml")+cases)
			p.write("prompt.yaml", "agent: {prompt: prompt.md}\n"+cases)
			p.write(file, "\n")
			if p.write(c.file, c.text); c.text == sparse {
				must(0, os.Truncate(p.path(c.file), 8<<30))
			}
			out := p.capped(strings.Fields(c.command)...).start().exits(2)
			if p.says(out, c.says); len(out) > 2000 || !strings.Contains(out, c.file) {
				p.Errorf("the refusal is long, or does not name %s:\n%.2000s", c.file, out)
			}
		})
	}
}
