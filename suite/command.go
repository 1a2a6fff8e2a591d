package suite

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
)

// commandShape is a list of words, or a line that is split into them.
func commandShape() yamlread.Shape[[]string] {
	line := yamlread.Then(yamlread.Text(), func(r *yamlread.Reader, n *yaml.Node, line string) []string {
		words, err := SplitWords(line)
		if err != nil {
			r.Errorf(n, "the command %s %v", wording.Quote(line), err)
		}
		return words
	})
	listOrLine := yamlread.Either(yaml.SequenceNode, yamlread.List(yamlread.AnyText()), line)
	return yamlread.Then(listOrLine, func(r *yamlread.Reader, n *yaml.Node, words []string) []string {
		if len(words) == 0 || words[0] == "" {
			r.Errorf(n, "the command names no program; write it as [python3, agent.py]")
		}
		return words
	})
}

// A quoting is the quote that is open at some point of a command line.
type quoting byte

const (
	unquoted     quoting = 0
	singleQuoted quoting = '\''
)

// escapes reports whether a backslash makes the next character literal.
// Any other backslash is itself literal, so that a Windows path stays whole.
func (q quoting) escapes(next string) bool {
	switch next {
	case `"`, "$":
		return q != singleQuoted
	case " ", "'":
		return q == unquoted
	}
	return false
}

// needsShell reports whether a shell would act on c, which next follows.
func (q quoting) needsShell(c byte, next string) bool {
	switch c {
	case '|', '&', ';', '<', '>', '\n':
		return q == unquoted
	case '`':
		return q != singleQuoted
	case '$':
		return q != singleQuoted && next != "" && next != " " && next != `"`
	}
	return false
}

// SplitWords splits a line as a shell does, without expanding anything.
// An error's text completes the sentence "the command ...".
func SplitWords(line string) (words []string, err error) {
	var word strings.Builder
	inWord := false // an empty pair of quotes is a word too
	quote := unquoted
	line = strings.TrimSpace(line)
	for i := 0; i < len(line); i++ {
		c := line[i]
		next := line[i+1 : min(i+2, len(line))]
		switch {
		case c == '\\' && quote == unquoted && next == "\n":
			i++
		case c == '\\' && quote.escapes(next):
			word.WriteString(next)
			inWord = true
			i++
		case quote != unquoted && quoting(c) == quote:
			quote = unquoted
		case quote == unquoted && (c == '"' || c == '\''):
			quote = quoting(c)
			inWord = true
		case quote.needsShell(c, next):
			return nil, fmt.Errorf("needs a shell for its %q, and none runs it; "+
				"write [sh, -c, '...'] or quote the %[1]q", string(c))
		case quote == unquoted && (c == ' ' || c == '\t'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	if quote != unquoted {
		return nil, errors.New("has a quote that is not closed")
	}
	if inWord {
		words = append(words, word.String())
	}
	if len(words) > 0 && isAssignment(words[0]) {
		return nil, errors.New(`starts with a variable; set it under "env"`)
	}
	return words, nil
}

func isAssignment(word string) bool {
	name, _, hasEquals := strings.Cut(word, "=")
	return hasEquals && !strings.ContainsAny(name, `/\`)
}
