package values

import (
	"math/big"
	"strconv"
	"strings"
)

var (
	signMark = pattern(`^[+-]`)
	// continuesID matches what makes the digits before it the start of an id: 1.2.3, 12-B4, 7_a.
	continuesID = pattern(`^(?:\.\d|_[\pL\d]|-\d+-\d|-\d*[A-Z]+(?:\d|\b)|-\d*[a-z]+\d)`)
	ordinalEnd  = pattern(`^(?:st|nd|rd|th|ème|er|re|e|o|a|x)\b`)
	// noCents is the dash of "36,- €".
	noCents = pattern(`^[.,]--?`)
	// dottedClock is a number that can be a time of day as well.
	dottedClock = pattern(`^([01]?\d|2[0-3])\.([0-5]\d)$`)
	partJoint   = pattern(`^(?:,? (?:and|und|et|y|e|en|con) | ?)`)
	// andAHalf follows a number or its unit: "two and a half hours", "dos horas y media".
	andAHalf = pattern(`^ (?:and a half|y medi[ao]|et demie?|e mezz[ao]|e mei[ao])\b`)
	// centsAfterSign is the end of "36€50".
	centsAfterSign = pattern(`^\d\d\b`)
)

// shortMagnitudes stand for a magnitude only in an amount: $5M, but 5 m.
var shortMagnitudes = lexicon[int64]{"K": 1e3, "m": 1e6, "M": 1e6, "B": 1e9}

// A measure is a numeral with its unit, if it has one.
type measure struct {
	numeral
	units []unit
}

// readMeasure reads an amount, a quantity, a percentage or a plain number.
func readMeasure(text string) (Value, bool) {
	sign := signMark().FindString(text)
	unsigned := text[len(sign):]
	m, ok := readOneMeasure(unsigned)
	if !ok {
		return Value{}, false
	}
	m.addSmallerPart(unsigned)
	v := Value{Kind: Number, Text: text[:len(sign)+m.size]}
	if m.units == nil {
		return m.plain(v, text[len(v.Text):])
	}
	v.Kind = m.units[0].kind()
	v.weak = m.needsUnit
	for _, u := range m.units {
		v.roles = append(v.roles, u.dimension)
		for _, number := range m.numbers {
			for _, signed := range withSign(number, sign, u) {
				v.readings = append(v.readings, u.readings(signed)...)
			}
		}
	}
	v.readings = distinct(v.readings)
	return v, true
}

// withSign returns what a number of a unit can mean after the sign "+", "-" or "". People often leave a minus to the
// words: a refund is "-$36" as well as "$36", and a discount "-20%" as well as "20% off". A temperature keeps it.
func withSign(number *big.Rat, sign string, u unit) []*big.Rat {
	negative := new(big.Rat).Neg(number)
	switch {
	case sign == "-":
		return []*big.Rat{negative}
	case sign == "+", u.dimension == temperature:
		return []*big.Rat{number}
	}
	return []*big.Rat{number, negative}
}

func readOneMeasure(text string) (measure, bool) {
	leading, start := leadingUnits().prefix(text)
	if start > 0 && strings.HasPrefix(text[start:], " ") {
		start++
	}
	n, ok := readNumeral(text[start:])
	if !ok || (start > 0 && n.inWords) {
		return measure{}, false
	}
	n.size += start
	if half := andAHalf().FindString(text[n.size:]); half != "" {
		n.add(big.NewRat(1, 2), n.size+len(half))
	}
	if power, end := shortMagnitudes.after(text, n.size); start > 0 && end > n.size {
		n.scale(power, end)
	}
	end := n.size + len(noCents().FindString(text[n.size:]))
	if strings.HasPrefix(text[end:], "-") && start == 0 {
		end++ // a 24-hour wait
	}
	trailing, unitEnd := trailingUnits().after(text, end)
	// In "2 $30 vouchers" the sign belongs to the next number.
	leadsNext := unitEnd > end && text[end] == ' ' && isDigit(firstRune(text[unitEnd:]))
	if unitEnd == end || leadsNext || (start > 0 && trailing[0].dimension != money) {
		return measure{n, leading}, true
	}
	n.size = unitEnd
	return measure{n, trailing}, true
}

// addSmallerPart joins the second half of "1 hour 30 minutes" or "36 euros and 50 cents" to m.
func (m *measure) addSmallerPart(text string) {
	if m.units == nil {
		return
	}
	if half := andAHalf().FindString(text[m.size:]); half != "" {
		m.add(big.NewRat(1, 2), m.size+len(half))
		return
	}
	if cents := centsAfterSign().FindString(text[m.size:]); cents != "" && lastRune(text[:m.size]) == '€' {
		m.add(big.NewRat(int64(atoi(cents)), 100), m.size+len(cents))
		return
	}
	start := m.size + len(partJoint().FindString(text[m.size:]))
	part, ok := readOneMeasure(text[start:])
	if !ok || part.units == nil {
		return
	}
	large := m.units[0]
	small := part.units[0]
	if large.dimension != small.dimension || large.base != small.base {
		return
	}
	share := new(big.Rat).Quo(small.factor, large.factor)
	share.Mul(share, part.numbers[0])
	if small.factor.Cmp(large.factor) >= 0 || share.Cmp(big.NewRat(1, 1)) >= 0 {
		return
	}
	m.add(share, start+part.size)
}

// plain completes v, a number with no unit, which the text rest follows.
func (m *measure) plain(v Value, rest string) (Value, bool) {
	isOtherWord := m.needsUnit && languageMarks[v.Text] == nil
	if isOtherWord || continuesID().MatchString(rest) {
		return Value{}, false
	}
	v.weak = m.inWords
	for _, number := range m.numbers {
		if v.Text[0] == '-' {
			number.Neg(number)
		}
		v.readings = append(v.readings, reading{core: number.RatString()})
	}
	if clock := dottedClock().FindStringSubmatch(v.Text); clock != nil {
		v.readings = append(v.readings, clockReading(atoi(clock[1]), atoi(clock[2]), ""))
	}
	if parts := strings.Fields(v.Text); len(parts) > 1 && !m.inWords {
		// "41 300" may be two numbers.
		for _, part := range parts {
			v.implied = append(v.implied, plainNumber(part))
		}
	}
	if len(v.Text) >= 4 && !m.inWords {
		v.roles = []string{"number of length " + strconv.Itoa(len(v.Text))}
	}
	if !m.inWords {
		v.Text += ordinalEnd().FindString(rest)
	}
	return v, true
}
