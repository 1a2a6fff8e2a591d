package volatile

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

// An agent reads the real clock, so to it everything in an old recording has expired. This file moves the expiries in
// a response on by the recording's age, so that each has as long to live as it had then.

// An Age is the time between a recording and a take.
type Age struct{ Then, Now time.Time }

// A Renewal is an expiry as recorded, and as a take gets it.
type Renewal struct{ Recorded, Renewed string }

var (
	expiryParts = []string{"expir", "validuntil", "validtill", "validto", "notafter", "notonorafter"}
	expiryNames = []string{"exp", "se", "ske"} // a JWT's, and those of Azure's signed URLs
	// startNames say when a lifetime, which is given as a duration, began.
	startNames = []string{"iat", "nbf", "authtime", "issuedat", "notbefore", "xamzdate", "xgoogdate"}
)

// RenewCredential returns a text that holds a credential with its lifetimes moved on, and what it moved. What had
// expired in the recording stays so.
func (a Age) RenewCredential(text string) (string, []Renewal) {
	return a.renew(text, func(name, _ string, at time.Time) time.Duration {
		switch {
		case a.endsSoon(name, at):
			return a.length()
		case namesStart(name, text) && at.After(a.Then.Add(-longestStart)):
			return min(a.length(), a.Now.Sub(at).Truncate(time.Second)) // nothing is issued in the future
		}
		return 0
	})
}

// RenewData is RenewCredential for any other text, such as a quote. told is what the tool made of that text for the
// model. A time that it told in words of its own stays as it is, since nothing leads from those back to the recording.
func (a Age) RenewData(text, told string) (string, []Renewal) {
	return a.renew(text, func(name, recorded string, at time.Time) time.Duration {
		if !a.endsSoon(name, at) {
			return 0
		}
		if !strings.Contains(told, recorded) && retells(told, text, at) {
			return 0
		}
		return a.length()
	})
}

func (a Age) length() time.Duration { return a.Now.Sub(a.Then).Truncate(time.Second) }

// endsSoon reports whether a named time is an expiry that lay ahead in the recording, and is now past or close.
func (a Age) endsSoon(name string, at time.Time) bool {
	const margin = 15 * time.Minute // clients give up on what has only minutes left
	return namesExpiry(name) && at.After(a.Then) && at.Before(a.Now.Add(margin))
}

var (
	moments       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(anyMoment) })
	leadingMoment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + anyMoment + `)\b`) })
)

// retells reports whether told seems to speak of a time, apart from the times that it copies from source.
func retells(told, source string, at time.Time) bool {
	own := moments().ReplaceAllStringFunc(told, func(moment string) string {
		if strings.Contains(source, moment) {
			return ""
		}
		return moment
	})
	// The zone of the tool's clock is not known, but it leaves the year and the minutes alone.
	return strings.Contains(own, at.Format("2006")) || strings.Contains(own, at.Format(":04"))
}

// renew moves each named time in JSON, XML, a form, a URL or a cookie by what delay returns for it.
func (a Age) renew(text string, delay func(name, recorded string, at time.Time) time.Duration) (string, []Renewal) {
	if a.Then.IsZero() {
		return text, nil
	}
	var out strings.Builder
	var renewals []Renewal
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != ':' && text[i] != '=' && text[i] != '>' {
			continue
		}
		name, start, recorded := namedMoment(text, i)
		if recorded == "" {
			continue
		}
		i = start + len(recorded) - 1
		m, ok := readMoment(recorded)
		if !ok {
			continue
		}
		if by := delay(name, recorded, m.Time); by > 0 {
			renewals = append(renewals, Renewal{recorded, m.moved(by)})
			out.WriteString(text[done:start] + m.moved(by))
			done = start + len(recorded)
		}
	}
	if renewals == nil {
		return text, nil
	}
	return out.String() + text[done:], renewals
}

// namedMoment reads the name before the separator at text[sep], folded, and the time after it, if there is one.
func namedMoment(text string, sep int) (name string, start int, moment string) {
	const quoting, longest = ` "'\`, 48
	rest := strings.TrimLeft(text[sep+1:], quoting)
	if rest == "" || !strings.ContainsRune("12MTWFS", rune(rest[0])) { // a year, a Unix time or a weekday
		return "", 0, ""
	}
	before := strings.TrimRight(text[max(sep-longest, 0):sep], quoting)
	inName := func(r rune) bool { return unicode.IsLetter(r) || r == '_' || r == '-' }
	name = strings.ToLower(before[len(strings.TrimRightFunc(before, inName)):])
	name = strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	return name, len(text) - len(rest), leadingMoment().FindString(rest[:min(len(rest), longest)])
}

// longestStart is how long before the recording a lifetime may have begun. Anything older is history, such as the
// day on which an invoice was issued.
const longestStart = 24 * time.Hour

func namesExpiry(name string) bool {
	holds := func(part string) bool { return strings.Contains(name, part) }
	return slices.Contains(expiryNames, name) || slices.ContainsFunc(expiryParts, holds)
}

func namesStart(name, text string) bool {
	return slices.Contains(startNames, name) || (name == "createdat" && strings.Contains(text, "expires_in"))
}
