package toolrules

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Prose is text that a live model words anew each time. Calling an argument prose
// loosens the gate, so the rules here leave out whatever they are not sure of.

// pattern compiles on first use, so that a command which reads no text starts no slower for it.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	// notWords finds what prose may hold besides words: links, e-mail addresses and HTML.
	notWords = pattern(`https?://\S+|[\w.+-]+@[\w.-]+|</?[a-zA-Z][^<>]*>|&#?\w+;`)
	// sentenceEnd finds a line that ends like a sentence, in any script.
	sentenceEnd = pattern(`[.!?…。！？．؟۔।։።][\p{Pe}\p{Pf}\p{So}"*\s]*$`)
	clauseBreak = pattern(`[,;\n،、，]`)

	// queryKeyword finds a line that starts with a keyword of SQL or a like language, in capitals.
	queryKeyword = pattern(`(?m)^\s*(SELECT|INSERT|UPDATE|DELETE|WITH|CREATE|ALTER|DROP|TRUNCATE|GRANT|` +
		`REVOKE|MERGE|MATCH|CALL|EXEC|EXPLAIN|SHOW|DESCRIBE|PRAGMA|PREFIX|BEGIN)[\s(]`)
	// sqlPhrase finds SQL in any case. It also finds the sentence "Select a seat from the map."
	sqlPhrase = pattern(`(?is)^\s*(select\s.*\sfrom\s|insert into |update \S+\s+set\s|delete from |` +
		`with \S+ as \(|(create|alter|drop|truncate) (table|index|view|database) )`)
	// shell finds, on the first line, a well-known program, an option or an operator.
	shell = pattern(`^\s*(sudo|git|echo|printf|ls|cd|cat|cp|mv|rm|mkdir|touch|grep|sed|curl|ssh|sh|bash|` +
		`python3?|pip|npm|npx|node|docker|kubectl|apt|apt-get|\.{0,2}/\S+) |^[^\n]*( --?[a-zA-Z]|&&|\|\||\$\()`)
	// source finds a line that only a program or a patch has.
	source = pattern("(?m)^\\s*(```|#!|#include|<\\?|@@ |(def|func|fn|function) \\w+\\(|" +
		`import [\w.]+\s*$|from [\w.]+ import |(const|let|var) \w+ ?=)`)
	// codeToken finds a sign of code between two spaces.
	codeToken = pattern(`[={}\\|]|\w[(\[_]|\w\.[a-zA-Z]\w|\);|^[+*<>]+$`)
)

// isCode reports whether text is JSON, SQL, a shell command or source code.
func isCode(text string) bool {
	trimmed := strings.TrimSpace(text)
	isData := strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed))
	isQuery := queryKeyword().MatchString(text) || (sqlPhrase().MatchString(text) && !sentenceEnd().MatchString(text))
	if isData || isQuery || shell().MatchString(text) || source().MatchString(text) {
		return true
	}
	tokens := strings.Fields(notWords().ReplaceAllString(text, " "))
	signs := 0
	for _, token := range tokens {
		if codeToken().MatchString(token) {
			signs++
		}
	}
	// Prose may name an id such as mia_li_3668 now and then.
	return signs >= 2 && 4*signs >= len(tokens)
}

// isSentences reports whether text, if it is not code, is prose by its look alone.
// It is if it has a sentence, or a clause too long for a name, an address or a list.
func isSentences(text string) bool {
	text = notWords().ReplaceAllString(text, " ")
	for line := range strings.Lines(text) {
		if w := countWords(line); w.all() >= 4 && w.running() >= 2 && sentenceEnd().MatchString(line) {
			return true
		}
	}
	for _, clause := range clauseBreak().Split(text, -1) {
		w := countWords(clause)
		if (w.spaced >= 6 && 2*w.lowerCase >= w.spaced) || w.unspacedLetters >= 30 {
			return true
		}
	}
	return false
}

// hasWords reports whether text has that many words on one line.
func hasWords(text string, least int) bool {
	for line := range strings.Lines(notWords().ReplaceAllString(text, " ")) {
		if countWords(line).all() >= least {
			return true
		}
	}
	return false
}

// A wordCount leaves out numbers, ids and paths.
type wordCount struct {
	// spaced counts words in scripts that put spaces between them, and lowerCase those without a capital.
	spaced, lowerCase int
	// unspacedLetters counts letters in other scripts. About two make a word.
	unspacedLetters int
}

func (w wordCount) all() int { return w.spaced + w.unspacedLetters/2 }

// running counts the words that are not capitalised, as those of a name or a title are.
func (w wordCount) running() int { return w.lowerCase + w.unspacedLetters/2 }

func countWords(text string) (w wordCount) {
	for _, r := range text {
		if isUnspaced(r) {
			w.unspacedLetters++
		}
	}
	for token := range strings.FieldsSeq(text) {
		word := strings.TrimFunc(token, unicode.IsPunct)
		if word == "" || strings.ContainsFunc(word, isUnspaced) || strings.ContainsFunc(word, breaksWord) {
			continue
		}
		w.spaced++
		if word == strings.ToLower(word) {
			w.lowerCase++
		}
	}
	return w
}

func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

func breaksWord(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Cf) && !strings.ContainsRune("'’-", r)
}
