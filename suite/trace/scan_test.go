package trace

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/retake/retake/suite/internal/rawjson"
)

var scanSeeds = []string{
	`{"type":"model","step":3,"turn":1,"ms":12,"wrapped":true,"protocol":"p","params":{"a":[1,-0.5e+3,0,true,false,null]},"messages":["m1","m2"],"usage":{"input":1,"output":20},"answer":{},"text":"a\n\"b\" \u00e9\ud83d é\\\/"}`,
	`{"type":"call","step":2,"parent":1,"id":"c","tool":"t","args":{"x":[ ]},"provider":true,"result":{"content":"a long text, of several words","error":true,"from":"tool","like":4}}`,
	`{"type":"message","id":"m1","value":[[],{}],"value":null,"Value":"abc"}`,
	`{"type":"call","result":{"like":1},"result":{"error":true},"messages":["a","b"],"messages":["c"]}`,
	" [ 1 ,\t\"\"\r\n, { \"a\" : 10E2 } ] ",
}

// mutate changes a few bytes, mostly into ones that mean something in JSON.
func mutate(random *rand.Rand, seed string) []byte {
	const alphabet = "\"\\{}[],:0123456789-+.eEuntf \n\x00\x1f\x7f\x80\xa2\xdc\xffVTx"
	data := []byte(seed)
	for range random.IntN(4) {
		at, c := random.IntN(len(data)), alphabet[random.IntN(len(alphabet))]
		switch random.IntN(3) {
		case 0:
			data[at] = c
		case 1:
			data = slices.Insert(data, at, c)
		default:
			data = slices.Delete(data, at, min(len(data), at+1+random.IntN(5)))
		}
	}
	return data
}

func agreesOn[T any](t *testing.T, line []byte, blank func() T) {
	t.Helper()
	before, want := string(line), blank()
	wantErr := json.Unmarshal(line, &want)
	if got, err := rawjson.Unmarshal(line, blank); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) || string(line) != before {
		t.Fatalf("%s gave %+v, %v; encoding/json gives %+v, %v", before, got, err, want, wantErr)
	}
}

func agreesWithEncodingJSON(t *testing.T, data []byte) {
	err := Valid(data)
	if (err == nil) != (json.Valid(data) && !rawjson.TooDeep(data, rawjson.MaxDepth)) {
		t.Fatalf("Valid(%q) = %v, and encoding/json disagrees", data, err)
	}
	if err == nil && utf8.Valid(data) {
		agreesOn(t, data, func() (l modelLine) { return l })
		agreesOn(t, data, func() (l partLine) { return l })
		agreesOn(t, data, func() callLine { return callLine{Call: &Call{}} })
	}
}

func TestScannerAndUnmarshalAgreeWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40000 {
		agreesWithEncodingJSON(t, mutate(random, scanSeeds[i%len(scanSeeds)]))
	}
	for _, seed := range scanSeeds {
		for n := range len(seed) {
			agreesWithEncodingJSON(t, []byte(seed[:n]))
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range scanSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreesWithEncodingJSON)
}
