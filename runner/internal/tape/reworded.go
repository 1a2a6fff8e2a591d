package tape

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite/trace"
)

// Reworded returns the answered entry that is most like q among those that q may be a rewording of, or nil. The answer
// about one order or one day must never be given for another.
func (r *Recording) Reworded(q Query) *Entry {
	asked := statementOf(q)
	return r.nearest(q, func(e *Entry) bool { return e.Answered() && asked.rewords(statementOf(e.Query)) })
}

// NearestInside returns the answered entry that is most like q among those that a recorded call sent, or nil.
func (r *Recording) NearestInside(call *trace.Step, q Query) *Entry {
	return r.nearest(q, func(e *Entry) bool { return e.Answered() && e.Step.Parent == call.N })
}

// A statement is what a query says, whatever its wording.
type statement struct {
	values values.Text
	// words holds each argument that is a single word, by its path.
	words map[string]string
	// hasProse says that some argument has several words.
	hasProse bool
}

func statementOf(q Query) statement {
	s := statement{words: map[string]string{}}
	texts := s.collect(nil, "", gjson.ParseBytes(q.Args))
	if q.channel == requests {
		for _, segment := range strings.Split(q.Name, "/")[1:] {
			if plain, err := url.PathUnescape(segment); err == nil {
				texts = append(texts, plain)
			}
		}
	}
	s.values = values.Read(texts...)
	return s
}

// collect notes the words in an argument, and appends its texts and numbers to texts.
func (s *statement) collect(texts []string, path string, arg gjson.Result) []string {
	switch {
	case isVector(arg):
	case arg.Type == gjson.JSON:
		for key, member := range arg.ForEach {
			texts = s.collect(texts, path+"."+key.String(), member)
		}
	case len(strings.Fields(arg.String())) > 1:
		s.hasProse = true
		texts = append(texts, arg.String())
	default:
		s.words[path] = strings.ToLower(arg.String())
		texts = append(texts, arg.String())
	}
	return texts
}

// isVector reports whether an argument is an embedding, whose numbers are only another wording of a text.
func isVector(arg gjson.Result) bool {
	const fewestDimensions = 16
	if !arg.IsArray() {
		return false
	}
	items := arg.Array()
	isOther := func(item gjson.Result) bool { return item.Type != gjson.Number }
	return len(items) >= fewestDimensions && !slices.ContainsFunc(items, isOther)
}

// rewords reports whether s states no other values than recorded does.
func (s statement) rewords(recorded statement) bool {
	if len(values.Lost(s.values, recorded.values))+len(values.Replaced(recorded.values, s.values, values.Text{})) > 0 {
		return false
	}
	if !s.hasProse && !recorded.hasProse {
		return true
	}
	// Beside a query in prose, a single word is a filter, such as a user or a collection.
	for path, word := range s.words {
		if had, both := recorded.words[path]; both && had != word {
			return false
		}
	}
	return true
}
