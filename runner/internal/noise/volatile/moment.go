package volatile

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The spellings of a moment that programs write for each other.
const (
	isoMoment     = `\d{4}-\d\d-\d\d[T ]\d\d(?::|%3A)\d\d(?:(?::|%3A)\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?`
	compactMoment = `\d{8}T\d{6}Z?`
	httpMoment    = `[A-Z][a-z]{2}, \d\d[ -][A-Z][a-z]{2}[ -]\d\d(?:\d\d)? \d\d:\d\d:\d\d GMT`
	// unixMoment counts seconds, or their thousandths, millionths or billionths. AWS writes it as 1.7E9.
	unixMoment = `[12]\.\d+E9|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?`

	anyMoment = isoMoment + `|` + compactMoment + `|` + httpMoment + `|` + unixMoment
)

// momentLayouts each read the start of a moment, up to its seconds. A longer one comes first.
var momentLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04", "2006-01-02 15:04", "20060102T150405",
	http.TimeFormat, "Mon, 02-Jan-2006 15:04:05 GMT", "Mon, 02-Jan-06 15:04:05 GMT",
}

// A moment is a time as some text spells it.
type moment struct {
	time.Time
	// moved returns the text for a time that is later by whole seconds, in the same spelling.
	moved func(by time.Duration) string
}

// readMoment reads a text that matches anyMoment. A time without a zone is taken for UTC.
func readMoment(text string) (m moment, ok bool) {
	plain := strings.ReplaceAll(text, "%3A", ":")
	for _, layout := range momentLayouts {
		start := plain[:min(len(layout), len(plain))]
		clock, err := time.Parse(layout, start)
		if err != nil {
			continue
		}
		rest := plain[len(start):]
		moved := func(by time.Duration) string {
			next := clock.Add(by).Format(layout) + rest
			if plain != text {
				return strings.ReplaceAll(next, ":", "%3A")
			}
			return next
		}
		return moment{clock.Add(-zoneOffset(rest)), moved}, true
	}
	return readUnixMoment(text)
}

// zoneOffset reads the offset, if any, in what follows a time's seconds.
func zoneOffset(rest string) time.Duration {
	zone, err := time.Parse("-0700", strings.ReplaceAll(strings.TrimLeft(rest, ".0123456789"), ":", ""))
	if err != nil {
		return 0
	}
	_, seconds := zone.Zone()
	return time.Duration(seconds) * time.Second
}

func readUnixMoment(text string) (m moment, ok bool) {
	const secondsDigits = 10
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.HasSuffix(text, "E9") {
		text = strconv.FormatFloat(math.Floor(number), 'f', 0, 64)
	}
	if len(text) < secondsDigits {
		return m, false
	}
	seconds, err := strconv.ParseInt(text[:secondsDigits], 10, 64)
	moved := func(by time.Duration) string {
		return strconv.FormatInt(seconds+int64(by.Seconds()), 10) + text[secondsDigits:]
	}
	return moment{time.Unix(seconds, 0), moved}, err == nil
}
