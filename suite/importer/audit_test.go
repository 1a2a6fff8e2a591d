package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
	"github.com/retake/retake/suite/trace"
)

// plantedCalls spell a call of the tool "scuttle" as various producers do.
var plantedCalls = []string{
	`{"type":"tool_use","id":"p1","name":"scuttle","input":{"ship":7}}`,
	`{"role":"assistant","tool_calls":[{"id":"p1","type":"function","function":{"name":"scuttle","arguments":"{}"}}]}`,
	`{"role":"model","parts":[{"functionCall":{"name":"scuttle","args":{"ship":7}}}]}`,
	`{"kind":"novel","turn":{"toolCalls":[{"toolName":"scuttle","toolCallId":"p1","args":{}}]}}`,
}

// Below these keys is data, and not the run: a call's arguments, a result, a
// tool's definition, or a request, whose history may be from an earlier run.
var dataKeys = []string{
	"arguments", "args", "input", "inputs", "output", "outputs", "result", "response", "tools", "tool_definitions",
	"attributes", "events", "tags", "fields", "logs", "metadata", "extra", "modelParameters",
}

// A site is a place in a text at which a value can be planted.
type site struct {
	at     int
	layout string
}

// sitesIn lists, for each object and list within v, the place before its first
// member or item. v stands under key, at start. It does not go below the keys to skip, or into a call or a result.
func sitesIn(v gjson.Result, key string, start int, skip []string) []site {
	layout := `%s,`
	if v.IsObject() {
		layout = `"novel":%s,`
	}
	if v.Type != gjson.JSON || len(v.Raw) == 2 {
		return nil
	}
	if c, isCall := callIn(membersOf(v), key); (isCall && c.kind == callClue) || isThought(membersOf(v)) {
		return nil
	}
	if _, isResult := resultIn(membersOf(v), "", roleOf(membersOf(v))); isResult {
		return nil
	}
	sites := []site{{start + 1, layout}}
	for inner, value := range gjson.Parse(v.Raw).ForEach {
		if !slices.Contains(skip, inner.Str) && !slices.Contains(resultKeys, inner.Str) {
			sites = append(sites, sitesIn(value, cmp.Or(inner.Str, key), start+value.Index, skip)...)
		}
	}
	return sites
}

// The property: wherever in a run a call stands, the run is refused, or has that call, or says that it was not read.
func TestACallIsNeverLostInSilence(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(fixtures)) {
		text := fixture(t, name)
		if strings.HasSuffix(name, ".yaml") {
			text, _ = records.YAML(strings.NewReader(text))
		}
		f, _ := formatsNamed(one(t, text).Source)
		skip := slices.Concat(dataKeys, f[0].copies)
		if f[0].name == "adk" {
			skip = slices.DeleteFunc(skip, func(key string) bool { return key == "events" })
		}
		var sites []site
		for start := 0; strings.ContainsAny(text[start:], "{["); {
			start += strings.IndexAny(text[start:], "{[")
			record := gjson.Parse(gjson.Get("["+text[start:], "0").Raw)
			for _, run := range runsIn(f[0], record) {
				sites = append(sites, sitesIn(run, "", start+strings.Index(record.Raw, run.Raw), skip)...)
			}
			start += len(record.Raw)
			sites = append(sites, site{start, "\n%s\n"})
		}
		for _, s := range sites {
			for _, call := range plantedCalls {
				planted := text[:s.at] + fmt.Sprintf(s.layout, call) + text[s.at:]
				if !isAccountedFor(all(planted, Options{})) {
					t.Errorf("%s: lost in silence after %q:\n%s", name, text[max(0, s.at-60):s.at], call)
					break
				}
			}
		}
	}
}

// runsIn returns the parts of a record that belong to a run. What a batch of runs has around them belongs to none.
func runsIn(f *format, record gjson.Result) []gjson.Result {
	var parts []gjson.Result
	add := func(_, text string) {
		if strings.Contains(record.Raw, text) {
			parts = append(parts, gjson.Parse(text))
		}
	}
	switch claimed := f.holdsRuns(membersOf(record)); {
	case f.split == nil && f.runs == nil, f.name == "langsmith": // whose rows are the record, written anew
		return []gjson.Result{record}
	case !claimed:
		for _, item := range either(listOnly(record), first(record, pageKeys...)).ForEach {
			parts = append(parts, runsIn(f, item)...)
		}
	case f.split != nil:
		f.split(record, add)
	default:
		for _, run := range f.runs(record) {
			add(run.id, run.rows[0].Raw)
		}
	}
	return parts
}

func isAccountedFor(runs []Run) bool {
	return slices.ContainsFunc(runs, func(run Run) bool {
		if run.Err != nil || strings.Contains(fmt.Sprint(run.Notes, run.Trace.Lacks), "scuttle") {
			return true
		}
		return slices.ContainsFunc(run.Trace.Steps, func(s *trace.Step) bool { return s.Call != nil && s.Call.Tool == "scuttle" })
	})
}

// The other half: a run that was read whole has nothing to be said of it.
func TestNothingIsNamedInARunThatWasReadWhole(t *testing.T) {
	for name := range fixtures {
		if run := all(fixture(t, name), Options{})[0]; run.Err != nil || run.Notes != nil {
			t.Errorf("%s: %v %q", name, run.Err, run.Notes)
		}
	}
}

// verdict is what an import says of a source with one run, apart from what every bare list lacks.
func verdict(text string) string {
	run := all(text, Options{})[0]
	if run.Err != nil {
		return "refused: " + run.Err.Error()
	}
	said := []string{callsOf(run.Trace, "?")}
	for _, gap := range run.Trace.Lacks {
		if gap.What == trace.LacksText {
			said = append(said, "gap: "+gap.Detail)
		}
	}
	for _, note := range run.Notes {
		said = append(said, "note: "+note)
	}
	return strings.Join(said, "\n")
}

func TestWhatWasNotReadIsNamedByItsWeight(t *testing.T) {
	beside := func(member string) string { return `{"messages":` + listOf(user, thanks) + `,` + member + `}` }
	const loses = ", which the format messages does not read there, so the run would lose a decision"
	for why, c := range map[string]struct{ text, want string }{
		"a call is a decision": {beside(`"later":` + calling("NOK")),
			"refused: later.tool_calls.0 holds a call of rate" + loses},
		"so is a reply": {beside(`"later":{"role":"assistant","content":"Refunded."}`),
			"refused: later.content holds a reply of the model's" + loses},
		"JSON in a string is searched too": {beside(`"later":` + string(trace.String(calling("NOK")))),
			"refused: later.tool_calls.0 holds a call of rate" + loses},
		"a like call under another id is another call": {
			`{"messages":` + listOf(user, calling("NOK")) + `,"later":` + strings.Replace(calling("NOK"), "rate:0", "b", 1) + `}`,
			"refused: later.tool_calls.0 holds a call of rate" + loses},
		"the requests lack an unread message": {beside(`"earlier":{"role":"user","content":"Hi"}`),
			"none\ngap: earlier.content holds a message, which was not read"},
		"a result without its call changes no decision": {beside(`"stale":` + giving("11")),
			"none\nnote: stale holds a tool's result, which was not read"},
		"what an evaluation expects is no part of the run": {beside(`"expected":` + calling("NOK")),
			"none\nnote: expected.tool_calls.0 holds a call of rate, which was not read"},
		"a name with arguments may be anything": {beside(`"job":{"name":"nightly","args":{}}`),
			"none\nnote: job holds a call of nightly, which was not read"},
		"a copy of what was read is nothing new": {beside(`"final":` + thanks), "none"},
		"a tool may return anything":             {listOf(user, calling("NOK"), `{"role":"tool","tool_call_id":"rate:0","content":`+plantedCalls[0]+`}`), "rate"},
		"content under an unknown key is no empty answer": {listOf(user, `{"role":"assistant","body":"Refunded."}`),
			"refused: message 2 has no content, parts or tool_calls"},
		"a list of other things is no message list": {`{"history":[{"price":1}]}`,
			"refused: not a format that Retake imports; it reads " + strings.Join(Formats(), ", ")},
		"a span of no known kind may be the model's": {
			flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), listOf(thanks))) + flatSpan("x", "", 2, 3, attrs{"my.answer": calling("NOK")}),
			`refused: row 2, attributes.my.answer.tool_calls.0 holds a call of rate, which the format otel does not read there, so the run would lose a decision`},
		"a first request's history is an earlier run's": {
			flatSpan("m1", "", 0, 1, chatAttrs(listOf(user, calling("NOK"), giving("11")), listOf(thanks))), "none"},
		"a later request shows that an answer is missing": {
			flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), listOf(thanks))) +
				flatSpan("m3", "", 4, 5, chatAttrs(listOf(user, thanks, user, calling("NOK"), giving("11")), listOf(thanks))),
			"none\nnote: span m3 (s) has the result of a call of rate that no answer in the source makes"},
		"a model in an unknown protocol is the cause": {
			cassette(interaction("POST", "https://llm.test/api/chat", `{}`, 200, `{"message":`+thanks+`}`)),
			"refused: " + errNoModelRequest.Error() + "; request 1: /api/chat seems to be a model's, in a protocol that Retake does not know"},
	} {
		t.Run(why, func(t *testing.T) { same(t, verdict(c.text), c.want) })
	}
}
