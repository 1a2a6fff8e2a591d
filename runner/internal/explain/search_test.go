package explain

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retake/retake/suite/wire"
)

func TestSearchFindsExactlyTheCulprits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "parts")
		culprits := rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 1, min(n, 3), rapid.ID).Draw(t, "culprits")
		slices.Sort(culprits)
		found, err := Search(n, func(parts []int) (bool, error) {
			return !slices.ContainsFunc(culprits, func(c int) bool { return !slices.Contains(parts, c) }), nil
		})
		if err != nil || !slices.Equal(found, culprits) {
			t.Fatalf("found %v, %v", found, err)
		}
	})
}

func TestAllPartsGiveTheNewRequestAndNoneTheOld(t *testing.T) {
	chat, _ := wire.Lookup("openai-chat")
	rapid.Check(t, func(t *rapid.T) {
		draw := func(side string) *wire.Conversation {
			lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", ""}), 0, 8).Draw(t, side+" lines")
			r := chat.Ask(rapid.SampledFrom([]string{"m1", "m2"}).Draw(t, side+" model"), "x\n"+strings.Join(lines, "\n"), "Hi")
			r.Params = rapid.SampledFrom([][]byte{nil, []byte(`{"seed":1}`), []byte(`{"seed":2,"n":1}`)}).Draw(t, side+" params")
			tools := []wire.Tool{{Name: "f", Description: side, Schema: []byte("{}")}, {Name: "g", Schema: []byte("{}")}}
			return chat.Read(chat.WithTools(r, tools[:rapid.IntRange(0, 2).Draw(t, side+" tools")]), nil)
		}
		old, now := draw("old"), draw("new")
		change := Split(old, now)
		var all []int
		for i := range change.Parts {
			all = append(all, i)
		}
		if !change.With(all).Equal(now) || !change.With(nil).Equal(old) {
			t.Fatalf("parts %+v", change.Parts)
		}
	})
}
