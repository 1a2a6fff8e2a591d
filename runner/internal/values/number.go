package values

import (
	"math/big"
	"strings"
	"sync"
)

// A numeral is a number as written, without its unit.
type numeral struct {
	// size is its length in the text.
	size int
	// numbers are its readings: 1.234 has two.
	numbers []*big.Rat
	inWords bool
	// needsUnit marks a word that is mostly something else, such as "once" or "due".
	needsUnit bool
}

var (
	// groupedDigits have marks between their thousands, or their lakhs.
	groupedDigits = pattern(`^([1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:'\d{3})+|(?: \d{3})+|(?:,\d\d)+,\d{3}))` +
		`(?:[.,](\d+))?`)
	plainDigits = pattern(`^(\d*)(?:[.,](\d+))?`)
)

// mostDigits is the length from which digits are an id and no number.
const mostDigits = 30

func readNumeral(text string) (numeral, bool) {
	n, ok := readDigits(text)
	if !ok {
		return readNumberWords(text)
	}
	power, end := magnitudes().after(text, n.size)
	if end > n.size {
		n.scale(power, end)
		n.addLowerPlaces(text, power)
	}
	return n, true
}

// addLowerPlaces joins the rest of "2 lakh 50 thousand" or "3만 5000" to n, which ends in a magnitude. Digits with no
// magnitude of their own count only in a script that writes numbers so: "5 million 3 times" has two.
func (n *numeral) addLowerPlaces(text string, power int64) {
	rest := strings.TrimPrefix(text[n.size:], " ")
	if !isDigit(firstRune(rest)) {
		return
	}
	lower, ok := readNumeral(rest)
	if !ok || lower.numbers[0].Cmp(big.NewRat(power, 1)) >= 0 {
		return
	}
	hasMagnitude := !isDigit(lastRune(rest[:lower.size]))
	if hasMagnitude || unspaced(lastRune(text[:n.size])) {
		n.add(lower.numbers[0], len(text)-len(rest)+lower.size)
	}
}

// scale multiplies n by a magnitude that is written up to end.
func (n *numeral) scale(power int64, end int) {
	n.size = end
	for _, number := range n.numbers {
		number.Mul(number, big.NewRat(power, 1))
	}
}

// add increases n by a part that is written up to end.
func (n *numeral) add(part *big.Rat, end int) {
	n.size = end
	for _, number := range n.numbers {
		number.Add(number, part)
	}
}

func readDigits(text string) (numeral, bool) {
	var n numeral
	add := func(m []string) {
		whole := strings.Map(keepDigit, m[1])
		number, _ := new(big.Rat).SetString("0" + whole + "." + m[2] + "0")
		n.numbers = append(n.numbers, number)
		n.size = len(m[0])
	}
	plain := plainDigits().FindStringSubmatch(text)
	if plain[0] == "" || len(plain[0]) > mostDigits {
		return n, false
	}
	grouped := groupedDigits().FindStringSubmatch(text)
	if grouped != nil && !isDigit(firstRune(text[len(grouped[0]):])) {
		add(grouped)
	}
	if len(plain[0]) >= n.size {
		add(plain)
	}
	return n, true
}

func keepDigit(r rune) rune {
	if isDigit(r) {
		return r
	}
	return -1
}

var magnitudes = sync.OnceValue(func() lexicon[int64] {
	l := lexicon[int64]{}
	l.define("hundred hundert honderd", 100)
	l.define("k thousand tausend tsd. mil mille duizend тыс. тысяч тысячи 千 천", 1e3)
	l.define("万 萬 만", 1e4)
	l.define("lakh lakhs", 1e5)
	l.define(`million millions millionen mio mio. millón millones milione milioni milhão milhões miljoen mln
		млн миллион миллиона миллионов`, 1e6)
	l.define("crore crores", 1e7)
	l.define("亿 億 억", 1e8)
	l.define("billion billions bn milliard milliards milliarde milliarden mrd mrd. млрд", 1e9)
	return l
})

// counting has, for each language, the words for 0 to 20 and then for the tens up to 100.
var counting = []string{
	`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
		seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred`,
	`null ein/eine/einen/einem/einer/eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn
		fünfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig
		hundert/einhundert`,
	`zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize dix-sept
		dix-huit dix-neuf vingt trente quarante cinquante soixante septante quatre-vingt/quatre-vingts nonante cent`,
	`cero uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis
		diecisiete dieciocho diecinueve veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien/ciento`,
	`zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici sedici
		diciassette diciotto diciannove venti trenta quaranta cinquanta sessanta settanta ottanta novanta cento`,
	`zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze treze catorze quinze dezesseis
		dezessete dezoito dezenove vinte trinta quarenta cinquenta sessenta setenta oitenta noventa cem`,
	`nul een/één twee drie vier vijf zes zeven acht negen tien elf twaalf dertien veertien vijftien zestien
		zeventien achttien negentien twintig dertig veertig vijftig zestig zeventig tachtig negentig honderd`,
	`ноль один/одна два/две три четыре пять шесть семь восемь девять десять одиннадцать двенадцать`,
}

// homonyms are number words that are also an article or a common word.
const homonyms = " ein eine einen einem einer un une una uno um uma een once due sei otto dos seize neuf null cent mil "

// languageMarks has the homonyms that are a number, even with no unit, in a text that has one of these words. Those
// tell the Spanish "dos" from the Portuguese, and the Italian "due" from the English.
var languageMarks = map[string][]string{
	"dos": {"el", "la", "los", "las", "del", "y", "su", "sus", "con"},
	"due": {"il", "gli", "della", "di", "è", "sono"},
}

// hundreds has the words for 200 to 900 in Spanish and Portuguese, which the tens follow as words of their own.
var hundreds = []string{
	"doscientos trescientos cuatrocientos quinientos seiscientos setecientos ochocientos novecientos",
	"duzentos trezentos quatrocentos quinhentos seiscentos setecentos oitocentos novecentos",
}

var numberWords = sync.OnceValue(func() lexicon[int64] {
	l := lexicon[int64]{}
	for _, language := range counting {
		names := strings.Fields(language)
		for i, name := range names {
			l.define(strings.ReplaceAll(name, "/", " "), int64(max(i, (i-18)*10)))
		}
		// Compounds that are written as one word: vierundzwanzig, vierentwintig, ventiquattro.
		for ten := 20; ten < len(names)-1; ten++ {
			for unit := 1; unit <= 9; unit++ {
				name, _, _ := strings.Cut(names[unit], "/")
				n := int64((ten-18)*10 + unit)
				l.define(name+"und"+names[ten]+" "+name+"en"+names[ten]+" "+names[ten]+name, n)
			}
		}
	}
	for i, name := range strings.Fields("uno dós trés cuatro cinco séis siete ocho nueve") {
		l["veinti"+name] = int64(21 + i)
	}
	for _, language := range hundreds {
		for i, name := range strings.Fields(language) {
			l.define(name+" "+strings.TrimSuffix(name, "os")+"as", int64(200+100*i))
		}
	}
	l["mil"] = 1000
	return l
})

var wordJoint = pattern(`^(?: (?:and|et|y|e) |[ -])`)

// readNumberWords reads "twelve", "twenty-four" and "two hundred and fifty".
func readNumberWords(text string) (numeral, bool) {
	group, size := numberWords().prefix(text)
	if size == 0 {
		return numeral{}, false
	}
	var total int64
	for range 8 {
		start := size + len(wordJoint().FindString(text[size:]))
		power, powerSize := magnitudes().prefix(text[start:])
		next, nextSize := numberWords().prefix(text[start:])
		fits := group%100 == 0 || (group%100 >= 20 && group%10 == 0 && next < 20)
		switch {
		case powerSize > 0 && power == 100 && group < 100:
			group *= power
			size = start + powerSize
		case powerSize > 0 && group < 1000:
			total += group * power
			group = 0
			size = start + powerSize
		case nextSize > 0 && fits && total+group > 0:
			group += next
			size = start + nextSize
		}
	}
	return numeral{
		size:      size,
		numbers:   []*big.Rat{big.NewRat(total+group, 1)},
		inWords:   true,
		needsUnit: strings.Contains(homonyms, " "+strings.ToLower(text[:size])+" "),
	}, true
}

// plainNumber is the reading of digits as a whole number with no unit.
func plainNumber(digits string) reading {
	trimmed := strings.TrimLeft(digits, "0")
	if trimmed == "" {
		trimmed = "0"
	}
	return reading{core: trimmed}
}
