package tape

import (
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/suite/trace"
)

// A document is program text in a request's body, in which spaces and line breaks are only layout: a GraphQL
// operation, or XML. A formatter changes that layout, and the service gets the same request.
type document struct {
	text string
	// bare is the text without its layout.
	bare string
	// inQuery says that the text is the member "query" of a JSON body, and not the whole body.
	inQuery bool
}

var (
	graphQLStart = sync.OnceValue(func() *regexp.Regexp {
		const comments = `(?:#[^\n]*\s*)*`
		return regexp.MustCompile(`^\s*` + comments + `(?:(?:query|mutation|subscription|fragment)\b[^{]*)?\{\s*[\w#.]`)
	})
	// graphQLToken finds a block string, a string, a comment, a name or a sign. A comma is layout in GraphQL.
	graphQLToken = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)"""(?:\\"""|.)*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*|\w+|[^\s,]`)
	})
	// indentation finds a line break between two tags.
	indentation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`>[ \t\r]*\n\s*<`) })
)

// documentIn returns the document in a request's body, if it has one.
func documentIn(h *trace.HTTP) (d document, found bool) {
	kind, _, _ := mime.ParseMediaType(h.Type)
	switch {
	case len(h.Body) == 0:
		return d, false
	case strings.HasSuffix(kind, "xml"):
		d.text = string(h.Body)
		d.bare = indentation().ReplaceAllString(strings.TrimSpace(d.text), "><")
		return d, true
	case kind == "application/graphql":
		d.text = string(h.Body)
	case trace.Valid(h.Body) == nil:
		d.text = gjson.GetBytes(h.Body, "query").Str
		d.inQuery = true
	}
	if d.text == "" || !graphQLStart().MatchString(d.text) {
		return d, false
	}
	isComment := func(token string) bool { return strings.HasPrefix(token, "#") }
	d.bare = strings.Join(slices.DeleteFunc(graphQLToken().FindAllString(d.text, -1), isComment), " ")
	return d, true
}

// findLayouts returns the texts of the recorded documents, by their bare form.
func (r *Recording) findLayouts() map[string][]string {
	layouts := map[string][]string{}
	for _, s := range r.Trace.Steps {
		if s.HTTP == nil {
			continue
		}
		if d, found := documentIn(s.HTTP); found {
			layouts[d.bare] = append(layouts[d.bare], d.text)
		}
	}
	return layouts
}

// InRecordedLayout returns a request with its document laid out as the recording has it. That is h itself, unless only
// the layout differs.
func (r *Recording) InRecordedLayout(h *trace.HTTP) *trace.HTTP {
	if len(r.layouts()) == 0 {
		return h
	}
	d, found := documentIn(h)
	recorded := r.layouts()[d.bare]
	if !found || len(recorded) == 0 || slices.Contains(recorded, d.text) {
		return h
	}
	laidOut := new(*h)
	laidOut.Body = trace.Body(recorded[0])
	if d.inQuery {
		laidOut.Body, _ = sjson.SetRawBytes(h.Body, "query", trace.String(recorded[0])) // the path is valid
	}
	return laidOut
}
