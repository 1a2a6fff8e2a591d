package importer

import "testing"

func TestAMessageListGivesAStepPerAnswerAndCall(t *testing.T) {
	got := one(t, `{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"},
 {"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"}}]},
 {"role":"tool","tool_call_id":"a","content":""},{"role":"assistant","content":"No data."},{"role":"user","content":"Bye"}]}`)
	same(t, outline(got), `
input: Tide in Cork? | Bye
1 turn 1 thread 1: model, 2 messages
2 turn 1 thread 1 in 1: tide {"port":"Cork"} -> 
3 turn 1 thread 1: model, 4 messages: No data.
lacks revision
lacks tools
lacks parameters`)
}
