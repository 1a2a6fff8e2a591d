package mcp

import (
	"testing"

	"github.com/retake/retake/suite/trace"
)

// Any request that is read can be answered, under its own id.
func FuzzParseMessages(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a-1","method":"tools/call","params":{"name":"find"}}`))
	f.Add([]byte(`[{"jsonrpc":"2.0","id":9.0,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"},1]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, m := range parseMessages(data) {
			if !m.isRequest() {
				continue
			}
			reply := response(m, &trace.RPC{Method: m.method, Error: rpcError(-32601, m.method)})
			if back := parseMessages(reply); len(back) != 1 || !sameID(back[0].id, m.id) {
				t.Errorf("the reply to %s is %s", m.Raw, reply)
			}
		}
	})
}
