package verdict

import (
	"fmt"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// difference puts one line of an alignment into words.
func difference(l diff.Line) string {
	switch {
	case isReply(l):
		return "the reply differs"
	case l.Old == nil:
		return "it now calls " + describe(l.New)
	case l.New == nil:
		return "it no longer calls " + describe(l.Old)
	case l.New.Refused && !l.Old.Refused && l.Op == diff.Same:
		return describe(l.New) + " is now refused"
	case len(l.Fields) == 0:
		return describe(l.New) + " now takes effect"
	}
	f := l.Fields[0]
	subject := f.Path + " was"
	if f.Path == "" {
		subject = "the arguments were"
	}
	text := fmt.Sprintf("%s: %s %s, now %s", l.New.Tool, subject, showValue(f.Old), showValue(f.New))
	if more := len(l.Fields) - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}

func showValue(v trace.JSON) string {
	if v == nil {
		return "absent"
	}
	return clip(string(v), 80)
}

func describe(d *trace.Decision) string {
	if string(d.Args) == "{}" {
		return d.Tool
	}
	return d.Tool + " " + clip(string(d.Args), 160)
}

// clip returns text on one line, cut to at most so many characters.
func clip(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 64<<10)]), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

// sentence turns a reason into a note.
func sentence(text string) string {
	if rest, ok := strings.CutPrefix(text, "the "); ok {
		text = "The " + rest
	}
	return text + "."
}
