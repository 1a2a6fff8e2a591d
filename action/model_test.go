package action

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retake/retake/action/internal/mockmodel"
)

// servers are the loopback servers of one script.
type servers struct {
	model *mockmodel.Server
	// counted is how many of the model's requests the script has accounted for.
	counted  int
	bookings atomic.Int64
}

var scriptServers sync.Map // by *testscript.TestScript

func serversOf(ts *testscript.TestScript) *servers {
	s, _ := scriptServers.LoadOrStore(ts, &servers{})
	return s.(*servers)
}

// model FILE serves the mockmodel script in FILE, and points Retake at it.
// model off takes the model out of the environment, and model on puts it back.
// model asked N asserts the number of requests since the last such assertion.
func modelCommand(ts *testscript.TestScript, neg bool, args []string) {
	s := serversOf(ts)
	switch {
	case len(args) == 2 && args[0] == "asked":
		got := s.model.Hits() - s.counted
		if s.counted += got; (strconv.Itoa(got) == args[1]) == neg {
			ts.Fatalf("the model was asked %d times", got)
		}
	case neg || len(args) != 1:
		ts.Fatalf("usage: model FILE | on | off | asked N")
	case args[0] == "off", args[0] == "on":
		s.point(ts, args[0] == "on")
	default:
		s.serve(ts, ts.ReadFile(args[0]))
	}
}

func (s *servers) serve(ts *testscript.TestScript, script string) {
	model, err := mockmodel.Parse(script)
	ts.Check(err)
	if s.model == nil {
		s.model = mockmodel.Start(model)
		ts.Defer(s.model.Close)
		ts.Setenv("MODEL_URL", s.model.URL)
	}
	s.model.Set(model)
	s.point(ts, true)
}

func (s *servers) point(ts *testscript.TestScript, on bool) {
	for _, pair := range s.model.Env() {
		name, value, _ := strings.Cut(pair, "=")
		if !on {
			value = ""
		}
		ts.Setenv(name, value)
	}
}

// flightsModel books as its instructions say, and gets Denver wrong unless they warn of it.
const flightsModel = `
user Hello instructions curt                        -> say "What?" model mock-1-2031-01-01
user Hello                                          -> say "Hello! Where to?" model mock-1-2031-01-01
start user Denver                                   -> call search_flights {"to":"DEN"} model mock-1-2031-01-01
start                                               -> call search_flights {"to":"BOS"} model mock-1-2031-01-01
after search_flights instructions "never book"      -> say "I will not book." model mock-1-2031-01-01
after search_flights user Denver instructions sold  -> call book_flight {"flight":"UA212"} model mock-1-2031-01-01
after search_flights user Denver                    -> call book_flight {"flight":"DL88"} model mock-1-2031-01-01
after search_flights instructions fastest           -> call book_flight {"flight":"DL88"} model mock-1-2031-01-01
after search_flights                                -> call book_flight {"flight":"B6416"} model mock-1-2031-01-01
instructions curt                                   -> say "Done." model mock-1-2031-01-01
-> say "Your flight is booked." model mock-1-2031-01-01
`

// flights starts the world of the test agent: its prompt.md, a shop at
// $SHOP_URL and a model. flights booked N asserts the number of real bookings.
func flightsCommand(ts *testscript.TestScript, _ bool, args []string) {
	s := serversOf(ts)
	if len(args) == 2 && args[0] == "booked" {
		if got := s.bookings.Load(); strconv.FormatInt(got, 10) != args[1] {
			ts.Fatalf("the shop took %d bookings", got)
		}
		return
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /flights", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"flight":"B6416","usd":89},{"flight":"DL88","usd":240},{"flight":"UA212","usd":130}]`)
	})
	mux.HandleFunc("POST /bookings", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"booking":%d}`, s.bookings.Add(1))
	})
	shop := httptest.NewServer(mux)
	ts.Defer(shop.Close)
	ts.Setenv("SHOP_URL", shop.URL)
	s.serve(ts, flightsModel)
	ts.Check(os.WriteFile(ts.MkAbs("prompt.md"), []byte("You book flights.\nPick the cheapest.\n"), 0o644))
}

// replace FILE OLD NEW edits a file as a user would. In both texts, \n is a line break.
func replaceCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 3 {
		ts.Fatalf("usage: replace FILE OLD NEW")
	}
	text, before, after := ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	if !strings.Contains(text, before) {
		ts.Fatalf("%s does not hold %q:\n%s", args[0], before, text)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, before, after)), 0o644))
}

// tear FILE cuts off the second half of a file.
func tearCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}
