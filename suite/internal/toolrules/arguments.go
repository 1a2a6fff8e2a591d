package toolrules

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	// exactNames end the name of an argument that is never prose, whatever it holds.
	exactNames wordList = "command cmd script code sql path file filename url id pattern regex expression " +
		"diff patch str string name address street password key token"
	// proseNames mark an argument in which three words are prose, though they make no sentence.
	proseNames wordList = "body text message content summary note notes comment description title answer reply " +
		"query q question"
	// subjectNames mark an e-mail's subject, in which two words are.
	subjectNames wordList = "subject betreff asunto assunto objet sujet oggetto onderwerp emne ämne temat " +
		"тема 件名 主题 제목"
)

// An argument is one place in a tool's arguments, with the texts that it held.
type argument struct {
	name string
	// schema does not exist if the tool's definition lacks the argument.
	schema gjson.Result
	values []string
}

// ProseArguments returns the dotted paths of the arguments that held prose, in the order of their first use.
func (t *Tool) ProseArguments() []string {
	w := argumentWalk{byPath: map[string]*argument{}}
	for _, args := range t.Calls {
		w.visit(nil, gjson.ParseBytes(args), gjson.ParseBytes(t.Schema))
	}
	return slices.DeleteFunc(w.paths, func(path string) bool { return !w.byPath[path].isProse() })
}

type argumentWalk struct {
	paths  []string
	byPath map[string]*argument
}

// visit notes each text in value. The items of a list share its path.
func (w *argumentWalk) visit(keys []string, value, schema gjson.Result) {
	switch {
	case value.IsArray():
		for _, item := range value.ForEach {
			w.visit(keys, item, schema.Get("items"))
		}
	case value.IsObject():
		for key, member := range value.ForEach {
			if fitsInPath(key.Str) {
				w.visit(append(slices.Clip(keys), key.Str), member, schema.Get("properties."+gjson.Escape(key.Str)))
			}
		}
	case len(keys) > 0 && strings.TrimSpace(value.Str) != "":
		path := strings.Join(keys, ".")
		if w.byPath[path] == nil {
			w.byPath[path] = &argument{name: keys[len(keys)-1], schema: schema}
			w.paths = append(w.paths, path)
		}
		w.byPath[path].values = append(w.byPath[path].values, value.Str)
	}
}

// fitsInPath reports whether a key can be written in a dotted path, and named in a comment.
func fitsInPath(key string) bool {
	isUnfit := func(r rune) bool { return !unicode.IsGraphic(r) || strings.ContainsRune(".*;", r) }
	return strings.TrimSpace(key) != "" && utf8.ValidString(key) && !strings.ContainsFunc(key, isUnfit)
}

func (a *argument) isProse() bool {
	words := splitName(a.name)
	hasExactName := len(words) > 0 && exactNames.has(words[len(words)-1])
	if hasExactName || hasFixedForm(a.schema) || slices.ContainsFunc(a.values, isCode) {
		return false
	}
	// A description names its argument in its first words: "A summary of the issue".
	described := splitName(a.schema.Get("description").Str)
	words = append(words, described[:min(len(described), 3)]...)
	leastWords := 0
	switch {
	case slices.ContainsFunc(words, subjectNames.has):
		leastWords = 2
	case slices.ContainsFunc(words, proseNames.has):
		leastWords = 3
	}

	prose := 0
	for _, value := range a.values {
		if isSentences(value) || (leastWords > 0 && hasWords(value, leastWords)) {
			prose++
		}
	}
	if leastWords > 0 {
		return prose > 0
	}
	return 2*prose > len(a.values) // one sentence among labels leaves them labels
}

// hasFixedForm reports whether a schema allows only some texts.
func hasFixedForm(schema gjson.Result) bool {
	for _, keyword := range []string{"enum", "const", "pattern", "format"} {
		if schema.Get(keyword).Exists() {
			return true
		}
	}
	alternatives := slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array())
	return slices.ContainsFunc(alternatives, hasFixedForm)
}
