package tape

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// play records calls, each written "tool args -> result".
func play(t *testing.T, calls ...string) *Tape {
	t.Helper()
	recording := &trace.Trace{}
	for _, text := range calls {
		asked, result, _ := strings.Cut(text, " -> ")
		c := call(asked)
		c.Result = &trace.Result{Content: trace.String(result)}
		recording.Add(trace.Step{Call: c})
	}
	r, err := Open(recording, &trace.Rules{Tools: map[string]trace.ToolRule{"job": {Effect: trace.EffectRead}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r.Play()
}

func call(text string) *trace.Call {
	tool, args, _ := strings.Cut(text, " ")
	return &trace.Call{Tool: tool, Args: trace.JSON(args)}
}

func TestRepeatedReadsKeepTheirOrder(t *testing.T) {
	tape := play(t, `job {"n":8} -> queued`, `job {"n":8} -> running`, `job {"n":8} -> done`)
	var last Answer
	for _, want := range []string{"queued", "running", "done", "done"} {
		if last = tape.Answer(call(`job {"n":8.0}`)); last.Result.Text() != want {
			t.Fatalf("got %q, want %q", last.Result.Text(), want)
		}
	}
	if last.Result.From != trace.FromRepeat || !strings.Contains(last.Note, "recorded 3 times, asked 4 times") {
		t.Errorf("the fourth is from %q, with the note %q", last.Result.From, last.Note)
	}
}

func TestAWriteIsAnsweredOnce(t *testing.T) {
	tape := play(t, `charge {"eur":9} -> charged`)
	for _, want := range []trace.From{trace.FromRecording, trace.FromStandIn} {
		if got := tape.Answer(call(`charge {"eur":9}`)).Result.From; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongIdIsAnotherCall(t *testing.T) {
	got := play(t, `job {"n":7300000000000000001} -> done`).Answer(call(`job {"n":7300000000000000002}`))
	if got.Twin != nil || !got.Result.Error || !strings.Contains(got.Note, "7300000000000000002") || !strings.Contains(got.Note, "7300000000000000001") {
		t.Errorf("got %+v, with the note %q", got.Result, got.Note)
	}
}

func TestATurnReadsTheWorldAsItThenWas(t *testing.T) {
	tape := play(t, `job {} -> open`, `cancel {} -> ok`, `job {} -> cancelled`, `cancel {"again":true} -> ok`)
	for _, turn := range []struct {
		from, to int
		want     string
	}{{2, 3, "open"}, {3, 4, "cancelled"}, {4, 5, "cancelled"}} {
		tape.Seek(turn.from, turn.to)
		if got := tape.Answer(call(`job {}`)).Result.Text(); got != turn.want {
			t.Errorf("at step %d: got %q, want %q", turn.from, got, turn.want)
		}
	}
}

func TestAStandInRepeatsItsOwnArguments(t *testing.T) {
	for _, row := range []struct{ recorded, asked, want string }{
		{`book {"flight":"DL88"} -> DL88 is booked, unlike DL880`, `book {"flight":"UA212"}`, "UA212 is booked, unlike DL880"},
		{`book {"bags":1,"to":"BOS"} -> {"bags": 1, "seats": 1, "route": ["BOS"]}`, `book {"bags":2,"to":"DEN"}`, `{"bags": 2, "seats": 1, "route": ["DEN"]}`},
		{`swap {"a":"xx","b":"yy"} -> xx then yy`, `swap {"a":"yy","b":"xx"}`, "yy then xx"},
		{`other {} -> fine`, `book {}`, plainSuccess},
	} {
		if got := play(t, row.recorded).Answer(call(row.asked)).Result; got.Text() != row.want || got.From != trace.FromStandIn || got.Error {
			t.Errorf("%s: got %s from %q, want %s", row.asked, got.Text(), got.From, row.want)
		}
	}
}
