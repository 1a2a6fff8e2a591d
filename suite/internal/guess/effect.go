// Package guess infers a tool's rule from recorded runs: whether it writes, and
// which of its arguments are prose. The results become proposals in the manifest.
package guess

import (
	"slices"
	"strings"
	"unicode"

	"github.com/retake/retake/suite/trace"
)

// Hints holds, by a tool's name, whether an MCP server says that it only reads.
type Hints map[string]bool

// of also finds the hint for a name that starts with its server's, as clients often write it.
func (h Hints) of(tool string) (readOnly, known bool) {
	for {
		if readOnly, known := h[tool]; known {
			return readOnly, true
		}
		separator := strings.IndexAny(tool, "_-./:")
		if separator < 0 {
			return false, false
		}
		tool = tool[separator+1:]
	}
}

// A wordList is lower-case words with spaces between them.
type wordList string

func (l wordList) has(word string) bool { return strings.Contains(" "+string(l)+" ", " "+word+" ") }

const (
	// searchVerbs mean a read anywhere in a name, and readVerbs only at its start.
	searchVerbs wordList = "get search lookup fetch retrieve"
	readVerbs   wordList = "list find read describe show view count calculate"
	// writeVerbs mean a write anywhere in a name. A conjunction counts, since it adds a second action.
	writeVerbs wordList = "and or then create delete remove update add insert upsert write send cancel save " +
		"edit modify submit execute approve reject publish deploy reset clear pop consume lock acquire claim " +
		"mark replace set put destroy drop purge"
	// writeVerbsOrNouns mean a write only at the start, or ahead of the reading verb: book_search, but get_book.
	writeVerbsOrNouns wordList = "book order pay post charge refund transfer run reserve schedule start stop " +
		"close open move upload push commit merge"
)

// Effect returns a tool's likely effect, and the reason as words for a comment.
// It errs toward a write: a write that is taken for a read would stop gating.
func Effect(tool string, hints Hints) (effect trace.Effect, why string) {
	readOnly, hinted := hints.of(tool)
	words := splitName(withoutNamespace(tool))
	readVerb := readVerbIndex(words)
	leading := words[:max(readVerb, min(len(words), 1))]
	switch {
	case hinted && !readOnly:
		return trace.EffectWrite, "its server says that it writes"
	case slices.ContainsFunc(words, writeVerbs.has), slices.ContainsFunc(leading, writeVerbsOrNouns.has):
		return trace.EffectWrite, "its name suggests that it writes"
	case readOnly:
		return trace.EffectRead, "its server says that it only reads"
	case readVerb >= 0:
		return trace.EffectRead, "its name suggests that it only reads"
	case slices.Equal(words, []string{"think"}):
		return trace.EffectNone, "its name suggests that it does nothing"
	}
	return trace.EffectWrite, "change it to read if it changes nothing"
}

// readVerbIndex returns the index of the first word that suggests a read, or -1.
func readVerbIndex(words []string) int {
	if len(words) > 0 && readVerbs.has(words[0]) {
		return 0
	}
	return slices.IndexFunc(words, searchVerbs.has)
}

// withoutNamespace turns crm.lookup and mcp__crm__lookup into lookup.
func withoutNamespace(tool string) string {
	tool = strings.ReplaceAll(tool, "__", ".")
	return tool[strings.LastIndexAny(tool, "./:")+1:]
}

// splitName splits snake_case, kebab-case and camelCase into lower-case words.
func splitName(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
