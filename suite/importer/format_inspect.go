package importer

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An Inspect log has a header under "eval", and a sample for each run. A sample
// has its last conversation under "messages", and every request among its events.
// Its .eval form is a zip archive with a file for the header and one for each sample.

// Only the model's events are audited, one by one. The others repeat them, or are the scorer's.
var inspectCopies = []string{"eval", "events", "events_data", "attachments", "store", "metadata", "error_retries"}

func isInspect(m members) bool {
	return m.get("eval").Get("task").Exists() && m.get("eval").Get("model").Exists()
}

func inspectRuns(v gjson.Result) []unreadRun {
	header := row{gjson.ParseBytes(rawjson.Object{}.Copy("eval", v).JSON()), "the header"}
	var runs []unreadRun
	for _, sample := range v.Get("samples").Array() {
		id := fmt.Sprintf("%s_epoch_%d", sample.Get("id"), sample.Get("epoch").Int())
		runs = append(runs, unreadRun{id, []row{{Result: sample}, header}})
	}
	if runs == nil {
		return []unreadRun{{rows: []row{{}, header}}} // to be refused by name
	}
	return runs
}

// inspectArchive yields, for each sample of an archive, a log with that sample alone.
func inspectArchive(archive *records.Zip) iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		headerName := "header.json"
		if archive.Files[headerName] == nil {
			headerName = "_journal/start.json" // the evaluation is still running
		}
		if archive.Files[headerName] == nil {
			return
		}
		text, err := archive.JSON(headerName, maxRecord)
		if err != nil {
			yield(gjson.Result{}, err)
			return
		}
		header := gjson.Parse(text)
		names := sampleFiles(archive)
		if names == nil {
			yield(header, nil)
		}
		for _, name := range names {
			sample, err := archive.JSON(name, maxRecord)
			log := rawjson.Object{}.Copy("eval", header).Set("samples", rawjson.List(rawjson.Bytes(sample)))
			if !yield(gjson.ParseBytes(log.JSON()), err) {
				return
			}
		}
	}
}

// sampleFiles lists the samples by epoch and id, as a JSON log does. The archive has them as they ended.
func sampleFiles(archive *records.Zip) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(archive.Files)), func(name string) bool {
		return !strings.HasPrefix(name, "samples/") || !strings.HasSuffix(name, ".json")
	})
	slices.SortFunc(names, func(a, b string) int {
		_, epochA, _ := strings.Cut(a, "_epoch_")
		_, epochB, _ := strings.Cut(b, "_epoch_")
		return cmp.Or(numerically(epochA, epochB), numerically(a, b))
	})
	if len(names) == 0 {
		return nil
	}
	return names
}

// An inspectSample is one run, with the events of its solver.
type inspectSample struct {
	*builder
	sample gjson.Result
	// attachments holds the long texts, and pool the messages, to which events only refer.
	attachments map[string]gjson.Result
	pool        []gjson.Result
	events      []inspectEvent
	// lacksAttachment says that a gap has named an attachment which the sample lacks.
	lacksAttachment bool
}

func readInspect(b *builder, rows []row) error {
	if !rows[0].Exists() {
		return errors.New("the log holds no samples; run the evaluation without --no-log-samples")
	}
	v := rows[0].Result
	s := &inspectSample{
		builder: b, sample: v, attachments: v.Get("attachments").Map(), pool: v.Get("events_data.messages").Array(),
	}
	s.events = solverEvents(first(v, "events", "transcript.events"))
	b.trace.Time = parseTime(either(v.Get("events.0.timestamp"), rows[1].Get("eval.created")))
	var requests []members
	for _, e := range s.events {
		if e.text("event") == "model" && e.get("output").Get("choices.0").Exists() && !e.has("error") {
			requests = append(requests, e.members)
		}
	}
	messages := itemRows(v.Get("messages"), "message")
	if requests != nil && !isOneConversation(messages, requests) {
		return s.readEvents()
	}
	return s.readMessages(messages, requests, rows[1].Get("eval.model").Str)
}

// isOneConversation reports whether each request was the messages up to one of the model's.
func isOneConversation(messages []row, requests []members) bool {
	for _, request := range requests {
		length := inputLength(request)
		if length >= len(messages) {
			return false
		}
		answer := request.get("output").Get("choices.0.message")
		same := func(path string) bool { return answer.Get(path).Raw == messages[length].Get(path).Raw }
		if !same("role") || !same("id") || !same("tool_calls.#") {
			return false
		}
	}
	return true
}

func inputLength(request members) int {
	length := len(request.get("input").Array())
	for _, span := range request.get("input_refs").Array() {
		length += int(max(0, min(span.Get("1").Int()-span.Get("0").Int(), maxRows)))
	}
	return length
}

// readMessages reads a sample that is one conversation, and takes only the settings and the usage from its requests.
func (s *inspectSample) readMessages(messages []row, requests []members, model string) error {
	requestAt := map[int]members{}
	for _, request := range requests {
		requestAt[inputLength(request)] = request
	}
	d := newDialogue()
	d.setup.model = withoutProvider(model)
	lastSetup := ""
	for i, r := range messages {
		d.place = r.place
		m := membersOf(s.resolved(r.Result))
		request := requestAt[i]
		if m.text("role") != "assistant" {
			d.read(s.resolved(r.Result), wire.RoleUser)
			continue
		}
		parts := withCalls(d.parts(m.get("content")), callsBeside(m))
		if request == nil && (requests != nil || m.text("source") == "input") {
			d.insert(wire.RoleAssistant, parts) // an example from the data set, or the solver's own
			continue
		}
		if now := request.get("model").Raw + request.get("tools").Raw + request.get("config").Raw; now != lastSetup {
			lastSetup = now
			d.setup = &setup{
				model:  withoutProvider(request.text("model")),
				tools:  toolDefinitions(s.resolved(request.get("tools")).Array()),
				params: parametersIn(request.get("config")),
			}
		}
		output := request.get("output")
		served := cmp.Or(output.Get("model").Str, m.text("model"))
		d.answer(parts, reply{served: served, usage: usageOf(output.Get("usage"))})
	}
	s.auditAnswers(requests)
	s.setAside(s.sample.Get("input"))      // the data set's, before any template was applied
	s.setAsideText(s.sample.Get("output")) // the solver's code may have written it
	return s.converse(d, nil)
}

// auditAnswers has the audit check what the model answered to each request.
func (s *inspectSample) auditAnswers(requests []members) {
	for i, request := range requests {
		answer := s.resolved(request.get("output").Get("choices.0.message"))
		s.audit.extra = append(s.audit.extra, row{answer, fmt.Sprintf("the answer to request %d", i+1)})
	}
}

// withoutProvider returns a model's own id. Inspect puts the provider's name before it.
func withoutProvider(model string) string {
	if _, id, ok := strings.Cut(model, "/"); ok {
		return id
	}
	return model
}

var attachmentLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(attachment|tc)://\w+"`) })

// resolved returns v with the texts of its attachments in place.
func (s *inspectSample) resolved(v gjson.Result) gjson.Result {
	if !strings.Contains(v.Raw, "://") {
		return v
	}
	return gjson.Parse(attachmentLink().ReplaceAllStringFunc(v.Raw, func(link string) string {
		_, id, _ := strings.Cut(strings.TrimSuffix(link, `"`), "://")
		if text := s.attachments[id]; text.Type == gjson.String {
			return text.Raw
		}
		if !s.lacksAttachment {
			s.lacksAttachment = true
			s.lack(trace.LacksText, 0, "the sample does not hold the attachment "+id)
		}
		return link
	}))
}
