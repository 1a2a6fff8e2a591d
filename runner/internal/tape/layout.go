package tape

import (
	"mime"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/suite/trace"
)

// A document is program text in a request's body, in which spaces and line breaks are only layout: a GraphQL
// operation, XML, or a form with JSON in its fields. A formatter changes that layout, and the service gets the same
// request.
type document struct {
	text string
	// bare is the text without its layout.
	bare string
	// inQuery says that the text is the member "query" of a JSON body, and not the whole body.
	inQuery bool
	// operationName is the JSON of the member of that name beside "query", or is empty.
	operationName string
}

var (
	graphQLStart = sync.OnceValue(func() *regexp.Regexp {
		const comments = `(?:#[^\n]*\s*)*`
		return regexp.MustCompile(`^\s*` + comments + `(?:(?:query|mutation|subscription|fragment)\b[^{]*)?\{\s*[\w#.]`)
	})
	// operationStart matches the tokens that start an operation. Its group is the name.
	operationStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|\} )(?:query|mutation|subscription) (?:(\w+) )?[({@]`)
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
		d.operationName = gjson.GetBytes(h.Body, "operationName").Raw
	case kind == "application/x-www-form-urlencoded":
		return formDocument(string(h.Body))
	}
	if d.text == "" || !graphQLStart().MatchString(d.text) {
		return d, false
	}
	d.bare = withoutName(strings.Join(trace.GraphQLTokens(d.text), " "), gjson.Parse(d.operationName).Str)
	return d, true
}

// withoutName returns a GraphQL document less the name of its only operation, which just labels the service's logs.
// asked is the name that the request gives, or is empty. It counts if it picks one of several operations, or none.
func withoutName(bare, asked string) string {
	starts := operationStart().FindAllStringSubmatch(bare, -1)
	if len(starts) != 1 {
		return bare + " " + asked
	}
	start := starts[0][0]
	name := starts[0][1]
	if asked != "" && asked != name {
		return bare + " " + asked
	}
	return strings.Replace(bare, start, strings.Replace(start, " "+name+" ", " ", 1), 1)
}

// formDocument returns a form as a document, if one of its fields holds a JSON object or list.
func formDocument(form string) (d document, found bool) {
	fields, err := url.ParseQuery(form)
	if err != nil {
		return d, false
	}
	for _, values := range fields {
		for i, value := range values {
			if trace.Valid([]byte(value)) == nil && gjson.Parse(value).Type == gjson.JSON {
				values[i] = string(trace.Canonical(trace.JSON(value)))
				found = true
			}
		}
	}
	return document{text: form, bare: fields.Encode()}, found
}

// findLayouts returns the recorded documents, by their bare form.
func (r *Recording) findLayouts() map[string][]document {
	layouts := map[string][]document{}
	for _, s := range r.Trace.Steps {
		if s.HTTP == nil {
			continue
		}
		if d, found := documentIn(s.HTTP); found {
			layouts[d.bare] = append(layouts[d.bare], d)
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
	if !found || len(recorded) == 0 || slices.Contains(recorded, d) {
		return h
	}
	laidOut := new(*h)
	laidOut.Body = trace.Body(recorded[0].text)
	if d.inQuery {
		laidOut.Body = recorded[0].putInto(h.Body)
	}
	return laidOut
}

// putInto returns a JSON body with d as its GraphQL document. The paths are valid, so no edit can fail.
func (d document) putInto(body trace.Body) trace.Body {
	body, _ = sjson.SetRawBytes(body, "query", trace.String(d.text))
	if d.operationName == "" {
		body, _ = sjson.DeleteBytes(body, "operationName")
	} else {
		body, _ = sjson.SetRawBytes(body, "operationName", []byte(d.operationName))
	}
	return body
}
