package wire

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// A partJoiner collects parts, and joins the pieces of a text or of a thought.
// A part that has a signature stays as it is, as Google requires.
type partJoiner struct {
	parts tree
	last  string // textKind of the last part
}

func (j *partJoiner) add(part gjson.Result, mayJoin bool) {
	kind := textKind(part)
	if mayJoin && kind != "" && kind == j.last {
		j.parts.items[len(j.parts.items)-1].at("text").grow(part.Get("text"))
		return
	}
	j.parts.push().put(part)
	j.last = kind
}

// textKind is "text" or "thought" for a part that holds nothing else.
func textKind(part gjson.Result) string {
	f := read(part)
	thought := f.takeIf("thought", gjson.Result.IsBool).Bool()
	switch text := f.take("text"); {
	case text.Type != gjson.String || f.rest() != nil:
		return ""
	case thought:
		return "thought"
	}
	return "text"
}

type geminiStream struct {
	answer           tree
	candidates       map[int64]*geminiCandidate
	finished         int
	calling, blocked bool
}

type geminiCandidate struct {
	tree
	joiner   partJoiner
	finished bool
}

func (s *geminiStream) progress() (calling, ended bool) {
	allFinished := s.finished > 0 && s.finished == len(s.candidates)
	return s.calling, s.blocked || allFinished
}

func (s *geminiStream) add(_ string, v gjson.Result) {
	s.blocked = s.blocked || blocked(v)
	for key, value := range v.ForEach {
		if member := s.answer.at(key.Str); key.Str != "candidates" {
			member.update(value)
		}
	}
	for _, candidate := range v.Get("candidates").Array() {
		if s.candidates == nil {
			s.candidates = map[int64]*geminiCandidate{}
		}
		index := candidate.Get("index").Int()
		c := cmp.Or(s.candidates[index], &geminiCandidate{})
		s.candidates[index] = c
		if content := candidate.Get("content"); content.IsObject() {
			c.at("content").become('{')
			c.at("content").updateAll(content)
		}
		for i, part := range candidate.Get("content.parts").Array() {
			c.joiner.add(part, i == 0)
			s.calling = s.calling || isGeminiCall(part)
		}
		c.updateAll(candidate, "content", "citationMetadata")
		c.at("citationMetadata").grow(candidate.Get("citationMetadata"))
		if !c.finished && rawjson.First(candidate, "finishReason", "finish_reason").Exists() {
			c.finished = true
			s.finished = s.finished + 1
		}
	}
}

func isGeminiCall(part gjson.Result) bool {
	return rawjson.First(part, "functionCall", "function_call").Exists()
}

func (s *geminiStream) whole() *tree {
	if _, ended := s.progress(); !ended {
		return nil
	}
	for _, index := range slices.Sorted(maps.Keys(s.candidates)) {
		c := s.candidates[index]
		if !c.joiner.parts.absent() {
			*c.at("content").at("parts") = c.joiner.parts
		}
		*s.answer.at("candidates").push() = c.tree
	}
	return &s.answer
}

// streamGemini sends the parts as Gemini does, each in a chunk of its own but
// parallel calls together, since some clients judge a chunk by its first part.
func streamGemini(v gjson.Result, t Transport) (string, []byte) {
	var chunks, ends []trace.JSON
	head := except(v, "candidates", "usageMetadata").JSON()
	for _, candidate := range v.Get("candidates").Array() {
		content := candidate.Get("content")
		parts := candidate.Get("content.parts").Array()
		with := func(group []trace.JSON) object {
			return object{}.Child("content", except(content, "parts").Set("parts", rawjson.List(group...)))
		}
		var group []trace.JSON
		for i, part := range parts {
			if i > 0 && !shareChunk(parts[i-1], part) {
				piece := with(group).Copy("index", candidate).JSON()
				chunks = append(chunks, object{}.Set("candidates", rawjson.List(piece)).Merge(head).JSON())
				group = nil
			}
			group = append(group, trace.JSON(part.Raw))
		}
		end := except(candidate)
		if group != nil {
			end = with(group).Merge(except(candidate, "content").JSON())
		}
		if !rawjson.First(candidate, "finishReason", "finish_reason").Exists() { // an imported answer may lack one
			end = end.Text("finishReason", "STOP")
		}
		ends = append(ends, end.JSON())
	}
	if ends == nil {
		chunks = append(chunks, trace.JSON(v.Raw))
	} else {
		last := object{}.Set("candidates", rawjson.List(ends...)).Merge(head).Copy("usageMetadata", v)
		chunks = append(chunks, last.JSON())
	}
	_, query, _ := strings.Cut(t.Path, "?")
	wantsList := t.Path != "" && !slices.Contains(strings.Split(query, "&"), "alt=sse")
	if wantsList {
		return "application/json", rawjson.List(chunks...)
	}
	var events []event
	for _, chunk := range chunks {
		events = append(events, event{data: chunk})
	}
	return writeSSE(events)
}

// shareChunk reports whether two neighboring parts are both calls, both text or both thoughts.
func shareChunk(a, b gjson.Result) bool {
	if isGeminiCall(a) && isGeminiCall(b) {
		return true
	}
	return textKind(a) != "" && textKind(a) == textKind(b)
}
