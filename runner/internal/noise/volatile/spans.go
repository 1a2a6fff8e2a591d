package volatile

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/suite/trace"
)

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

	dateInDigits = `\d{4}[-/]\d\d[-/]\d\d|\d{1,2}[/.]\d{1,2}[/.]\d{4}`
	dateInWords  = monthName + ` ` + day + `,? \d{4}|` + day + ` ` + monthName + `,? \d{4}`
	date         = weekday + `(?:` + dateInDigits + `|` + dateInWords + `)`

	clock = `\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d)?`
	// unixDate is what date(1) prints.
	unixDate = weekday + monthName + ` +\d{1,2} ` + clock + `(?: [A-Z]{3,4})? \d{4}`
)

type patterns struct {
	uuid, timestamp, date, weekday *regexp.Regexp
	// decoration is what a date holds beyond its layout: a weekday, commas, "th".
	decoration *regexp.Regexp
}

var builtIn = sync.OnceValue(func() patterns {
	return patterns{
		uuid:       regexp.MustCompile(`(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`),
		timestamp:  regexp.MustCompile(`\b(?:` + date + `(?:T|,? | at )` + clock + `|` + unixDate + `)`),
		date:       regexp.MustCompile(`\b` + date + `\b`),
		weekday:    regexp.MustCompile(`^` + weekday),
		decoration: regexp.MustCompile(`^` + weekday + `|,|(\d)(?:st|nd|rd|th)`),
	}
})

var dayLayouts = []string{
	"2006-01-02", "2006/01/02", "1/2/2006", "2/1/2006", "2.1.2006",
	"January 2 2006", "Jan 2 2006", "2 January 2006", "2 Jan 2006",
}

// isDay reports whether text names the day of t in some time zone.
func isDay(text string, t time.Time) bool { return dayLayout(text, t) != "" }

// dayLayout returns the layout in which text names the day of t, or "".
func dayLayout(text string, t time.Time) string {
	// A day begins 14 hours before UTC's in the first time zone, and ends 12 hours
	// after it in the last. Both bounds add an hour.
	const earliest, latest = -15 * time.Hour, 37 * time.Hour
	text = builtIn().decoration.ReplaceAllString(text, "$1")
	for _, layout := range dayLayouts {
		midnight, err := time.Parse(layout, text)
		if err == nil && t.After(midnight.Add(earliest)) && t.Before(midnight.Add(latest)) {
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

func (s span) isMask() bool { return s.kind >= 0 }

// isTakeDay reports whether a date in the take's text is the day of this run.
func (r *Rules) isTakeDay(date string) bool { return isDay(date, r.Now) }

// isRecordedDay reports whether a date in the recording's text may be the day on which it was made.
func (r *Rules) isRecordedDay(date string) bool { return r.Then.IsZero() || isDay(date, r.Then) }

// spans finds a line's volatile values. A date is one only if isToday accepts it.
func (r *Rules) spans(line string, in scope, isToday func(date string) bool) []span {
	if trace.Opaque(line) {
		return nil
	}
	var found []span
	add := func(kind int, pattern *regexp.Regexp, accept func(string) bool) {
		for _, m := range pattern.FindAllStringSubmatchIndex(line, -1) {
			hasGroup := len(m) > 2 && m[2] >= 0
			if hasGroup {
				m = m[2:]
			}
			s := span{start: m[0], end: m[1], kind: kind}
			overlaps := func(other span) bool { return other.start < s.end && s.start < other.end }
			if s.start < s.end && !slices.ContainsFunc(found, overlaps) && accept(line[s.start:s.end]) {
				found = append(found, s)
			}
		}
	}
	always := func(string) bool { return true }
	for i, mask := range r.Masks {
		add(i, mask, always)
	}
	if r.usesBuiltIn(in) && strings.ContainsAny(line, "0123456789") {
		if in == all {
			add(uuidKind, builtIn().uuid, always)
			add(timestampKind, builtIn().timestamp, always)
		}
		add(dateKind, builtIn().date, isToday)
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

func (r *Rules) usesBuiltIn(in scope) bool { return r.Tracked != nil && in != masksOnly }
