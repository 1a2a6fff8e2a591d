package suite

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/retake/retake/suite/internal/yamlread"
)

var update = flag.Bool("update", false, "rewrite docs/retake.schema.json")

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	const path = "../docs/retake.schema.json"
	if *update {
		put(t, path, string(Schema()))
	}
	if strings.ReplaceAll(contents(t, path), "\r\n", "\n") != string(Schema()) {
		t.Errorf("%s is out of date; run go test ./suite -run Schema -update", path)
	}
}

// validate checks a manifest against the schema, as an editor would.
func validate(t *testing.T, manifest string) error {
	t.Helper()
	var s jsonschema.Schema
	if err := json.Unmarshal(Schema(), &s); err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &yamlread.Reader{}
	var value any
	if err := json.Unmarshal(yamlread.JSON(r.Expand(r.Parse([]byte(manifest)))), &value); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(value)
}

func TestTheSchemaRefusesSlips(t *testing.T) {
	for _, manifest := range []string{
		"agnet: {}", "tools: {a: {effect: reed}}", "timeout: 30", "cases: [{baseline: a, takes: 0}]",
		"cases: [{failure: a, expect: [{calls: a, with: {n: [{$min: x}]}}]}]",
	} {
		if validate(t, manifest) == nil {
			t.Errorf("the schema accepts %s", manifest)
		}
	}
}

func docExamples(t testing.TB) (examples []string) {
	for _, page := range []string{"../docs/manifest.md", "../docs/storage.md"} {
		for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(contents(t, page), -1) {
			examples = append(examples, block[1])
		}
	}
	if len(examples) == 0 {
		t.Fatal("the docs have no example")
	}
	return examples
}

func TestTheDocsExamplesLoadAndFitTheSchema(t *testing.T) {
	for _, example := range docExamples(t) {
		folder(t, example)
		if _, err := Load(FileName); err != nil {
			t.Errorf("%v in\n%s", err, example)
		}
		if err := validate(t, example); err != nil {
			t.Errorf("%v in\n%s", err, example)
		}
	}
}

func TestTheDocsNameEveryKey(t *testing.T) {
	// The settings have one list, on another page, which gives the base URLs by one example.
	_, settings, _ := strings.Cut(contents(t, "../docs/cli.md"), "\n## Settings\n")
	settings, _, _ = strings.Cut(settings, "\n## ")
	page := contents(t, "../docs/manifest.md") + settings
	providers := contents(t, "../docs/protocols.md")
	describes := func(key string) bool {
		if provider, ok := strings.CutSuffix(key, "_base_url"); ok {
			return strings.Contains(providers, "| `"+provider+"` |")
		}
		return strings.Contains(page, "`"+key+"`") || strings.Contains(page, "."+key+"`")
	}
	var walk func(v any)
	walk = func(v any) {
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			properties, _ := v["properties"].(map[string]any)
			for key := range properties {
				if !describes(key) {
					t.Errorf("the docs do not describe the manifest's key %s", key)
				}
			}
			for child := range maps.Values(v) {
				walk(child)
			}
		}
	}
	var root any
	if err := json.NewDecoder(bytes.NewReader(Schema())).Decode(&root); err != nil {
		t.Fatal(err)
	}
	walk(root)
}

// Any text gives errors that each have a position, or a suite whose parts can be used.
func FuzzManifest(f *testing.F) {
	for _, example := range docExamples(f) {
		f.Add(example)
	}
	position := regexp.MustCompile(`^retake.yaml:([1-9]\d*:[1-9]\d*:| and \d+ more)`)
	f.Fuzz(func(t *testing.T, text string) {
		r := &yamlread.Reader{Path: FileName}
		m := readManifest(r, []byte(text))
		if err := r.Err(); err != nil {
			for line := range strings.Lines(err.Error()) {
				if !position.MatchString(line) {
					t.Errorf("no position in %q", line)
				}
			}
			return
		}
		if params := m.Agent.Params; params != nil && !json.Valid(params) {
			t.Errorf("params are %s", params)
		}
		for _, en := range m.entries {
			for _, e := range m.newCase(en, en.path).Expect {
				if e.String() == "judge: " {
					t.Error("an empty expectation loaded")
				}
				if p := e.Calls; p != nil && p.Match(p.Tool, p.Arguments()) != (p.Why(p.Arguments()) == "") {
					t.Errorf("Match and Why disagree on %v", p)
				}
			}
		}
	})
}
