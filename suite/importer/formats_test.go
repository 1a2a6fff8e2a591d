package importer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// fixtures tell one run in every format: each file's protocol, and what it lacks.
var fixtures = map[string]string{
	"atif.json":                "anthropic-messages: revision parameters",
	"adk-eval.json":            "openai-chat: model revision instructions tools parameters",
	"adk-session.json":         "gemini: model instructions tools parameters",
	"claude-code.jsonl":        "anthropic-messages: instructions tools parameters",
	"codex.jsonl":              "openai-responses: revision tools",
	"cursor.jsonl":             "openai-chat: model revision instructions tools parameters",
	"gemini-cli.jsonl":         "gemini: revision instructions tools parameters",
	"inspect.json":             "openai-chat:",
	"messages-response.json":   "openai-chat: revision",
	"mlflow.json":              "openai-chat: revision",
	"nock.json":                "anthropic-messages:",
	"opencode.json":            "anthropic-messages: revision instructions tools parameters",
	"openhands.jsonl":          "openai-chat: model revision parameters",
	"openhands-older.json":     "openai-chat: parameters",
	"otel-any-agent.json":      "openai-chat: revision tools parameters",
	"pi.jsonl":                 "anthropic-messages: revision instructions tools parameters",
	"swe-agent.traj":           "openai-chat: revision tools",
	"vcr-vertex.json":          "anthropic-messages:",
	"har-polly.har":            "openai-chat:",
	"langfuse-blob.jsonl":      "openai-responses: parameters",
	"langfuse-trace.json":      "openai-chat:",
	"langsmith-ingest.jsonl":   "anthropic-messages: revision",
	"langsmith-tree.json":      "anthropic-messages: revision",
	"messages-ai-sdk.json":     "openai-chat: model revision tools parameters",
	"messages-anthropic.json":  "anthropic-messages: model revision tools parameters",
	"messages-chat.json":       "openai-chat: revision",
	"messages-gemini.json":     "gemini: model revision tools parameters",
	"messages-langchain.json":  "openai-chat: model revision tools parameters",
	"messages-responses.jsonl": "openai-responses: model revision tools parameters",
	"otel-ai-sdk.json":         "openai-chat: revision parameters",
	"otel-bodies.json":         "openai-chat:",
	"otel-events.json":         "openai-chat: revision tools parameters",
	"otel-jaeger.json":         "openai-chat: revision tools parameters",
	"otel-openinference.jsonl": "openai-chat: parameters",
	"otel-otlp.jsonl":          "openai-chat:",
	"otel-tempo.json":          "gemini: revision parameters",
	"vcr-bedrock.json":         "bedrock-converse: revision",
	"vcr-go.yaml":              "openai-chat:",
	"vcr-python.yaml":          "openai-chat:",
	"vcr-ruby.yaml":            "openai-chat:",
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryFormatTellsTheSameRun(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(fixtures)) {
		t.Run(name, func(t *testing.T) {
			got := one(t, fixture(t, name))
			if !strings.HasPrefix(name, got.Source) || len(got.Steps) != 3 {
				t.Fatalf("read as %s:\n%s", got.Source, outline(got))
			}
			asked, call, answered := got.Steps[0].Model, got.Steps[1].Call, got.Steps[2].Model
			p, err := wire.Lookup(asked.Protocol)
			if err != nil {
				t.Fatal(err)
			}
			last := p.Read(answered.Request, nil)
			instructions := "Be brief."
			if strings.Contains(fixtures[name], "instructions") {
				instructions = ""
			}
			same(t, strings.Join([]string{"instructions: " + last.Instructions(), strings.Join(got.Input, "|"), call.Tool + string(trace.Canonical(call.Args)), call.Result.Text(), answered.Text}, "\n"),
				"instructions: "+instructions+"\nTide in Cork?\n"+`tide{"port":"Cork"}`+"\nhigh 06:00\nHigh at 6.")
			account := asked.Protocol + ":"
			for _, gap := range got.Lacks {
				account += " " + string(gap.What)
			}
			same(t, account, fixtures[name])
			if captured := isRecording(got.Source); captured != (got.Traffic == trace.TrafficProxy) {
				t.Errorf("traffic is %q", got.Traffic)
			}
			// A candidate that goes on from the first answer must arrive at the second request.
			answer, err := p.Answer(asked.Answer)
			if err != nil {
				t.Fatal(err)
			}
			if next := p.Continue(asked.Request, answer, []*trace.Call{call}); !p.Read(next, nil).Equal(last) {
				t.Errorf("the history goes on as\n%s\nbut the next request has\n%s", rawjson.List(next.Messages...), rawjson.List(answered.Request.Messages...))
			}
		})
	}
}

func isRecording(format string) bool { return format == "vcr" || format == "har" || format == "nock" }

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return s
		}
	}
	ways := map[string]func(string) string{
		"BOM":         func(s string) string { return "\ufeff" + s },
		"CRLF":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines": func(s string) string { return "\n\n" + s + "\n \n" },
		"no last end": func(s string) string { return strings.TrimSpace(s) },
		"UTF-16LE":    utf16(unicode.LittleEndian),
		"UTF-16BE":    utf16(unicode.BigEndian),
		"gzip":        zipped,
		"pretty": func(s string) string {
			var out bytes.Buffer
			for line := range strings.Lines(s) {
				if json.Indent(&out, []byte(line), "", "  ") != nil {
					return s
				}
			}
			return out.String()
		},
	}
	for name := range fixtures {
		text := fixture(t, name)
		want, _ := trace.Encode(one(t, text), nil)
		for way, save := range ways {
			t.Run(name+" "+way, func(t *testing.T) {
				got, _ := trace.Encode(one(t, save(text)), nil)
				same(t, string(got), string(want))
			})
		}
	}
}
