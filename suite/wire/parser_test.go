package wire

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParserGivesTheSameWhateverCameBefore(t *testing.T) {
	const (
		alphabet = "\"\\{}[],:019-.enx \x00"
		tools    = `"tools":[{"type":"function","function":{"name":"f"}}],"seed":12,"system":"Be brief.","stream":true}`
		history  = `{"role":"user","content":"Hi \"you\""},7,"text",[1],{"role":"assistant","content":null}`
	)
	nested := strings.Repeat("[", 255) + strings.Repeat("]", 255) // at the limit as a member, past it as an item
	seeds := []string{
		`{"model":"m","messages":[` + history + `],` + tools,
		`{"model":"m","messages":[` + history + `,` + history + `],` + tools,
		`{"model":"m","messages":[1],"messages":[` + history + `],"input":[` + history + `],"contents":[],` + tools,
		`{"messages":` + nested + `,"input":` + nested + `}`,
		`{"messages":[` + nested + `],"input":[` + nested + `]}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	var parser Parser
	for i := range 30000 {
		body := []byte(seeds[random.IntN(len(seeds))])
		switch at, c := random.IntN(len(body)), alphabet[random.IntN(len(alphabet))]; random.IntN(5) {
		case 0:
			body[at] = c
		case 1:
			body = slices.Insert(body, at, c)
		case 2:
			body = slices.Delete(body, at, at+1)
		}
		p := protocols()[i/20%len(protocols())]
		buffer := slices.Clone(body)
		got, gotTransport, gotErr := parser.Parse(p, "/model/m/converse", buffer)
		clear(buffer) // as the gateway reuses it
		want, wantTransport, wantErr := p.ParseRequest("/model/m/converse", body)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotTransport, wantTransport) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%s: %s gave %q, %v; alone it gives %q, %v", p.Name, body, got, gotErr, want, wantErr)
		}
	}
}
