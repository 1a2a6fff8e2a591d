package vary

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

const instant = `\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?`

var (
	word      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(instant + `|\d+\.\d+|[\w-]+`) })
	isInstant = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + instant + `$`) })
)

// isGenerated reports whether a program may have made a value up: a time, or one word that is long and no plain word.
// That is only a suspicion, which takes that differ in the value confirm.
func isGenerated(value string) bool {
	const shortest = 6
	if isInstant().MatchString(value) {
		return true
	}
	if len(value) < shortest || strings.ContainsFunc(value, unicode.IsSpace) {
		return false
	}
	hasDigit := strings.ContainsFunc(value, unicode.IsDigit)
	rest := value[1:]
	mixesCase := rest != strings.ToLower(rest) && rest != strings.ToUpper(rest)
	return hasDigit || mixesCase || strings.Trim(value, "abcdef") == ""
}

// Varies reports whether a point has another value in a second take of the same agent. A clock may not have moved on
// between the two, so a value that tells the present time varies too.
func Varies(first, second Point, now time.Time) bool {
	return first.Value != second.Value || tellsTime(first.Value, now)
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04"}

func tellsTime(value string, now time.Time) bool {
	// A take may be long, and a time may be a deadline a little ahead.
	const near = time.Hour
	isNear := func(t time.Time) bool { return now.Sub(t).Abs() < near }
	value, _, _ = strings.Cut(value, "\n")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return isNear(time.Unix(int64(seconds), 0)) || isNear(time.UnixMilli(int64(seconds)))
	}
	for _, zone := range []*time.Location{time.UTC, now.Location()} {
		if value == now.In(zone).Format(time.DateOnly) {
			return true
		}
		for _, layout := range timeLayouts {
			t, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), zone)
			if err == nil && isNear(t) {
				return true
			}
		}
	}
	return false
}
