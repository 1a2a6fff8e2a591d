package clients

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

func TestFlightsPassWithNoLiveRequest(t *testing.T) {
	needsSDKs(t)
	t.Parallel()
	for _, isolation := range []string{"auto", "off"} {
		t.Run("isolation="+isolation, func(t *testing.T) {
			p := copyExample(t, "flights")
			p.env = append(p.env, "RETAKE_ISOLATION="+isolation)
			live := p.provider("-> status 500")

			p.outcomes(p.run(0), map[string]verdict.Outcome{"wrong-flight": verdict.Fixed})
			if live.Hits() > 0 {
				t.Errorf("%d live requests; run examples/flights/regenerate", live.Hits())
			}
		})
	}
}

func TestFlightsWithAnEditedPrompt(t *testing.T) {
	needsSDKs(t)
	t.Parallel()
	p := copyExample(t, "flights")
	const old, new = "take the cheapest.", "take the one that lands first."
	p.edit("prompt.md", old, new)

	r := p.run(3)
	p.contains("the terminal report without a model", r.terminal, "cheapest.", "one that lands first.")
	p.contains("the comment without a model", r.markdown, old, new)

	p.provider(`
		start                -> call search_flights {"to":"DEN","date":"2027-03-02"}
		after search_flights -> call book_flight {"flight":"UA540","date":"2027-03-02"}
		                     -> say "Booked."`)
	r = p.run(1, "cheapest-to-denver")
	p.outcomes(r, map[string]verdict.Outcome{"cheapest-to-denver": verdict.Regressed})
	p.contains("the comment", r.markdown, "WN1733", "UA540")
}

func TestFlightsCandidatesCompareWithNoModel(t *testing.T) {
	needsSDKs(t)
	t.Parallel()
	p := copyExample(t, "flights")
	p.contains("the comparison", strings.Join(strings.Fields(p.retake(0, "compare")), " "),
		"careful pass - - wrong-flight", "nonstop fail wrong-flight cheapest-to-denver -", "deadline pass wrong-flight - -", "ship deadline")
}
