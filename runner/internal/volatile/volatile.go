// Package volatile keeps values that differ on every run, such as the time or
// a session id, from counting as a change. It puts the recorded value back, so
// that a live model also reasons about the recorded day.
package volatile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Rules say which values are volatile.
type Rules struct {
	// Masks are the manifest's patterns: the first group, else the whole match.
	Masks []*regexp.Regexp
	// Tracked reports whether a value is written in the repository, which makes
	// it deliberate. Nil switches the built-in kinds off.
	Tracked func(value string) bool
	// Now is the time of this run, and Then that of the recording, if known.
	Now, Then time.Time
}

// scope says which built-in kinds apply to a text. The manifest's masks always do.
type scope int

const (
	masksOnly scope = iota // tool results
	dates                  // what the user or the agent's template says
	all                    // instructions
)

const (
	monthName = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	weekday   = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?`
	day       = `\d{1,2}(?:st|nd|rd|th)?`
	date      = weekday + `(?:\d{4}[-/]\d\d[-/]\d\d|\d{1,2}[/.]\d{1,2}[/.]\d{4}|` + monthName + ` ` + day + `,? \d{4}|` + day + ` ` + monthName + `,? \d{4})`
	clock     = `\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d)?`
)

var builtIn = sync.OnceValue(func() (kinds struct{ uuid, timestamp, date, weekday, ordinal *regexp.Regexp }) {
	kinds.uuid = regexp.MustCompile(`(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	kinds.timestamp = regexp.MustCompile(`\b(?:` + date + `(?:T|,? | at )` + clock + `|` + weekday + monthName + ` +\d{1,2} ` + clock + `(?: [A-Z]{3,4})? \d{4})`)
	kinds.date = regexp.MustCompile(`\b` + date + `\b`)
	kinds.weekday = regexp.MustCompile(`^` + weekday)
	kinds.ordinal = regexp.MustCompile(`^` + weekday + `|,|(\d)(?:st|nd|rd|th)`)
	return kinds
})

// isDay reports whether text names the day of t in some time zone.
func isDay(text string, t time.Time) bool { return dayLayout(text, t) != "" }

// dayLayout returns the layout in which text names the day of t, or "".
func dayLayout(text string, t time.Time) string {
	text = builtIn().ordinal.ReplaceAllString(text, "$1")
	for _, layout := range []string{"2006-01-02", "2006/01/02", "1/2/2006", "2/1/2006", "2.1.2006", "January 2 2006", "Jan 2 2006", "2 January 2006", "2 Jan 2006"} {
		if start, err := time.Parse(layout, text); err == nil && t.After(start.Add(-15*time.Hour)) && t.Before(start.Add(37*time.Hour)) {
			return layout
		}
	}
	return ""
}

// The built-in kinds of span. A mask's kind is its index.
const (
	uuidKind = -1 - iota
	timestampKind
	dateKind
)

// A span is a volatile value in a line.
type span struct {
	start, end int
	kind       int
}

// spans finds a line's volatile values. when is the time at which it was
// written, and live says that it is the take's.
func (r *Rules) spans(line string, in scope, when time.Time, live bool) []span {
	var found []span
	add := func(kind int, re *regexp.Regexp, ok func(string) bool) {
		for _, m := range re.FindAllStringSubmatchIndex(line, -1) {
			if len(m) > 2 && m[2] >= 0 {
				m = m[2:]
			}
			overlaps := func(s span) bool { return s.start < m[1] && m[0] < s.end }
			if m[0] < m[1] && !slices.ContainsFunc(found, overlaps) && ok(line[m[0]:m[1]]) {
				found = append(found, span{m[0], m[1], kind})
			}
		}
	}
	always := func(string) bool { return true }
	for i, mask := range r.Masks {
		add(i, mask, always)
	}
	if r.Tracked != nil && in > masksOnly && strings.ContainsAny(line, "0123456789") {
		if in == all {
			add(uuidKind, builtIn().uuid, always)
			add(timestampKind, builtIn().timestamp, always)
		}
		add(dateKind, builtIn().date, func(value string) bool { return when.IsZero() && !live || isDay(value, when) })
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

type line struct {
	text  string
	spans []span
	// shape is the text without its volatile values.
	shape string
	used  bool
}

func (r *Rules) lines(text string, in scope, when time.Time, live bool) []*line {
	var lines []*line
	for text := range strings.SplitSeq(text, "\n") {
		l := &line{text: text, spans: r.spans(text, in, when, live)}
		done := 0
		for _, s := range l.spans {
			l.shape += text[done:s.start] + "\x00" + string(rune(s.kind+8))
			done = s.end
		}
		l.shape += text[done:]
		lines = append(lines, l)
	}
	return lines
}

// restore returns text with the volatile values of recorded in place of its
// own. Lines pair up by their shape; values on edited lines pair up in order,
// where both sides have as many of a kind.
func (r *Rules) restore(text string, recorded []*line, in scope) string {
	lines := r.lines(text, in, r.Now, true)
	values := map[*span]string{}
	left := map[int][]*span{}
	for _, l := range lines {
		if l.spans == nil {
			continue
		}
		n := slices.IndexFunc(recorded, func(old *line) bool { return !old.used && old.shape == l.shape })
		for i := range l.spans {
			if s := &l.spans[i]; n < 0 {
				left[s.kind] = append(left[s.kind], s)
			} else {
				values[s] = recorded[n].value(i)
			}
		}
		if n >= 0 {
			recorded[n].used = true
		}
	}
	for kind, spans := range left {
		var old []string
		for _, l := range recorded {
			for i, s := range l.spans {
				if !l.used && s.kind == kind {
					old = append(old, l.value(i))
				}
			}
		}
		for i := range spans {
			if len(old) == len(spans) {
				values[spans[i]] = old[i]
			}
		}
	}
	texts := make([]string, len(lines))
	for n, l := range lines {
		texts[n] = l.text
		for i, s := range slices.Backward(l.spans) {
			if value, ok := values[&l.spans[i]]; ok && value != l.value(i) && (s.kind >= 0 || !r.Tracked(l.value(i))) {
				texts[n] = texts[n][:s.start] + value + texts[n][s.end:]
			}
		}
	}
	return strings.Join(texts, "\n")
}

func (l *line) value(i int) string { return l.text[l.spans[i].start:l.spans[i].end] }

// json restores every string of raw from the strings of recorded.
func (r *Rules) json(raw, recorded trace.JSON, in scope) trace.JSON {
	if len(raw) == 0 || string(raw) == string(recorded) || len(r.Masks) == 0 && (r.Tracked == nil || in == masksOnly) {
		return raw
	}
	var old []*line
	trace.MapStrings(recorded, func(text string) string {
		for _, l := range r.lines(text, in, r.Then, false) {
			if l.spans != nil {
				old = append(old, l)
			}
		}
		return text
	})
	if old == nil {
		return raw
	}
	return trace.MapStrings(raw, func(text string) string { return r.restore(text, old, in) })
}

// redate gives the recorded day for the run's own date where the recorded request
// has none to restore, as when a change adds the date. Otherwise saved answers
// and an accepted take would hold for one day only.
func (r *Rules) redate(raw trace.JSON, recorded trace.Request) trace.JSON {
	if len(raw) == 0 || r.Tracked == nil || r.Then.IsZero() {
		return raw
	}
	return trace.MapStrings(raw, func(text string) string {
		for _, s := range slices.Backward(r.spans(text, all, r.Now, true)) {
			value := text[s.start:s.end]
			holds := func(raw trace.JSON) bool { return bytes.Contains(raw, []byte(value)) }
			if s.kind != dateKind || isDay(value, r.Then) || holds(recorded.Instructions) || slices.ContainsFunc(recorded.Messages, holds) || r.Tracked(value) {
				continue
			}
			layout := strings.Replace(dayLayout(value, r.Now), " 2 ", " 2, ", 1)
			if builtIn().weekday.FindString(value) != "" {
				layout = "Monday, " + layout
			}
			text = text[:s.start] + r.Then.Format(layout) + text[s.end:]
		}
		return text
	})
}

// Result returns a tool's result with the masked values of the recorded one.
func (r *Rules) Result(content, recorded trace.JSON) trace.JSON {
	return r.json(content, recorded, masksOnly)
}

// Request returns c with the volatile values of the recorded request. What the
// model itself said, its tool arguments above all, is left alone.
func (r *Rules) Request(c, recorded *wire.Conversation) *wire.Conversation {
	now, old := c.Request, recorded.Request
	now.Instructions = r.redate(r.json(now.Instructions, old.Instructions, all), old)
	now.Tools = r.json(now.Tools, old.Tools, all)
	now.Params = r.json(now.Params, old.Params, masksOnly)
	now.Messages = slices.Clone(now.Messages)
	// The nth message of a role stands for the recording's nth of that role.
	byRole := map[wire.Role][]trace.JSON{}
	for i, m := range recorded.Messages() {
		byRole[role(m)] = append(byRole[role(m)], old.Messages[i])
	}
	scopes := map[wire.Role]scope{wire.RoleSystem: all, wire.RoleUser: dates, wire.RoleTool: masksOnly}
	for i, m := range c.Messages() {
		if in, ok := scopes[role(m)]; ok && len(byRole[role(m)]) > 0 {
			now.Messages[i] = r.json(now.Messages[i], byRole[role(m)][0], in)
			byRole[role(m)] = byRole[role(m)][1:]
		}
		if m.Role == wire.RoleSystem {
			now.Messages[i] = r.redate(now.Messages[i], old)
		}
	}
	return c.Protocol.Read(now, c)
}

func role(m wire.Message) wire.Role {
	if slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind == wire.PartResult }) {
		return wire.RoleTool
	}
	return m.Role
}
