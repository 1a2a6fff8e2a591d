package suite

import (
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/retake/retake/suite/internal/yamlread"
)

// A Phrase is sought in text.
type Phrase struct {
	// re is nil where the phrase is plain text, of which folded is the form that is sought.
	re           *regexp.Regexp
	text, folded string
}

// Find reports whether text holds the phrase. Plain text is found whatever its
// case, its white space and the style of its quotation marks.
func (p *Phrase) Find(text string) bool {
	if p.re != nil {
		return p.re.MatchString(text)
	}
	return strings.Contains(fold(text), p.folded)
}

func (p *Phrase) String() string {
	if p.re != nil {
		return "/" + p.re.String() + "/"
	}
	return `"` + strings.Join(strings.Fields(p.text), " ") + `"`
}

// fold removes the differences that Find ignores.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’':
			return '\''
		case '“', '”':
			return '"'
		case '‐', '‑':
			return '-'
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, strings.Join(strings.Fields(norm.NFC.String(text)), " "))
}

// phraseShape is text, or a mapping of "$regex".
func phraseShape() yamlread.Shape[*Phrase] {
	plain := yamlread.Convert(yamlread.Text(), func(s string) *Phrase { return &Phrase{text: s, folded: fold(s)} })
	regex := yamlread.Mapping("a phrase", func(p *Phrase) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("$regex", &p.re, yamlread.Regexp(), "A regular expression that is sought in the text."),
		}
	}, func(r *yamlread.Reader, n *yaml.Node, _ *Phrase) {
		if !yamlread.Has(n, "$regex") {
			r.Errorf(n, "a phrase is text or {$regex: EXPRESSION}")
		}
	})
	return yamlread.Either(yaml.MappingNode, yamlread.Pointer(regex), plain)
}
