// Package values reads what a text states, whatever its wording: amounts,
// quantities, numbers, dates, times, ids, addresses and links. It lets two
// texts be compared by those, since a model never words one the same way twice.
//
// It does not know a text's language or locale. A spelling with several
// readings, such as 01/02 or 1.234, agrees with each of them, and a value that
// leaves out its year or its unit agrees with one that gives it.
//
// Every function takes time linear in the length of its texts.
package values

import "slices"

// A Kind is what sort of thing a value is.
type Kind string

// The kinds of value.
const (
	Amount   Kind = "amount"
	Quantity Kind = "quantity"
	Percent  Kind = "percentage"
	Number   Kind = "number"
	Date     Kind = "date"
	Time     Kind = "time"
	ID       Kind = "id"
	Address  Kind = "address"
	Phone    Kind = "phone number"
	Link     Kind = "link"
)

// A Value is one thing that a text states.
type Value struct {
	Kind Kind
	// Text is its spelling, without markup and with ASCII digits.
	Text string

	// readings are what the spelling can mean.
	readings []reading
	// implied are vaguer values that it states as well, as a date does its year.
	implied []reading
	// roles say what it can take the place of: a value with which it shares one.
	roles []string
	// label is the stem of the word that introduces it, such as "total", or "".
	label string
	// weak marks what is as often a figure of speech, such as "one" or "FAQ".
	// A weak value can be replaced, but a text that drops it has lost nothing.
	weak bool
}

// A reading is one meaning of a spelling. Its detail is the part that people
// leave out: a currency, a unit, a year, a time zone or a country code.
type reading struct {
	core, detail string
}

// Agree reports whether a and b can be two spellings of one value.
func Agree(a, b Value) bool {
	var index index
	index.add(a.readings)
	return index.count(b) > 0
}

// An index counts readings.
type index struct {
	exact map[reading]int
	cores map[string]int
}

// add counts the readings of one value.
func (x *index) add(readings []reading) {
	if x.exact == nil {
		x.exact = map[reading]int{}
		x.cores = map[string]int{}
	}
	for i, r := range readings {
		x.exact[r]++
		if i == 0 || readings[i-1].core != r.core {
			x.cores[r.core]++
		}
	}
}

// count returns how many values agree with v in its likeliest reading.
func (x *index) count(v Value) int {
	most := 0
	for _, r := range v.readings {
		n := x.cores[r.core]
		if r.detail != "" {
			n = x.exact[r] + x.exact[reading{core: r.core}]
		}
		most = max(most, n)
	}
	return most
}

// A Text is the values of a text. Its zero value states nothing.
type Text struct {
	// Values are in the order of the text.
	Values []Value
	stated index
}

// Read returns the values of the given texts, as of one.
func Read(texts ...string) Text {
	var t Text
	for _, text := range texts {
		t.Values = append(t.Values, scan(normalize(text))...)
	}
	for _, v := range t.Values {
		t.stated.add(slices.Concat(v.readings, v.implied))
	}
	return t
}

// States reports whether t holds v, or a more exact value that implies it.
func (t Text) States(v Value) bool {
	return t.stated.count(v) > 0
}
