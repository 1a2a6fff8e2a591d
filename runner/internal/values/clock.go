package values

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// A half is the half of the day that a time is said to be in.
type half int

const (
	unsaid half = iota
	morning
	afternoon
)

var (
	colonTime = pattern(`^T?(\d\d?):(\d\d)(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d\b)?`)
	// letterTime is 14h30, which is also a way to write a duration.
	letterTime = pattern(`^(\d\d?) ?(?:heures?|h)(?: ?(\d\d))?`)
	asianTime  = pattern(`^(\d\d?) ?[時时点點시](?: ?(\d\d?) ?[分분]|(半))?`)
	// bareTime is a time only with a word after it: 3 pm, 14.30 Uhr.
	bareTime = pattern(`^(\d\d?)(?:\.(\d\d))?`)

	halves = sync.OnceValue(func() lexicon[half] {
		l := lexicon[half]{}
		l.define(`am a.m. a.m a._m. in_the_morning morgens vormittags du_matin de_la_mañana da_manhã утра
			午前 上午 早上 오전`, morning)
		l.define(`pm p.m. p.m p._m. in_the_afternoon in_the_evening nachmittags abends du_soir de_l'après-midi
			de_la_tarde de_la_noche da_tarde da_noite вечера 午後 下午 晚上 오후`, afternoon)
		return l
	})
	// clockWords say that a number is a time, and whether the clock has 24 hours.
	clockWords = lexicon[bool]{"uhr": true, "o'clock": false}
	namedHours = lexicon[int]{"noon": 12, "midday": 12, "midi": 12, "mediodía": 12, "midnight": 0, "minuit": 0}
	// shiftsBefore and shiftsAfter stand beside an hour, and move it by so many minutes.
	shiftsBefore = lexicon[int]{"half past": 30, "quarter past": 15, "quarter to": -15, "halb": -30,
		"viertel nach": 15, "viertel vor": -15}
	shiftsAfter = lexicon[int]{"y media": 30, "y cuarto": 15, "menos cuarto": -15, "et demie": 30, "et quart": 15,
		"moins le quart": -15, "e mezza": 30, "e meia": 30}

	zones = sync.OnceValue(func() lexicon[string] {
		l := lexicon[string]{}
		// People use a zone's summer and winter names alike.
		for _, names := range []string{
			"UTC GMT", "ET EST EDT", "CT CST CDT", "MT MST MDT", "PT PST PDT", "CET CEST MEZ MESZ", "JST", "IST",
		} {
			l.define(names, firstWord(names))
		}
		return l
	})
	// germanAm follows the "am" of "um 15:00 am Montag" or "Gleis 3 am 9. Mai", which is no a.m.
	germanAm = pattern(`^ (?:\d\d?\.|\p{Lu}\p{Ll}+(?:tag|woch)\b)`)
)

// A clock is a time of day as written.
type clock struct {
	size, hour, minute int
	half               half
	// shift is the minutes that words such as "quarter to" add.
	shift int
	// full says that the spelling is one of a 24-hour clock.
	full bool
	// bare says that nothing so far tells it from a number.
	bare bool
	// lasts says that the spelling is also one of a duration.
	lasts bool
	zone  string
}

func readTime(text string) (Value, bool) {
	if hour, size := namedHours.prefix(text); size > 0 {
		return clock{size: size, hour: hour, full: true}.value(text), true
	}
	var leading half
	start := 0
	if unspaced(firstRune(text)) {
		leading, start = halves().after(text, 0)
		start = len(text) - len(strings.TrimPrefix(text[start:], " "))
	}
	shift, size := shiftsBefore.prefix(text)
	if size > 0 && strings.HasPrefix(text[size:], " ") {
		start = size + 1
	}
	c, ok := readClock(text[start:])
	if !ok {
		return Value{}, false
	}
	c.size += start
	c.half = leading
	c.readWordsAfter(text)
	if shift != 0 {
		c.shift = shift
		c.bare = false
		c.full = false // "halb drei Uhr" is in the afternoon too
	}
	if c.bare || c.hour > 24 || c.minute > 59 {
		return Value{}, false
	}
	if c.lasts {
		if longer, ok := readMeasure(text); ok && len(longer.Text) > c.size {
			return Value{}, false // 1 h 30 min
		}
	}
	return c.value(text), true
}

func readClock(text string) (clock, bool) {
	if m := colonTime().FindStringSubmatch(text); m != nil {
		c := clock{size: len(m[0]), hour: atoi(m[1]), minute: atoi(m[2])}
		c.full = m[1][0] == '0' || text[0] == 'T'
		if len(m[3]) > 1 && text[0] != 'T' {
			c.size -= len(m[3]) // the end of a range, and no offset
		}
		return c, true
	}
	if m := asianTime().FindStringSubmatch(text); m != nil && !strings.HasPrefix(text[len(m[0]):], "間") {
		c := clock{size: len(m[0]), hour: atoi(m[1]), minute: atoi(m[2])}
		if m[3] != "" {
			c.minute = 30
		}
		return c, !strings.HasPrefix(text[c.size:], "간")
	}
	if m := match(letterTime(), text); m != nil {
		return clock{size: len(m[0]), hour: atoi(m[1]), minute: atoi(m[2]), full: true, lasts: true}, true
	}
	m := bareTime().FindStringSubmatch(text)
	if m != nil {
		return clock{size: len(m[0]), hour: atoi(m[1]), minute: atoi(m[2]), bare: true}, true
	}
	hour, size := numberWords().prefix(text)
	return clock{size: size, hour: int(hour), bare: true}, size > 0
}

func (c *clock) readWordsAfter(text string) {
	c.shift, c.size = shiftsAfter.after(text, c.size)
	if full, end := clockWords.after(text, c.size); end > c.size {
		c.size = end
		c.full = full
		c.bare = false
	}
	said, end := halves().after(text, c.size)
	afterUhr := strings.HasSuffix(text[:c.size], "Uhr")
	isGerman := text[c.size:end] == " am" && (afterUhr || germanAm().MatchString(text[end:]))
	if end > c.size && c.hour <= 12 && !isGerman {
		c.size = end
		c.half = said
		c.bare = false
		c.lasts = false
	}
	c.zone, c.size = zones().after(text, c.size)
}

func (c clock) value(text string) Value {
	v := Value{Kind: Time, Text: text[:c.size], roles: []string{"time"}}
	hours := []int{c.hour % 24}
	switch {
	case c.half == morning:
		hours = []int{c.hour % 12}
	case c.half == afternoon:
		hours = []int{c.hour%12 + 12}
	case !c.full && c.hour <= 12:
		hours = []int{c.hour % 12, c.hour%12 + 12}
	}
	for _, hour := range hours {
		const day = 24 * 60
		minutes := (day + hour*60 + c.minute + c.shift) % day
		v.readings = append(v.readings, clockReading(minutes/60, minutes%60, c.zone))
	}
	if c.lasts {
		v.roles = append(v.roles, duration)
		v.readings = append(v.readings, reading{core: fmt.Sprint(c.hour*3600+(c.minute+c.shift)*60, " s")})
	}
	if c.minute == 0 && c.shift == 0 {
		// "At 3" is 15:00 as well.
		for _, hour := range []int{c.hour, cmp.Or(c.hour%12, 12)} {
			v.implied = append(v.implied, reading{strconv.Itoa(hour), "o'clock"})
		}
		v.implied = distinct(v.implied)
	}
	return v
}

func clockReading(hour, minute int, zone string) reading {
	return reading{fmt.Sprintf("%02d:%02d", hour, minute), zone}
}
