package yamlread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// Parse returns the root of the text's one document, as it is written. It
// returns nil for a text that is empty or not YAML.
func (r *Reader) Parse(text []byte) *yaml.Node {
	docs, err := documents(text)
	switch {
	case err != nil:
		r.syntaxError(text, err)
	case len(docs) > 1:
		r.Errorf(docs[1], `a second YAML document starts here; a manifest is one document, so remove the "---"`)
	case len(docs) == 1:
		return docs[0].Content[0]
	}
	return nil
}

// documents returns the first two documents that hold anything.
func documents(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(docs) < 2 {
		doc := new(yaml.Node)
		err := decoder.Decode(doc)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && !IsNull(doc.Content[0]) {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// syntaxError reports the YAML library's error with its line and a hint.
func (r *Reader) syntaxError(text []byte, err error) {
	lines := bytes.SplitAfter(text, []byte("\n"))
	number, message := splitError(err)
	// The library names no line, or the one on which the enclosing block starts.
	// So the text is searched for the first line that provokes the error.
	const largestSearched = 256 << 10
	if len(text) <= largestSearched {
		number = 1 + sort.Search(len(lines)-1, func(i int) bool {
			_, again := documents(bytes.Join(lines[:i+1], nil))
			return again != nil && again.Error() == err.Error()
		})
	}
	number = max(1, min(number, len(lines)))

	line := strings.TrimRight(string(lines[number-1]), "\r\n")
	content := strings.TrimLeft(line, " \t")
	indent := line[:len(line)-len(content)]
	at := &yaml.Node{Line: number, Column: len(indent) + 1}
	r.Errorf(at, "not valid YAML: %s in %s; %s", message, wording.Quote(content), hint(indent, content, lines[:number]))
}

// splitError takes "yaml: line 3: message" apart. An error without a line is put on the first.
func splitError(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	rest, hasLine := strings.CutPrefix(message, "line ")
	if !hasLine {
		return 1, message
	}
	number, message, _ := strings.Cut(rest, ": ")
	line, _ = strconv.Atoi(number)
	return line, message
}

var (
	// strayBackslash finds, in double quotes, a backslash that is unlikely to be meant as an escape.
	strayBackslash = regexp.MustCompile(`"[^"]*\\[^"\\nt]`)
	// aliasOrAnchor finds a value that starts with * or &.
	aliasOrAnchor = regexp.MustCompile(`(^|[-:,\[{])\s*[*&]`)
)

// hint names the likeliest slip on the line that does not parse, which is the last of lines.
func hint(indent, content string, lines [][]byte) string {
	noBreakLine := 1 + slices.IndexFunc(lines, hasNoBreakSpace)
	switch {
	case !utf8.ValidString(content), strings.ContainsFunc(content, isForbiddenControl):
		return "save the file as UTF-8 text"
	case strings.Contains(indent, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(content, "```"):
		return "remove the code fence"
	case noBreakLine > 0:
		return fmt.Sprintf("line %d has a no-break space, which YAML takes for text; replace it with a plain one",
			noBreakLine)
	case strayBackslash.MatchString(content):
		return "put text that holds a backslash in single quotes"
	case aliasOrAnchor.MatchString(content):
		return "put quotes around text that starts with * or &, and define an anchor before its alias"
	}
	return "check the indentation, and put quotes around text that holds : # [ ] { } or *"
}

func isForbiddenControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// hasNoBreakSpace reports whether the line has one where YAML needs a plain space, as text from a web page may.
func hasNoBreakSpace(line []byte) bool {
	afterColon := bytes.Contains(line, []byte(":\u00a0"))
	inIndent := bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0"))
	return afterColon || inIndent
}
