package report

import (
	"cmp"
	"fmt"
	"slices"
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
	return "retake " + verb + v.flag + arguments(name)
}

// arguments spells case names for the end of a command.
func arguments(names ...string) string {
	var text string
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		text = " --"
	}
	for _, name := range names {
		text += " " + verdict.ShellWord(name)
	}
	return text
}

// fits reports whether there is space for a command, which cannot be clipped.
func (r limits) fits(command string) bool { return r.chars == 0 || len(command) <= 8*r.chars }

// acceptStep gives the one command that accepts a case, or a group of cases, if it would work.
func (v *view) acceptStep(cases ...*verdict.Case) []block {
	const mostNamed = 6
	if v.result == nil {
		return nil
	}
	selection := arguments(namesOf(cases)...)
	if len(cases) > mostNamed {
		selection = " --like " + verdict.ShellWord(cases[0].Name)
	}
	switch {
	case !v.fits(v.acceptCommand(selection)):
	case mayBeIntended(cases[0]) && len(cases) > 1:
		return []block{paragraph(v.accept(fmt.Sprintf("Intended in all %d? ", len(cases)), selection)...)}
	case mayBeIntended(cases[0]):
		return []block{paragraph(v.accept("Intended? ", selection)...)}
	case cases[0].Standing() == verdict.StandsFixed:
		return []block{paragraph(v.accept("Keep it fixed? ", selection)...)}
	}
	return nil
}

// accept says, after lead, how to accept a selection of cases.
func (v *view) accept(lead, selection string) words {
	command := code(v.acceptCommand(selection))
	if v.acceptComment == "" {
		return words{literal(lead), command}
	}
	return words{literal(lead + "Comment "), command}
}

func (v *view) acceptCommand(selection string) string {
	return cmp.Or(v.acceptComment, "retake accept"+v.flag) + selection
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
