// Package toolrules infers a tool's rule from recorded runs: whether it writes, and
// which of its arguments are prose. The results become proposals in the manifest.
package toolrules

import (
	"net/http"
	"net/url"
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
	// Each list has English, and then the usual verbs of German, French, Spanish, Portuguese, Italian and Dutch.
	searchVerbs wordList = "get search lookup fetch retrieve retriever retrieval ls grep ripgrep glob " +
		"lesen suchen abrufen anzeigen auflisten nachschlagen zoeken ophalen opzoeken"
	readVerbs wordList = "list find read describe show view count calculate " +
		"lies suche hole finde zeige liste berechne lire chercher rechercher obtenir lister consulter calculer " +
		"leer buscar obtener listar consultar calcular ler obter pesquisar cerca leggi ottieni calcola zoek"
	// readCommands mean a read only as a whole name, which is compared without its separators.
	readCommands wordList = "cat head tail tree dir pwd stat wc du rg egrep readfile fileread listdir readdir " +
		"gitdiff gitlog gitshow gitstatus gitblame"
	// writeVerbs mean a write anywhere in a name. A conjunction counts, since it adds a second action.
	writeVerbs wordList = "and or then create delete remove update add insert upsert write send cancel save " +
		"edit modify submit execute approve reject publish deploy reset clear pop consume lock acquire claim " +
		"mark replace set put destroy drop purge " +
		"und oder buchen senden anlegen erstellen loeschen aendern speichern stornieren " +
		"et ou puis envoyer creer supprimer modifier annuler reserver " +
		"y enviar crear criar eliminar borrar actualizar atualizar cancelar reservar invia crea elimina annulla"
	// writeVerbsOrNouns mean a write only at the start, or ahead of the reading verb: book_search, but get_book.
	writeVerbsOrNouns wordList = "book order pay post charge refund transfer run reserve schedule start stop " +
		"close open move upload push commit merge notify trigger toggle turn switch enable disable " +
		"subscribe unsubscribe confirm register"
)

// Reasons for an effect that later calls of the tool can overturn.
const (
	NotCalled = "no call was recorded, so change it to read if it changes nothing"
	OnlyGets  = "it sent only GET requests"
)

// Effect returns the tool's likely effect, and the reason as words for a comment.
// It errs toward a write: a write that is taken for a read would stop gating.
func (t *Tool) Effect(hints Hints) (effect trace.Effect, why string) {
	readOnly, hinted := hints.of(t.Name)
	words := splitName(withoutNamespace(t.Name))
	readVerb := readVerbIndex(words)
	leading := words[:max(readVerb, min(len(words), 1))]
	switch {
	case hinted && !readOnly:
		return trace.EffectWrite, "its server says that it writes"
	case !hinted && t.worksOnFiles(words):
		return trace.EffectFiles, "its name suggests that it works on local files"
	case slices.ContainsFunc(words, writeVerbs.has), slices.ContainsFunc(leading, writeVerbsOrNouns.has):
		return trace.EffectWrite, "its name suggests that it writes"
	case readOnly:
		return trace.EffectRead, "its server says that it only reads"
	case readVerb >= 0, readCommands.has(strings.Join(words, "")):
		return trace.EffectRead, "its name suggests that it only reads"
	case slices.Equal(words, []string{"think"}):
		return trace.EffectNone, "its name suggests that it does nothing"
	case len(t.Calls) == 0:
		return trace.EffectWrite, NotCalled
	case !t.MayHaveWritten && t.callsThatFetched == len(t.Calls):
		return trace.EffectRead, OnlyGets
	}
	return trace.EffectWrite, "change it to read if it changes nothing"
}

// onlyFetches reports whether a request is a GET or a HEAD whose URL names no
// action. Some services write on a GET, as in /sms/send or ?action=delete.
func onlyFetches(h *trace.HTTP) bool {
	u, err := url.Parse(h.URL)
	if err != nil || (h.Method != http.MethodGet && h.Method != http.MethodHead) {
		return false
	}
	words := splitName(u.Path)
	for _, values := range u.Query() {
		for _, value := range values {
			if !strings.Contains(value, " ") { // a search's text may hold any word
				words = append(words, splitName(value)...)
			}
		}
	}
	return !slices.ContainsFunc(words, writeVerbs.has)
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

// Sender helps to choose, among calls that run at once, the one that sent the request h.
// If h writes, it returns a test for a call of a tool that writes: credited to
// a read, the request would not gate. Otherwise it returns nil, as any call may have sent h.
func Sender(rules *trace.Rules, h *trace.HTTP) func(*trace.Call) bool {
	if rules.RequestEffect(h, nil) != trace.EffectWrite {
		return nil
	}
	return func(c *trace.Call) bool {
		effect := rules.Tools[c.Tool].Effect
		if effect == "" { // as in a first recording
			effect, _ = (&Tool{Name: c.Tool}).Effect(nil)
		}
		return effect == trace.EffectWrite || effect == trace.EffectFiles
	}
}
