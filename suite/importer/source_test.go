package importer

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/retake/retake/suite/importer/internal/records"
)

// tally is a line for each run: its number and place, and its error or its size.
func tally(runs []Run) string {
	var lines []string
	for _, run := range runs {
		line := strings.TrimSpace(fmt.Sprintf("%d %s %s", run.Number, run.Where, run.ID))
		if run.Err != nil {
			lines = append(lines, fmt.Sprintf("%s: %v", line, run.Err))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %d steps", line, len(run.Trace.Steps)))
		}
	}
	return strings.Join(lines, "\n")
}

func TestSourcesAreSplitIntoRunsAndABadOneLosesNoOther(t *testing.T) {
	bare := listOf(user, thanks)
	run := `{"traj":` + bare + `}`
	const cut = "the JSON is cut short; export it again"
	unknown := "not a format that Retake imports; it reads " + strings.Join(Formats(), ", ")
	for name, c := range map[string]struct{ text, want string }{
		"a message a line":         {user + "\n" + thanks, "1 in:1: 1 steps"},
		"a list a line":            {bare + "\n" + bare, "1 in:1: 1 steps\n2 in:2: 1 steps"},
		"a list of lists":          {listOf(bare, bare), "1 in:1: 1 steps\n2 in:1: 1 steps"},
		"a page of runs":           {`{"data":` + listOf(run, run) + `}`, "1 in:1: 1 steps\n2 in:1: 1 steps"},
		"joined files":             {run + "\n\ufeff" + run, "1 in:1: 1 steps\n2 in:2: 1 steps"},
		"old Mac line ends":        {run + "\r" + run, "1 in:1: 1 steps\n2 in:2: 1 steps"},
		"torn in a string":         {run + "\n" + run[:20] + "\n" + run, "1 in:1: 1 steps\n2 in:2: " + cut + "\n3 in:3: 1 steps"},
		"torn after a comma":       {run + "\n" + `{"traj":[` + user + ",\n" + run, "1 in:1: 1 steps\n2 in:2: " + cut + "\n3 in:3: 1 steps"},
		"first line torn":          {run[:len(run)-2] + "\n" + run, "1 in:1: " + cut + "\n2 in:2: 1 steps"},
		"first line torn at a :":   {`{"traj":` + "\n" + run + "\n" + run, "1 in:1: " + cut + "\n2 in:2: 1 steps\n3 in:3: 1 steps"},
		"a bare list torn":         {bare + "\n" + bare[:len(bare)-1] + "\n" + bare, "1 in:1: 1 steps\n2 in:2: " + cut + "\n3 in:3: 1 steps"},
		"the first bare list torn": {"[" + user + ",\n" + bare, "1 in:1: " + cut + "\n2 in:2: 1 steps"},
		"a list of runs cut":       {"[\n" + run + ",\n" + run[:30], "1 in:2: 1 steps\n2 in:3: " + cut},
		"a run's last line torn":   {user + "\n" + thanks + "\n" + user[:9], "1 in:1: line 3: " + cut},
		"a run's first line torn":  {user[:9] + "\n" + user + "\n" + thanks, "1 in:2: line 1: " + cut},
		"Python's NaN":             {`{"reward":NaN,"note":"NaN \" NaN","cost":[-Infinity],"traj":` + bare + `}`, "1 in:1: 1 steps"},
		"a comma too many":         {"{\n\"traj\": [1,]\n}", "1 in:1: not valid JSON on line 2: invalid character ']' looking for beginning of value"},
		"a line of text":           {run + "\noops\n" + run, "1 in:1: 1 steps\n0 in:2: not valid JSON\n2 in:3: 1 steps"},
		"no answer":                {`{"id":"a","messages":[]}` + "\n" + run, "1 in:1 a: it holds no answer from a model, so there is nothing to replay\n2 in:2: 1 steps"},
		"an unknown role":          {listOf(user, `{"role":"bot","content":"x"}`), `1 in:1: message 2 has the unknown role "bot"; use system, user, assistant or tool`},
		"empty":                    {" \n", "0 in: it holds no runs"},
		"CSV":                      {"a,b\n1,2\n", "0 in: " + unknown},
		"other JSON":               {`{"name":"x"}`, "0 in: " + unknown},
		"a trace":                  {`{"type":"trace","version":1}`, "0 in: " + ErrIsTrace.Error()},
		"cut gzip":                 {zipped(run + "\n")[:len(zipped(run+"\n"))-4], "1 in:1: 1 steps\n2 in:2: cannot read on: unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) { same(t, tally(all(c.text, Options{})), c.want) })
	}
}

func TestTheFilterKeepsARunsNumber(t *testing.T) {
	otlp := fixture(t, "otel-otlp.jsonl")
	runs := all(strings.ReplaceAll(otlp, "0af76519", "ffffffff")+otlp, Options{IDs: []string{"0AF7"}})
	if same(t, tally(runs), "2 in:5 0af7651916cd43dd8448eb211c80319c: 3 steps"); runs[0].Only {
		t.Error("one of two runs passes for the only one")
	}
}

func TestANamedFormatIsTheOnlyOneTried(t *testing.T) {
	same(t, tally(all(fixture(t, "messages-chat.json"), Options{Format: "har"})), `0 in: not in the format "har"; leave out --format to detect it`)
	same(t, tally(all(fixture(t, "vcr-go.yaml"), Options{Format: "vcr"})), "1 in: 3 steps")
}

func TestRunsAreYieldedBeforeTheSourceIsReadToItsEnd(t *testing.T) {
	in := strings.NewReader(strings.Repeat(fixture(t, "messages-chat.json"), 5000))
	for range Read("in", in, Options{}) {
		break
	}
	if read := in.Size() - int64(in.Len()); read > in.Size()/4 {
		t.Errorf("read %d of %d bytes for the first run", read, in.Size())
	}
}

func TestAFailedReadIsReported(t *testing.T) {
	in := io.MultiReader(strings.NewReader(fixture(t, "otel-otlp.jsonl")), iotest.ErrReader(io.ErrClosedPipe))
	var runs []Run
	for run := range Read("in", in, Options{}) {
		runs = append(runs, run)
	}
	if got := tally(runs); !strings.Contains(got, "closed pipe") {
		t.Errorf("got %s", got)
	}
}

func TestInterleavedRunsComeBackWholeFromDisk(t *testing.T) {
	const count = 30
	padding := `"pad":"` + strings.Repeat("x", spoolInMemory/count) + `","spanId"`
	var text strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(fixture(t, "otel-otlp.jsonl"), `"spanId"`, padding)) {
		for n := range count {
			text.WriteString(strings.ReplaceAll(line, "0af76519", fmt.Sprintf("%08d", n)))
		}
	}
	want, runs := outline(one(t, fixture(t, "otel-otlp.jsonl"))), all(text.String(), Options{})
	if len(runs) != count {
		t.Fatalf("%d runs, want %d", len(runs), count)
	}
	for n, run := range runs {
		if run.Err != nil || !strings.HasPrefix(run.ID, fmt.Sprintf("%08d", n)) {
			t.Fatalf("run %d: %+v", n, run)
		}
		same(t, outline(run.Trace), want)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	laughs := "a0: &a0 [xxxxxxxxxxxxxxxx]\n"
	for n := 1; n < 30; n++ {
		laughs += fmt.Sprintf("a%d: &a%d [*a%d, *a%d, *a%d]\n", n, n, n-1, n-1, n-1)
	}
	for want, text := range map[string]string{
		"nested more than 256 levels": `{"messages":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "}",
		"limit of 10000 messages":     strings.Repeat(user+"\n", maxMessages+1),
		"aliases expand":              laughs + "interactions: *a29",
		"nested more than 200 levels": "interactions: &self [*self]",
		"limit of 32 MiB":             "interactions:\n" + strings.Repeat(" ", records.MaxYAML),
		"unpacks to more than 500":    strings.Repeat(zipped(strings.Repeat(" ", 4<<20)), 100),
	} {
		if got := tally(all(text, Options{})); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
