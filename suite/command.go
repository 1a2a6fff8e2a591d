package suite

import (
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// command is a list of words, or a line that is split into them.
func command() shape[[]string] {
	line := then(text(), func(r *reader, n *yaml.Node, line string) []string {
		words, err := splitWords(line)
		if err != nil {
			r.errorf(n, "the command %s %v", quote(line), err)
		}
		return words
	})
	return then(either(yaml.SequenceNode, listOf(anyText()), line), func(r *reader, n *yaml.Node, words []string) []string {
		if len(words) == 0 || words[0] == "" {
			r.errorf(n, "the command names no program; write it as [python3, agent.py]")
		}
		return words
	})
}

// splitWords splits a line as a shell does, without expanding anything. A
// backslash escapes only a quote or a space, so that a Windows path stays whole.
func splitWords(line string) (words []string, err error) {
	const needsShell = "needs a shell for its %, and none runs it; write [sh, -c, '...'] or quote the %"
	var word strings.Builder
	var open byte
	started := false
	line = strings.TrimSpace(line)
	for i := 0; i < len(line); i++ {
		c, next := line[i], line[i+1:min(i+2, len(line))]
		switch {
		case c == '\\' && open == 0 && next == "\n":
			i++
		case c == '\\' && (open != '\'' && (next == `"` || next == "$") || open == 0 && (next == " " || next == "'")):
			word.WriteString(next)
			i, started = i+1, true
		case open != 0 && c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\''):
			open, started = c, true
		case open == 0 && strings.IndexByte("|&;<>\n", c) >= 0, open != '\'' && (c == '`' || c == '$' && next != "" && next != " " && next != `"`):
			return nil, errors.New(strings.ReplaceAll(needsShell, "%", strconv.Quote(string(c))))
		case open == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteByte(c)
			started = true
		}
	}
	if open != 0 {
		return nil, errors.New("has a quote that is not closed")
	}
	if started {
		words = append(words, word.String())
	}
	if len(words) > 0 {
		if name, _, sets := strings.Cut(words[0], "="); sets && !strings.ContainsAny(name, `/\`) {
			return nil, errors.New(`starts with a variable; set it under "env"`)
		}
	}
	return words, nil
}
