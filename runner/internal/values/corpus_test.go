package values

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tidwall/gjson"
)

// An airlineRun is what gpt-4o told the user in one trial of a tau-bench task.
type airlineRun struct {
	task int64
	good bool
	// all has every reply. afterWrite is the reply after the last write, or nil.
	all, last  Text
	afterWrite *Text
}

func readAirlineRun(run gjson.Result) airlineRun {
	write := regexp.MustCompile(`^(book|cancel|update|send)_`)
	r := airlineRun{task: run.Get("task_id").Int(), good: run.Get("reward").Float() == 1}
	var replies []string
	wrote := false
	for _, message := range run.Get(`traj.#(role=="assistant")#`).Array() {
		if call := message.Get("tool_calls.0.function.name"); call.Exists() {
			wrote = wrote || write.MatchString(call.Str)
			continue
		}
		replies = append(replies, message.Get("content").Str)
		r.last = Read(message.Get("content").Str)
		if wrote {
			r.afterWrite = new(r.last)
		}
		wrote = false
	}
	r.all = Read(replies...)
	return r
}

// TestRealReplies measures how often a reply of another trial replaces a value of a good trial's.
func TestRealReplies(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("RETAKE_CORPUS is unset")
	}
	data, err := os.ReadFile(filepath.Join(corpus, "trajectories", "tau-airline-gpt-4o.json"))
	if err != nil {
		t.Fatal(err)
	}
	var runs []airlineRun
	for _, run := range gjson.ParseBytes(data).Array() {
		runs = append(runs, readAirlineRun(run))
	}
	type group struct {
		reply string
		good  bool
	}
	pairs := map[group]int{}
	stopped := map[group]int{}
	for i, a := range runs {
		for k, b := range runs {
			compare := func(reply string, recorded, now Text) {
				pairs[group{reply, b.good}]++
				if Replaced(recorded, now, a.all) != nil {
					stopped[group{reply, b.good}]++
				}
			}
			if i == k || a.task != b.task || !a.good {
				continue
			}
			compare("last", a.last, b.last)
			if a.afterWrite != nil && b.afterWrite != nil && a.afterWrite.Values != nil {
				compare("after a write", *a.afterWrite, *b.afterWrite)
			}
		}
	}
	for g, want := range map[group]int{
		{"last", true}: 1, {"last", false}: 6, {"after a write", true}: 0, {"after a write", false}: 8,
	} {
		t.Logf("%+v: %d of %d pairs stopped", g, stopped[g], pairs[g])
		if (g.good && stopped[g] > want) || (!g.good && stopped[g] < want) {
			t.Errorf("%+v: that is worse than %d", g, want)
		}
	}
}
