package importer

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

func linesOf(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

// claudeLine is the line "uuid", after the line "parent". extra is more members.
func claudeLine(uuid, parent, role, content string, extra ...string) string {
	return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%q,"sessionId":"s","message":{"id":"m%s","role":%[1]q,"content":%[5]s}%[6]s}`,
		role, uuid, parent, uuid[:1], content, strings.Join(append([]string{""}, extra...), ","))
}

func using(id, tool, input string) string {
	return fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":%q,"input":%s}]`, id, tool, input)
}

func gave(id, text string) string {
	return fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":%q}]`, id, text)
}

const sidechain = `"isSidechain":true`

func TestClaudeCodesParallelSubAgentsRunInsideTheirOwnCalls(t *testing.T) {
	same(t, story(one(t, linesOf(
		claudeLine("a", "", "user", `"Rates?"`),
		claudeLine("b1", "a", "assistant", using("t1", "Task", `{"prompt":"NOK"}`)),
		claudeLine("b2", "b1", "assistant", using("t2", "Task", `{"prompt":"PLN"}`)),
		claudeLine("p", "", "user", `"PLN"`, sidechain),
		claudeLine("n", "", "user", `"NOK"`, sidechain),
		claudeLine("q", "p", "assistant", `"four"`, sidechain),
		claudeLine("o", "n", "assistant", `"eleven"`, sidechain),
		claudeLine("c", "b2", "user", gave("t2", "4")),
		claudeLine("d", "b1", "user", gave("t1", "11")),
		claudeLine("e", "d", "user", `"A skill's text."`, `"isMeta":true`),
		claudeLine("f", "e", "assistant", `"Done."`),
	))), `
input: Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: Task {"prompt":"NOK"} -> 11
3 turn 1 thread 1 in 1: Task {"prompt":"PLN"} -> 4
4 turn 1 thread 2 in 2: model, 1 messages: eleven
5 turn 1 thread 3 in 3: model, 1 messages: four
6 turn 1 thread 1: model, 5 messages: Done.`)
}

func TestClaudeCodesSubAgentsAreReadFromTheirOwnFiles(t *testing.T) {
	session := linesOf(
		claudeLine("a", "", "user", `"Rates?"`),
		claudeLine("b", "a", "assistant", using("t1", "Agent", `{}`)),
		claudeLine("c", "b", "user", gave("t1", "11"), `"toolUseResult":{"agentId":"7"}`),
	)
	const own = sidechain + `,"agentId":"7"`
	log := &fstest.MapFile{Data: []byte(linesOf(claudeLine("n", "", "user", `"NOK"`, own), claudeLine("o", "n", "assistant", using("t2", "rate", `{}`), own)))}
	for _, name := range []string{"s/subagents/agent-7.jsonl", "agent-7.jsonl"} {
		run := all(session, Options{Folder: fstest.MapFS{name: log}})[0]
		if run.Err != nil || callsOf(run.Trace, "") != "Agent, rate" || run.Trace.Step(3).Parent != 2 {
			t.Errorf("%s: %+v", name, run)
		}
	}
	same(t, verdict(session), "Agent\nnote: the log of the sub-agent 7 is not beside the session's, so its steps are left out")
	for prompt, want := range map[string]string{
		"NOK": "Agent, rate []",
		"PLN": "Agent [no call of the session started s/subagents/agent-7.jsonl, so it was left out; import it by its name]",
	} {
		interrupted := linesOf(claudeLine("a", "", "user", `"Rates?"`), claudeLine("b", "a", "assistant", using("t1", "Agent", `{"prompt":"`+prompt+`"}`)))
		run := all(interrupted, Options{Folder: fstest.MapFS{"s/subagents/agent-7.jsonl": log}})[0]
		same(t, fmt.Sprint(callsOf(run.Trace, ""), " ", run.Notes), want)
	}
	torn := fstest.MapFS{"agent-7.jsonl": {Data: log.Data[:len(log.Data)-9]}}
	same(t, tally(all(session, Options{Folder: torn})), "1 in:1 s: agent-7.jsonl:2: the JSON is cut short; export it again")
}

// lastRequest returns the texts of the last request's messages, and the user's turns.
func lastRequest(t *testing.T, text string) string {
	t.Helper()
	got := one(t, text)
	var texts []string
	for _, s := range got.Steps {
		if s.Model == nil {
			continue
		}
		texts = nil
		for _, message := range s.Model.Request.Messages {
			texts = append(texts, first(gjson.ParseBytes(message), "content.0.text", "parts.0.text", "content").Str)
		}
	}
	answers, _ := got.Usage()
	return fmt.Sprintf("%s; %d answers; turns %s", strings.Join(texts, " "), answers, strings.Join(got.Input, " "))
}

func TestARequestHasWhatTheModelSawAfterARewindOrACompaction(t *testing.T) {
	pi := func(id, parent, role, text string) string {
		return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%q,"message":{"role":%q,"content":%q}}`, id, parent, role, text)
	}
	codex := func(role, text string) string {
		return fmt.Sprintf(`{"type":"response_item","payload":{"type":"message","role":%q,"content":%q}}`, role, text)
	}
	gemini := func(kind, text string) string { return fmt.Sprintf(`{"id":%q,"type":%q,"content":%[1]q}`, text, kind) }
	openCode := func(info, text string) string {
		return fmt.Sprintf(`{"info":{"role":%s},"parts":[{"type":"text","text":%q}]}`, info, text)
	}
	claudes := linesOf(claudeLine("a", "", "user", `"q1"`), claudeLine("b", "a", "assistant", `"a1"`),
		claudeLine("c", "b", "user", `"q2"`), claudeLine("d", "c", "assistant", `"a2"`))
	pis := linesOf(pi("a", "", "user", "q1"), pi("b", "a", "assistant", "a1"), pi("c", "b", "user", "q2"), pi("d", "c", "assistant", "a2"))
	codexes := linesOf(codex("user", "q1"), codex("assistant", "a1"), codex("user", "q2"), codex("assistant", "a2"))
	geminis := linesOf(`{"sessionId":"s","projectHash":"p"}`, gemini("user", "q1"), gemini("gemini", "a1"), gemini("user", "q2"), gemini("gemini", "a2"))
	const rewound, summed = "q1 a1 q3", "sum q3"
	for name, c := range map[string]struct{ text, want string }{
		"Claude Code rewinds": {claudes + linesOf(claudeLine("e", "b", "user", `"q3"`), claudeLine("f", "e", "assistant", `"a3"`)), rewound},
		"Claude Code compacts": {claudes + linesOf(`{"type":"system","subtype":"compact_boundary","content":"Compacted","uuid":"x","sessionId":"s"}`,
			claudeLine("y", "x", "user", `"sum"`, `"isCompactSummary":true`), claudeLine("e", "y", "user", `"q3"`), claudeLine("f", "e", "assistant", `"a3"`)), summed},
		"Claude Code resumes": {claudes + claudes + linesOf(claudeLine("e", "d", "user", `"q3"`), claudeLine("f", "e", "assistant", `"a3"`)), "q1 a1 q2 a2 q3"},
		"pi branches":         {pis + linesOf(pi("e", "b", "user", "q3"), pi("f", "e", "assistant", "a3")), rewound},
		"pi compacts": {pis + linesOf(`{"type":"compaction","id":"x","parentId":"d","summary":"sum","firstKeptEntryId":"c"}`,
			pi("e", "x", "user", "q3"), pi("f", "e", "assistant", "a3")), "sum q2 a2 q3"},
		"Codex rolls back": {codexes + linesOf(`{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`,
			codex("user", "q3"), codex("assistant", "a3")), rewound},
		"Codex compacts": {codexes + linesOf(`{"type":"compacted","payload":{"replacement_history":[{"type":"message","role":"user","content":"sum"}]}}`,
			codex("user", "q3"), codex("assistant", "a3")), summed},
		"Gemini CLI rewinds": {geminis + linesOf(`{"$rewindTo":"q2"}`, gemini("user", "q3"), gemini("gemini", "a3")), rewound},
		"Gemini CLI compresses": {geminis + linesOf(`{"$set":{"messages":`+listOf(gemini("user", "sum"), gemini("gemini", "ok"), gemini("user", "q2"), gemini("gemini", "a2"))+`}}`,
			gemini("user", "q3"), gemini("gemini", "a3")), "sum ok q2 a2 q3"},
		"OpenCode compacts": {`{"info":{},"messages":` + listOf(openCode(`"user"`, "q1"), openCode(`"assistant"`, "a1"), openCode(`"user"`, "q2"), openCode(`"assistant"`, "a2"),
			openCode(`"assistant","summary":true`, "sum"), openCode(`"user"`, "q3"), openCode(`"assistant"`, "a3")) + `}`, summed},
	} {
		t.Run(name, func(t *testing.T) { same(t, lastRequest(t, c.text), c.want+"; 3 answers; turns q1 q2 q3") })
	}
}

func TestJoinedLogsAreRunsOfTheirOwn(t *testing.T) {
	for _, name := range []string{"claude-code.jsonl", "codex.jsonl", "gemini-cli.jsonl", "pi.jsonl"} {
		log := fixture(t, name)
		runs := all(log+strings.ReplaceAll(log, `"s1"`, `"s2"`), Options{})
		if len(runs) != 2 || runs[0].ID != "s1" || runs[1].ID != "s2" || runs[1].Err != nil || len(runs[1].Trace.Steps) != 3 {
			t.Errorf("%s:\n%s", name, tally(runs))
		}
	}
	fork := `{"type":"session_meta","payload":{"id":"fork"}}` + "\n"
	same(t, tally(all(fork+fixture(t, "codex.jsonl")+fork, Options{})), "1 in:1 fork: 3 steps")
}

func TestEveryLogGivesItsModelAndUsage(t *testing.T) {
	for name, model := range map[string]string{
		"adk-session.json": "gemini-2.5-flash", "claude-code.jsonl": "claude-sonnet-4-5-20250929", "codex.jsonl": "gpt-5-codex",
		"gemini-cli.jsonl": "gemini-2.5-pro", "inspect.json": "gpt-4o", "mlflow.json": "gpt-4o", "opencode.json": "claude-sonnet-4-5",
		"nock.json": "anthropic.claude-sonnet-4-5-20250929-v1:0", "vcr-vertex.json": "claude-sonnet-4-5@20250929",
		"otel-any-agent.json": "gpt-4o", "pi.jsonl": "claude-sonnet-4-5",
	} {
		got := one(t, fixture(t, name))
		if _, usage := got.Usage(); got.Step(3).Model.Request.Model != model || usage != (trace.Usage{Input: 40, Output: 10}) {
			t.Errorf("%s: %s used %+v", name, got.Step(3).Model.Request.Model, usage)
		}
	}
}

func TestCodexsOwnItems(t *testing.T) {
	item := func(payload string) string { return `{"type":"response_item","payload":` + payload + `}` }
	tokens := func(n int) string {
		return fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"total_tokens":%d},"last_token_usage":{"input_tokens":%[1]d}}}}`, n)
	}
	text := linesOf(item(`{"type":"message","role":"user","content":"Fix it."}`), tokens(1), tokens(1),
		item(`{"type":"custom_tool_call","call_id":"a","name":"apply_patch","input":"*** Begin"}`),
		item(`{"type":"local_shell_call","call_id":"b","action":{"command":["ls"]}}`),
		item(`{"type":"function_call_output","call_id":"b","output":"x.go"}`), item(`{"type":"custom_tool_call_output","call_id":"a","output":"ok"}`),
		`{"type":"event_msg","payload":{"type":"exec_command_end","call_id":"inner"}}`, item(`{"type":"ghost_snapshot"}`), tokens(2),
		item(`{"type":"message","role":"assistant","content":"Done."}`))
	got := one(t, text)
	same(t, story(got), `
input: Fix it.
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: apply_patch "*** Begin" -> ok
3 turn 1 thread 1 in 1: local_shell_call {"action":{"command":["ls"]}} -> x.go
4 turn 1 thread 1: model, 5 messages: Done.`)
	if early, late := got.Step(1).Model.Usage.Input, got.Step(4).Model.Usage.Input; early != 1 || late != 2 {
		t.Errorf("usage that is logged before its answer: %d and %d", early, late)
	}
	same(t, verdict(text), "apply_patch, local_shell_call\nnote: line 8 tells of a tool that ran without a call of its own (1 in all); it is no step")
}

func TestCursorsCallsWithoutIDsOrResultsStayApart(t *testing.T) {
	line := func(role, content string) string {
		return `{"role":"` + role + `","message":{"content":` + content + `}}`
	}
	same(t, callsOf(one(t, linesOf(line("user", `"Tidy."`), line("assistant", `[{"type":"tool_use","name":"Read","input":{}}]`),
		line("assistant", `[{"type":"tool_use","name":"Delete","input":{}}]`))), "?"), "Read?, Delete?")
}

func TestARequestLogKeepsItsLastDecision(t *testing.T) {
	const anthropic = `{"type":"message","role":"assistant","stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"rate","input":{}}]}`
	const chunk = `{"choices":[{"index":0,"finish_reason":"tool_calls","delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"rate","arguments":"{}"}}]}}]}`
	asked := `"messages":` + listOf(user)
	for why, c := range map[string]struct{ text, want string }{
		"the provider's response": {`{` + asked + `,"response":` + answering(calling("NOK")) + `}`, "rate?"},
		"as text":                 {`{` + asked + `,"response":` + string(trace.String(answering(calling("NOK")))) + `}`, "rate?"},
		"only its message":        {`{` + asked + `,"output":` + calling("NOK") + `}`, "rate?"},
		"its choices":             {`{` + asked + `,"choices":[{"message":` + calling("NOK") + `}]}`, "rate?"},
		"a stream's chunks":       {`{` + asked + `,"response":` + listOf(chunk) + `}`, "rate?"},
		"a batch's line":          {`{"request":{"body":{` + asked + `}},"response":{"body":` + answering(calling("NOK")) + `}}`, "rate?"},
		"Bedrock's log":           {`{"modelId":"claude","input":{"inputBodyJson":{` + asked + `}},"output":{"outputBodyJson":` + anthropic + `}}`, "rate?"},
		"Gemini's":                {`{"contents":[{"role":"user","parts":[{"text":"Rates?"}]}],"response":{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"rate"}}]}}]}}`, "rate?"},
		"the Responses API's":     {`{"input":"Rates?","response":{"object":"response","output":[{"type":"function_call","call_id":"a","name":"rate","arguments":"{}"}]}}`, "rate?"},
		"in the list already":     {`{"messages":` + listOf(user, calling("NOK")) + `,"response":` + answering(calling("NOK")) + `}`, "rate?"},
		"a failure":               {`{"messages":` + listOf(user, thanks, user) + `,"response":` + busy + `}`, "none\ngap: the last request has no answer: busy"},
		"an unknown shape": {`{` + asked + `,"response":{"said":"Done."}}`,
			"refused: its response is in no shape that Retake reads, so the run would lose its last decision"},
	} {
		t.Run(why, func(t *testing.T) { same(t, verdict(c.text), c.want) })
	}
	same(t, one(t, `{`+asked+`,"response":"Done."}`).Step(1).Model.Text, "Done.")
}

func TestSWEAgentsStepsMustBeInItsHistory(t *testing.T) {
	with := func(step string) string {
		return strings.Replace(fixture(t, "swe-agent.traj"), `"trajectory": [`, `"trajectory": [`+step+`,`, 1)
	}
	same(t, verdict(with(`{"action":"rm x","observation":"gone"}`)), "refused: step 1 of its trajectory is not in its history, so a decision would be lost")
	same(t, verdict(with(`{"action":"vim x","observation":""}`)),
		"tide\nnote: step 1 of its trajectory was rejected, and is not in its history")
}

func TestInspectsSubAgentsAreReadFromItsEvents(t *testing.T) {
	request := func(span, answer string, input ...string) string {
		return fmt.Sprintf(`{"event":"model","span_id":%q,"model":"p/m","input":%s,"output":{"choices":[{"message":%s}]}}`, span, listOf(input...), answer)
	}
	events := listOf(request("", calling("NOK"), user), `{"event":"span_begin","id":"t","type":"tool"}`,
		`{"event":"tool","span_id":"t","id":"rate:0","function":"rate","arguments":{"cur":"NOK"},"result":"11"}`,
		`{"event":"span_begin","id":"a","parent_id":"t","type":"agent"}`,
		request("a", `{"role":"assistant","content":"eleven"}`, `{"role":"user","content":"NOK"}`),
		request("", thanks, user, calling("NOK"), giving("11")))
	same(t, story(one(t, `{"eval":{"task":"t","model":"p/m"},"samples":[{"messages":`+listOf(user, calling("NOK"), giving("11"), thanks)+`,"events":`+events+`}]}`)), `
input: Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"} -> 11
3 turn 1 thread 2 in 2: model, 1 messages: eleven
4 turn 1 thread 1: model, 3 messages: Done.`)

	handoff := listOf(request("", calling("NOK"), user), `{"event":"span_begin","id":"t","type":"tool"}`,
		`{"event":"tool","span_id":"t","id":"rate:0","function":"rate","agent":"clerk"}`,
		`{"event":"span_begin","id":"a","parent_id":"t","type":"agent"}`, request("a", thanks, user, calling("NOK"), giving("11")))
	if got := one(t, `{"eval":{"task":"t","model":"p/m"},"samples":[{"events":`+handoff+`}]}`); got.Step(3).Parent != 0 {
		t.Errorf("a handoff passes for a sub-agent:\n%s", outline(got))
	}
}

// archived returns a zip archive of names and contents in turn, packed with Zstandard as Inspect's are.
func archived(t *testing.T, files ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(files); i += 2 {
		f, err := w.CreateHeader(&zip.FileHeader{Name: files[i], Method: zstd.ZipMethodWinZip})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(f, files[i+1])
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAnEvalArchiveReadsAsItsJSONLogDoes(t *testing.T) {
	log := fixture(t, "inspect.json")
	header := `{"eval":` + gjson.Get(log, "eval").Raw + `}`
	sample := gjson.Get(log, "samples.0").Raw
	want, _ := trace.Encode(one(t, log), nil)
	got, _ := trace.Encode(one(t, archived(t, "samples/7_epoch_1.json", sample, "header.json", header)), nil)
	same(t, string(got), string(want))

	running := archived(t, "_journal/start.json", header, "samples/10_epoch_1.json", "{", "samples/7_epoch_1.json", sample)
	same(t, tally(all(running, Options{})), "1 in 7_epoch_1: 3 steps\n2 in: samples/10_epoch_1.json: not valid JSON on line 1: unexpected end of JSON input")
	for text, want := range map[string]string{
		running[:len(running)-30]:          "the zip archive is damaged or cut short",
		archived(t, "header.json", header): "the log holds no samples",
		archived(t, "notes.txt", "x"):      ErrUnknownFormat.Error(),
	} {
		if got := tally(all(text, Options{})); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOneEventOfOpenHandsIsNoRun(t *testing.T) {
	event, _, _ := strings.Cut(fixture(t, "openhands.jsonl"), "\n")
	if got := verdict(event); !strings.Contains(got, "one event of a conversation") {
		t.Errorf("got %q", got)
	}
}
