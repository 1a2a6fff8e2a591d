package trace

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/retake/retake/suite/internal/rawjson"
)

var hostileScalars = []string{
	`"$same"`, `"$$same"`, `"\u0024same"`, `"$sam\u0065"`, `"a"`, `""`, `"0"`, `"a/b"`, `"~1"`, `"\ud800"`, `"\udc00\u0041"`, `"\ud83d\ude00"`,
	`"<\u2028&\/\b\u0000"`, `"\\ud800 �"`, `"1/answer"`, `"` + strings.Repeat("long ", 20) + `"`, `"{\"$same\":\"trace\"}"`,
	`7300000000000000001`, `1.0`, `-0`, `1E+400`, `null`, `true`,
}

func drawJSON(t *rapid.T, depth int, seen *[]string) string {
	kind := rapid.IntRange(0, 4).Draw(t, "kind")
	if kind == 0 && len(*seen) > 0 {
		return rapid.SampledFrom(*seen).Draw(t, "again")
	}
	if kind < 2 || depth == 0 {
		return rapid.SampledFrom(hostileScalars).Draw(t, "scalar")
	}
	members, ends := make([]string, rapid.IntRange(0, 4).Draw(t, "members")), "[]"
	for i := range members {
		if members[i] = drawJSON(t, depth-1, seen); kind > 2 {
			members[i], ends = rapid.SampledFrom(hostileScalars[:17]).Draw(t, "key")+": "+members[i], "{}"
		}
	}
	value := ends[:1] + strings.Join(members, ",\n") + ends[1:]
	if len(value) < 1000 {
		*seen = append(*seen, value)
	}
	return value
}

func drawTrace(t *rapid.T) *Trace {
	var seen []string
	value := func() JSON { return JSON(drawJSON(t, 3, &seen)) }
	text := func() string {
		return rapid.StringOf(rapid.RuneFrom([]rune("a \"\\\n\r\x00$雪\u2028"))).Draw(t, "text")
	}
	run := &Trace{Source: "record", Input: []string{text()}, End: End{Output: text()}}
	history, call := map[int][]JSON{}, 0
	for range rapid.IntRange(0, 10).Draw(t, "steps") {
		step := Step{Turn: 1, Thread: rapid.IntRange(1, 3).Draw(t, "thread"), Parent: call}
		switch rapid.IntRange(0, 4).Draw(t, "type") {
		case 0:
			step.Call, call = &Call{Tool: text(), Args: value(), Result: &Result{Content: value(), Local: value()}}, len(run.Steps)+1
		case 1:
			step.HTTP = &HTTP{
				Method: "PUT", URL: "https://shop.test/", Body: rapid.SliceOf(rapid.Byte()).Draw(t, "body"), Response: Body(value()),
				Header: map[string][]string{"$same": {text()}},
			}
		case 2:
			step.RPC = &RPC{Via: ViaMCP, Method: ToolsCall, Params: value(), Notices: []JSON{value()}}
		default:
			messages := history[step.Thread]
			messages = slices.Clone(messages[:len(messages)-rapid.IntRange(0, len(messages)).Draw(t, "dropped")])
			for range rapid.IntRange(0, 2).Draw(t, "added") {
				messages = append(messages, value())
			}
			history[step.Thread] = messages
			step.Model = &Model{Protocol: "p", Request: Request{"m", value(), value(), value(), messages}, Answer: value(), Text: text()}
		}
		run.Add(step)
	}
	return run
}

// spelled lists a value's tokens: keys in order, numbers as written, strings by value.
func spelled(raw JSON) (tokens []string) {
	v := gjson.ParseBytes(raw)
	switch v.Type {
	case gjson.String:
		return []string{string(Canonical(raw))}
	case gjson.JSON:
		for key, value := range v.ForEach {
			tokens = slices.Concat(tokens, spelled(JSON(key.Raw)), spelled(JSON(value.Raw)))
		}
		return slices.Concat([]string{v.Raw[:1]}, tokens, []string{"end"})
	}
	return []string{v.Raw}
}

func TestATraceRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := drawTrace(t)
		file := mustEncode(t, run, nil)
		read := mustDecode(t, file)
		same := cmp.Comparer(func(a, b JSON) bool { return slices.Equal(spelled(a), spelled(b)) })
		empty := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().String() != fmt.Sprintf("%T", JSON{}) }, cmpopts.EquateEmpty())
		if !cmp.Equal(run, read, same, empty) {
			t.Fatalf("%s\n%s", cmp.Diff(run, read, same, empty), file)
		}
		if again := mustEncode(t, read, nil); again != file {
			t.Fatalf("written again, it differs:\n%s\n%s", file, again)
		}
	})
}

func TestTheDeepestValidValueIsStored(t *testing.T) {
	deep := JSON(strings.Repeat("[", rawjson.MaxDepth-1) + `{"$same":1}` + strings.Repeat("]", rawjson.MaxDepth-1))
	run := &Trace{}
	run.Add(Step{Call: &Call{Tool: "t", Result: &Result{Content: deep, Local: deep}}})
	got := mustDecode(t, mustEncode(t, run, nil)).Steps[0].Call
	if Valid(deep) != nil || string(got.Result.Local) != string(deep) || string(got.Args) != "{}" {
		t.Errorf("got %s and %s", got.Result.Local, got.Args)
	}
}

func TestWhatCouldNotBeReadIsNotWritten(t *testing.T) {
	for name, step := range map[string]Step{
		"empty step":    {},
		"own parent":    {Parent: 1, Call: &Call{Tool: "t"}},
		"broken JSON":   {Call: &Call{Tool: "t", Args: JSON(`{"id":`)}},
		"empty message": {Model: &Model{Protocol: "p", Request: Request{Messages: []JSON{nil}}}},
	} {
		run := &Trace{}
		run.Add(step)
		if data, err := Encode(run, nil); err == nil || data != nil {
			t.Errorf("%s: got %s, %v", name, data, err)
		}
	}
}

// workload returns a run with 6 KB of instructions, 8 KB of tools and its history
// sent again each turn, and the bytes of content that it holds, each counted once.
func workload(shape string, turns int) (run *Trace, unique int) {
	random := rand.New(rand.NewPCG(1, 2))
	fresh := func(format string, args ...any) string {
		text := fmt.Sprintf(format, args...)
		unique += len(text) - strings.Count(text, "@")
		return text
	}
	prose := func(size int) string {
		var text strings.Builder
		for text.Len() < size {
			fmt.Fprintf(&text, "gate %d: open. ", random.IntN(1e6))
		}
		return fresh("%q", text.String())
	}
	fill := func(form, value string) string { return strings.Replace(form, "@", value, 1) }
	instructions, list := prose(6000), make([]string, 14)
	for i := range list {
		list[i] = fill(fresh(`{"type":"function","name":"tool%d","description":@}`, i), prose(530))
	}
	tools := "[" + strings.Join(list, ",") + "]"
	run = &Trace{Source: "record"}
	var messages []JSON
	for turn := 1; turn <= turns; turn++ {
		m := &Model{Protocol: "openai-chat", Served: "gpt-4o-2024-08-06", Usage: Usage{9000, 40}}
		args := fmt.Sprintf(`{"id":%d}`, turn)
		var said string
		if shape == "chat" {
			question, reply := prose(150), prose(600)
			run.Input, m.Text = append(run.Input, gjson.Parse(question).Str), gjson.Parse(reply).Str
			messages = append(messages, JSON(fill(fresh(`{"role":"user","content":@}`), question)))
			said = fill(fresh(`{"role":"assistant","content":@}`), reply)
		} else {
			said = fresh(`{"role":"assistant","tool_calls":[{"id":"call_%024d","type":"function","function":{"name":"tool1","arguments":%q}}]}`, turn, args)
		}
		m.Request = Request{"gpt-4o", JSON(`{"temperature":0}`), JSON(instructions), JSON(tools), messages}
		answer := fill(fresh(`{"id":"chatcmpl-%029d","object":"chat.completion","choices":[{"message":@,"finish_reason":"stop"}]}`, turn), said)
		if shape == "echo" {
			answer = `{"instructions":` + instructions + `,"tools":` + tools + "," + answer[1:]
		}
		m.Answer, messages = JSON(answer), append(messages, JSON(said))
		model := run.Add(Step{Turn: turn, Thread: 1, Millis: 800, Model: m})
		if shape != "chat" {
			result := prose(2000)
			run.Add(Step{Turn: turn, Thread: 1, Parent: model.N, Call: &Call{
				ID: fmt.Sprintf("call_%024d", turn), Tool: "tool1", Args: JSON(args), Result: &Result{Content: JSON(result)},
			}})
			messages = append(messages, JSON(fill(fresh(`{"role":"tool","tool_call_id":"call_%024d","content":@}`, turn), result)))
		}
	}
	return run, unique
}

func TestATraceIsAtMostOneAndAHalfTimesItsUniqueContent(t *testing.T) {
	for _, shape := range []string{"tools", "chat", "echo"} {
		for _, turns := range []int{10, 100, 300} {
			run, unique := workload(shape, turns)
			ratio := float64(len(mustEncode(t, run, nil))) / float64(unique)
			if t.Logf("%s, %d turns: %.2f", shape, turns, ratio); ratio > 1.5 {
				t.Fail()
			}
		}
	}
}

func TestMemoryIsLinearInTheLengthOfARun(t *testing.T) {
	allocated := func(turns int) float64 {
		run, _ := workload("chat", turns)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mustDecode(t, mustEncode(t, run, nil))
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(turns)
	}
	if short, long := allocated(100), allocated(1500); long > 1.4*short {
		t.Errorf("a turn takes %.0f bytes in a short run and %.0f in a long one", short, long)
	}
}
