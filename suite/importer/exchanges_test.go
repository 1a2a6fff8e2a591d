package importer

import (
	"fmt"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func interaction(method, url, body string, status int, response string) string {
	return fmt.Sprintf(`{"request":{"method":%q,"uri":%q,"body":%s},"response":{"status":{"code":%d},"body":{"string":%s}}}`,
		method, url, trace.String(body), status, trace.String(response))
}

func asking(status int, response string, messages ...string) string {
	return interaction("POST", "https://api.openai.com/v1/chat/completions", `{"model":"m","messages":`+listOf(messages...)+`}`, status, response)
}

func answering(message string) string {
	return `{"model":"m-1","choices":[{"message":` + message + `}]}`
}

func cassette(interactions ...string) string {
	return `{"interactions":` + listOf(interactions...) + `}`
}

const busy = `{"error":{"message":"busy"}}`

func TestFailedRequests(t *testing.T) {
	good := asking(200, answering(thanks), user)
	const retried, wentOn = "input: Rates?\n1 turn 1 thread 1: model, 1 messages: Done.", "input: Rates?\n1 turn 1 thread 1: refused %d\n2 turn 1 thread 1: model, 1 messages: Done."
	for name, c := range map[string]struct{ text, want string }{
		"retried":        {cassette(asking(429, busy, user), asking(503, "<html>", user), good), retried},
		"refused":        {cassette(asking(422, busy, user), good), fmt.Sprintf(wentOn, 422)},
		"error in a 200": {cassette(asking(200, busy, user), good), fmt.Sprintf(wentOn, 400)},
		"cut stream":     {cassette(asking(200, `data: {"choices":[{"delta":{"content":"Do"}}]}`+"\n\n", user), good), fmt.Sprintf(wentOn, 400)},
		"at the end": {cassette(asking(200, answering(calling("NOK")), user), asking(500, busy, user, calling("NOK"), giving("11"))), `
input: Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"} -> 11
lacks text: request 2 has no answer: status 500: busy`},
	} {
		t.Run(name, func(t *testing.T) { same(t, outline(one(t, c.text)), c.want) })
	}
	same(t, tally(all(cassette(asking(429, busy, user)), Options{})),
		"1 in:1: it holds only failed model requests, so there is nothing to replay; the last: status 429: busy")
}

func TestOtherRequestsAreKeptInsideTheCallThatCausedThem(t *testing.T) {
	same(t, outline(one(t, cassette(
		interaction("POST", "https://api.openai.com/v1/embeddings", `{"input":"x"}`, 200, `{}`),
		asking(200, answering(calling("NOK", "PLN")), user),
		interaction("GET", "https://bank.test/rates/PLN", "", 200, "4"),
		interaction("POST", "https://bank.test/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, 202, ""),
		interaction("POST", "https://bank.test/mcp", `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"rate","arguments":{"cur":"NOK"}}}`,
			200, "event: message\n"+`data: {"jsonrpc":"2.0","id":7,"result":{"content":[]}}`+"\n\n"),
		interaction("POST", "https://forms.test/responses", `{"input":"yes"}`, 201, "{}"),
		asking(200, answering(thanks), user, calling("NOK", "PLN"), giving("11"), giving("4")),
	))), `
input: Rates?
1 turn 1 thread 0: POST /v1/embeddings 200 openai
2 turn 1 thread 1: model, 1 messages
3 turn 1 thread 1 in 2: rate {"cur":"NOK"} -> 11
4 turn 1 thread 1 in 2: rate {"cur":"PLN"} -> 4
5 turn 1 thread 1 in 4: GET https://bank.test/rates/PLN 200
6 turn 1 thread 1 in 3: rpc tools/call {"name":"rate","arguments":{"cur":"NOK"}}
7 turn 1 thread 1 in 3: POST https://forms.test/responses 201
8 turn 1 thread 1: model, 4 messages: Done.`)
}

func TestACallOnWhichTheAgentStoppedLacksNothing(t *testing.T) {
	same(t, outline(one(t, cassette(asking(200, answering(calling("NOK")), user), asking(200, answering(calling("PLN")), user, calling("NOK"), user)))), `
input: Rates? | Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"}
3 turn 2 thread 1: model, 3 messages
4 turn 2 thread 1 in 3: rate {"cur":"PLN"}
lacks result at 2: no request after request 1 carries its result`)
}
