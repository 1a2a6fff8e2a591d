package values

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// monthNames has a line for each language, with the form that a date takes after a slash.
var monthNames = []string{
	"january february march april may june july august september october november december",
	"jan feb mar apr may jun jul aug sep/sept oct nov dec",
	"januar/jänner februar märz/mär/mrz april mai juni juli august september oktober/okt november dezember/dez",
	"janvier/janv février/févr/fév mars avril/avr mai juin juillet/juil août septembre octobre novembre décembre/déc",
	"enero/ene febrero marzo abril/abr mayo junio julio agosto/ago septiembre octubre noviembre diciembre/dic",
	"gennaio/gen febbraio marzo aprile maggio/mag giugno/giu luglio/lug agosto settembre ottobre/ott novembre dicembre",
	"janeiro fevereiro/fev março abril maio junho julho agosto setembro outubro novembro dezembro",
	"januari februari maart/mrt april mei/maj juni juli augustus/augusti september oktober november december/desember",
	"stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
	"января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
	"січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня",
	"ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
	"يناير فبراير مارس أبريل مايو يونيو يوليو أغسطس سبتمبر أكتوبر نوفمبر ديسمبر",
	"जनवरी फरवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर अक्टूबर नवंबर दिसंबर",
}

// dayNames start on Sunday, as time.Weekday does.
var dayNames = []string{
	"sunday monday tuesday wednesday thursday friday saturday",
	"sonntag montag dienstag mittwoch donnerstag freitag samstag/sonnabend",
	"dimanche lundi mardi mercredi jeudi vendredi samedi",
	"domingo lunes martes miércoles jueves viernes sábado",
	"domenica lunedì martedì mercoledì giovedì venerdì sabato",
	"domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado",
	"zondag maandag dinsdag woensdag donderdag vrijdag zaterdag",
	"воскресенье понедельник вторник среда/среду четверг пятница/пятницу суббота/субботу",
	"日曜 月曜 火曜 水曜 木曜 金曜 土曜",
	"星期日/周日 星期一/周一 星期二/周二 星期三/周三 星期四/周四 星期五/周五 星期六/周六",
}

const ordinalNames = `first/premier/primero/ersten second third fourth fifth sixth seventh eighth ninth tenth eleventh
	twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twenty-first
	twenty-second twenty-third twenty-fourth twenty-fifth twenty-sixth twenty-seventh twenty-eighth twenty-ninth
	thirtieth thirty-first`

// numbered gives each name its place in its line, from first.
func numbered(first int, lines ...string) func() lexicon[int] {
	return sync.OnceValue(func() lexicon[int] {
		l := lexicon[int]{}
		for _, line := range lines {
			for i, name := range strings.Fields(line) {
				l.define(strings.ReplaceAll(name, "/", " "), first+i)
			}
		}
		return l
	})
}

var (
	months   = numbered(1, monthNames...)
	weekdays = numbered(0, dayNames...)
	ordinals = numbered(1, ordinalNames)

	yearFirst = pattern(`^(\d{4})(?:-(\d\d?)-|/(\d\d?)/|\. ?(\d\d?)\. ?)(\d\d?)(?:T|\b)`)
	yearLast  = pattern(`^(\d\d?)(?:-(\d\d?)-|/(\d\d?)/|\.(\d\d?)\.|\. (\d\d?)\. )(\d{4}|\d\d)`)
	noYear    = pattern(`^(\d\d?)(?:/(\d\d?)|\.(\d\d?)\.)`)
	eastAsian = pattern(`^(?:(\d{4}) ?[年년] ?)?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号號일])?`)
	dayNumber = pattern(`^(\d\d?)(?:st|nd|rd|th|er|\.?o\b|°|e\b)?`)
	// dayToMonth, monthToDay and toYear match what stands between the parts of a date.
	dayToMonth = pattern(`^(?: (?:of|de|di) |\. ?|[ -]?)`)
	monthToDay = pattern(`^\.?(?: the | |-)`)
	toYear     = pattern(`^\.?(?:,? (?:del? |of )?|-|,)?((?:19|2[01])\d\d)`)
	moreDigits = pattern(`^(?:[.,:/]?\d|-\d+-| ?%)`)
)

// A day is a date of which the year or the day may be 0, for not given.
type day struct{ year, month, day int }

func readDate(text string) (Value, bool) {
	if n, size := weekdays().prefix(text); size > 0 {
		v := Value{Kind: Date, Text: text[:size], roles: []string{"weekday"}, weak: true}
		v.readings = []reading{{core: time.Weekday(n).String()}}
		return v, true
	}
	for _, read := range []func(string) (int, []day){numericDate, dayThenMonth, monthThenDay} {
		size, days := read(text)
		v := Value{Kind: Date, Text: text[:size]}
		for _, d := range days {
			d.addTo(&v)
		}
		if v.readings != nil {
			v.readings = distinct(v.readings)
			return v, true
		}
	}
	return Value{}, false
}

// addTo makes d a reading of v, if the calendar has such a day.
func (d day) addTo(v *Value) {
	const leapYear = 2000
	at := time.Date(cmp.Or(d.year, leapYear), time.Month(d.month), max(d.day, 1), 0, 0, 0, 0, time.UTC)
	if int(at.Month()) != d.month {
		return
	}
	year := ""
	if d.year != 0 {
		year = strconv.Itoa(d.year)
		v.implied = append(v.implied, plainNumber(year))
	}
	month := reading{at.Month().String(), year}
	if d.day == 0 {
		v.roles = []string{"month"}
		v.readings = append(v.readings, month)
		return
	}
	v.roles = []string{"date"}
	v.readings = append(v.readings, reading{fmt.Sprint(at.Month(), " ", d.day), year})
	v.implied = append(v.implied, month, reading{strconv.Itoa(d.day), "day of the month"})
	if d.year != 0 {
		v.implied = append(v.implied, reading{core: at.Weekday().String()})
	}
}

func numericDate(text string) (size int, days []day) {
	if !isDigit(firstRune(text)) {
		return 0, nil
	}
	if m := yearFirst().FindStringSubmatch(text); m != nil {
		// The T of a timestamp is left to readTime.
		return len(strings.TrimSuffix(m[0], "T")), []day{{atoi(m[1]), atoi(cmp.Or(m[2:5]...)), atoi(m[5])}}
	}
	if m := eastAsian().FindStringSubmatch(text); m != nil {
		return len(m[0]), []day{{atoi(m[1]), atoi(m[2]), atoi(m[3])}}
	}
	if m := match(yearLast(), text); m != nil && !moreDigits().MatchString(text[len(m[0]):]) {
		return len(m[0]), eitherOrder(m[6], m[1], cmp.Or(m[2:6]...))
	}
	m := match(noYear(), text)
	if m == nil || m[0] == "24/7" || moreDigits().MatchString(text[len(m[0]):]) {
		return 0, nil
	}
	if m[3] != "" {
		// "9.3." is German. But "9.5." also ends a sentence with a number, so it needs more of a sign.
		rest := text[len(m[0]):]
		goesOn := strings.HasPrefix(rest, " ") && firstWord(rest[1:]) == strings.ToLower(firstWord(rest[1:]))
		if !goesOn && m[1][0] != '0' && (len(m[1]) < 2 || m[3][0] != '0') {
			return 0, nil
		}
		return len(m[0]), eitherOrder("", m[1], m[3])[:1]
	}
	return len(m[0]), eitherOrder("", m[1], m[2])
}

// eitherOrder reads a and b as day and month, and as month and day.
func eitherOrder(year, a, b string) []day {
	// A 0 for the day would mean that none is given.
	first := cmp.Or(atoi(a), -1)
	second := cmp.Or(atoi(b), -1)
	if first < 0 || second < 0 {
		return []day{{}}
	}
	years := []int{atoi(year)}
	if len(year) == 2 {
		years = []int{2000 + atoi(year), 1900 + atoi(year)}
	}
	var days []day
	for _, y := range years {
		days = append(days, day{y, second, first}, day{y, first, second})
	}
	return days
}

func dayThenMonth(text string) (size int, days []day) {
	n, end := dayOfMonth(text)
	if end == 0 {
		return 0, nil
	}
	end += len(dayToMonth().FindString(text[end:]))
	month, size := months().prefix(text[end:])
	// In "2 may be late" and "the first may", it is a verb.
	if size == 0 || text[end:end+size] == "may" {
		return 0, nil
	}
	year, end := yearAfter(text, end+size)
	return end, []day{{year, month, n}}
}

func monthThenDay(text string) (size int, days []day) {
	month, end := months().prefix(text)
	if end == 0 {
		return 0, nil
	}
	if year, yearEnd := yearAfter(text, end); year != 0 {
		return yearEnd, []day{{year: year, month: month}}
	}
	end += len(monthToDay().FindString(text[end:]))
	n, size := dayOfMonth(text[end:])
	if size == 0 || moreDigits().MatchString(text[end+size:]) {
		return 0, nil
	}
	year, end := yearAfter(text, end+size)
	return end, []day{{year, month, n}}
}

func dayOfMonth(text string) (n, size int) {
	m := dayNumber().FindStringSubmatch(text)
	if m == nil || atoi(m[1]) == 0 {
		return ordinals().prefix(text)
	}
	return atoi(m[1]), len(m[0])
}

// yearAfter returns the year that follows the first n bytes of text and where it ends, or 0 and n.
func yearAfter(text string, n int) (year, end int) {
	m := match(toYear(), text[n:])
	if m == nil {
		return 0, n
	}
	return atoi(m[1]), n + len(m[0])
}
