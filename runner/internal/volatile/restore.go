package volatile

import (
	"slices"
	"strings"
)

// A line is a line of text with its volatile values.
type line struct {
	text  string
	spans []span
	// shape is the text without its volatile values.
	shape string
	// used marks a recorded line that has given its values to a line of the take.
	used bool
}

func (l *line) value(i int) string { return l.text[l.spans[i].start:l.spans[i].end] }

func (r *Rules) lines(text string, in scope, isToday func(date string) bool) []*line {
	var lines []*line
	for text := range strings.SplitSeq(text, "\n") {
		l := &line{text: text, spans: r.spans(text, in, isToday)}
		done := 0
		for _, s := range l.spans {
			placeholder := "\x00" + string(rune(s.kind-dateKind))
			l.shape += text[done:s.start] + placeholder
			done = s.end
		}
		l.shape += text[done:]
		lines = append(lines, l)
	}
	return lines
}

// restore returns text with the volatile values of recorded in place of its own.
func (r *Rules) restore(text string, recorded []*line, in scope) string {
	lines := r.lines(text, in, r.isTakeDay)
	values := recordedValues(lines, recorded)
	texts := make([]string, len(lines))
	for n, l := range lines {
		texts[n] = l.text
		for i, s := range slices.Backward(l.spans) {
			value, found := values[&l.spans[i]]
			if !found || value == l.value(i) {
				continue
			}
			deliberate := !s.isMask() && r.Tracked(l.value(i))
			if !deliberate {
				texts[n] = texts[n][:s.start] + value + texts[n][s.end:]
			}
		}
	}
	return strings.Join(texts, "\n")
}

// recordedValues finds the recorded value for each span of lines. Lines pair up by their
// shape. Values on edited lines pair up in order, where both sides have as many of a kind.
func recordedValues(lines, recorded []*line) map[*span]string {
	values := map[*span]string{}
	onEditedLines := map[int][]*span{} // by kind
	for _, l := range lines {
		if l.spans == nil {
			continue
		}
		old := useLine(recorded, l.shape)
		for i := range l.spans {
			s := &l.spans[i]
			if old == nil {
				onEditedLines[s.kind] = append(onEditedLines[s.kind], s)
			} else {
				values[s] = old.value(i)
			}
		}
	}
	for kind, spans := range onEditedLines {
		old := unusedValues(recorded, kind)
		if len(old) != len(spans) {
			continue
		}
		for i, s := range spans {
			values[s] = old[i]
		}
	}
	return values
}

// useLine returns the first unused line of the given shape, or nil, and marks it as used.
func useLine(recorded []*line, shape string) *line {
	for _, l := range recorded {
		if !l.used && l.shape == shape {
			l.used = true
			return l
		}
	}
	return nil
}

func unusedValues(recorded []*line, kind int) []string {
	var values []string
	for _, l := range recorded {
		for i, s := range l.spans {
			if !l.used && s.kind == kind {
				values = append(values, l.value(i))
			}
		}
	}
	return values
}
