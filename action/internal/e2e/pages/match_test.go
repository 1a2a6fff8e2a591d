package pages

import (
	"regexp"
	"strings"
	"testing"
)

var (
	// varying matches what differs from run to run: a port, a time of recording, a commit's id and a duration.
	varying = regexp.MustCompile(`127\.0\.0\.1:\d+|\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+)?Z?|ecorded (on )?\d{4}-\d\d-\d\d|` +
		`\b[0-9a-f]{7}\b|\b[0-9a-f]{12}\b|\b[0-9a-f]{40}\b|\b(\d+m)?\d+(\.\d+)? ?m?s\b`)
	// progress matches the lines that only a slow machine prints.
	progress = regexp.MustCompile(`(?m)^(\d+ of \d+ \w+|getting ready|waiting for).* \([\dms]+\)\n`)
)

// matches reports whether a command's output is the one that a page shows.
func matches(shown, got []string) bool {
	pattern := "^"
	for _, line := range shown {
		if strings.TrimSpace(line) == "..." {
			pattern += `(.*\n)*`
			continue
		}
		literal := regexp.QuoteMeta(varying.ReplaceAllString(line, "?"))
		pattern += strings.ReplaceAll(literal, `\.\.\.`, ".*") + `\n`
	}
	text := ""
	for _, line := range got {
		text += varying.ReplaceAllString(line, "?") + "\n"
	}
	return regexp.MustCompile(pattern + "$").MatchString(text)
}

// outputLines splits what a command printed as a page holds it, without progress and without spaces at the ends.
func outputLines(output string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(progress.ReplaceAllString(output, ""), "\n")) {
		lines = append(lines, strings.TrimRight(line, " \r\n"))
	}
	return lines
}

func TestMatches(t *testing.T) {
	for _, row := range []struct {
		why, shown, got string
		want            bool
	}{
		{"equal lines match", "a\nb", "a\nb", true},
		{"another word does not", "1 held", "2 held", false},
		{"nor does a further line", "a", "a\n[exit 1]", false},
		{"nor does output where the page shows none", "", "a", false},
		{"dots stand for any lines", "a\n...\nd", "a\nb\nc\nd", true},
		{"what follows the dots must still be there", "...\n[exit 1]", "a\n[exit 3]", false},
		{"dots inside a line stay in that line", "a ... d", "a b\nc d", false},
		{"ports, commits and durations vary", "127.0.0.1:80 4f2a9c1 0.4s", "127.0.0.1:4321 0000a2b 1m3s", true},
		{"a date in an argument does not", "date: 2027-03-02", "date: 2027-03-03", false},
		{"progress is left out", "a", "0 of 6 cases (15s)\na", true},
	} {
		if got := matches(outputLines(row.shown), outputLines(row.got)); got != row.want {
			t.Errorf("%s: got %t", row.why, got)
		}
	}
}
