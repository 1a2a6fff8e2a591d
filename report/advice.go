package report

import (
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// manifestFlag returns " -c PATH" for a result's Flags, which are words for a
// shell. It quotes the path anew and keeps nothing else: a result from a fork
// must not choose what a reviewer pastes.
func manifestFlag(flags string) string {
	word, ok := strings.CutPrefix(flags, "-c ")
	if !ok {
		return ""
	}
	return " -c " + verdict.ShellWord(unquote(word))
}

func unquote(word string) string {
	if len(word) < 2 || word[0] != word[len(word)-1] {
		return word
	}
	switch inner := word[1 : len(word)-1]; word[0] {
	case '\'':
		return strings.ReplaceAll(inner, `'\''`, "'")
	case '"':
		return inner
	}
	return word
}

var (
	plainRef = pattern(`^\w[\w./-]{0,99}$`)
	commitID = pattern(`^[0-9a-f]{40,64}$`)
)

// baseFlag returns " --base REF" for a run that had a base, since some
// regressions show only beside one. It leaves out a ref that is not safe to paste.
func baseFlag(r *verdict.Result) string {
	switch {
	case r == nil || !plainRef().MatchString(r.Base):
		return ""
	case commitID().MatchString(r.Base):
		return " --base " + r.Base[:12]
	}
	return " --base " + r.Base
}

// command is like "retake run -c x/retake.yaml NAME".
func (v *view) command(verb, name string) string {
	if strings.HasPrefix(name, "-") {
		return "retake " + verb + v.flag + " -- " + verdict.ShellWord(name)
	}
	return "retake " + verb + v.flag + " " + verdict.ShellWord(name)
}

// Advice marks a command by double quotes, or is one from its first word. This
// matches a command's first two words, and a -c that follows them.
var commandStart = pattern(`(?:^|")retake [a-z]+(?: -c )?`)

// advice makes the commands in a sentence find the manifest.
func (v *view) advice(text string) string {
	if v.flag == "" {
		return text
	}
	return commandStart().ReplaceAllStringFunc(text, func(start string) string {
		// "retake mcp" stands in an agent's configuration, and reads no manifest.
		if strings.HasSuffix(start, " -c ") || strings.HasSuffix(start, " mcp") {
			return start
		}
		return start + v.flag
	})
}
