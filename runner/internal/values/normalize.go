package values

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// pattern compiles on first use, since most runs of Retake read no prose.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	styleSheet = pattern(`(?i)<style[^<>]*>[^<]*</style>`)
	anchorTag  = pattern(`(?i)<a\s[^<>]*?href=["']([^"'<>]*)[^<>]*>`)
	inlineTag  = pattern(`(?i)</?(?:b|i|u|em|strong|span|code)(?:\s[^<>]*)?>`)
	otherTag   = pattern(`(?i)</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>`)
	product    = pattern(`(\d)\*(\d)`)
	fraction   = pattern(`(\d*) ?([¼½¾])`)
	blanks     = pattern(`[ \t]{2,}|\t`)
	// hanNumber is a number in Chinese or Japanese numerals, and what it counts.
	hanNumber = pattern(`[0-9〇零一二两三四五六七八九十百千万萬亿億]+[年月日号時时点分円元个個天人件名回泊枚本週周]`)
)

// normalize leaves one way to write each digit, space and dash, and no markup.
func normalize(text string) string {
	if strings.Contains(text, "<") {
		text = styleSheet().ReplaceAllString(text, "")
		text = anchorTag().ReplaceAllString(text, " $1 ")
		text = inlineTag().ReplaceAllString(text, "")
		text = otherTag().ReplaceAllString(text, "\n")
	}
	text = html.UnescapeString(text)
	text = fraction().ReplaceAllStringFunc(text, decimalFraction)
	text = product().ReplaceAllString(text, "$1 × $2")
	text = strings.Map(plainRune, norm.NFKC.String(text))
	text = hanNumber().ReplaceAllStringFunc(text, arabicNumerals)
	return blanks().ReplaceAllString(text, " ")
}

func decimalFraction(text string) string {
	m := fraction().FindStringSubmatch(text)
	whole := m[1]
	if whole == "" {
		whole = " 0"
	}
	return whole + map[string]string{"¼": ".25", "½": ".5", "¾": ".75"}[m[2]]
}

func plainRune(r rune) rune {
	switch r {
	case '*', '`', '\\', '\r':
		return -1
	case '‐', '‒', '–', '−':
		return '-'
	case '’':
		return '\''
	case '٫':
		return '.'
	case '٬':
		return ','
	case '٪':
		return '%'
	}
	switch {
	case r <= unicode.MaxASCII:
		return r
	case unicode.Is(unicode.Cf, r):
		return -1
	case unicode.IsDigit(r):
		// Unicode keeps each script's digits together, from zero to nine.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}
	return r
}

var (
	hanDigits = map[rune]int{
		'〇': 0, '零': 0, '一': 1, '二': 2, '两': 2, '三': 3, '四': 4, '五': 5, '六': 6, '七': 7, '八': 8, '九': 9,
	}
	hanPowers = map[rune]int{'十': 10, '百': 100, '千': 1000, '万': 1e4, '萬': 1e4, '亿': 1e8, '億': 1e8}
)

// arabicNumerals turns a match of hanNumber, such as 3万5千円, into 35000円.
func arabicNumerals(text string) string {
	runes := []rune(text)
	numeral := runes[:len(runes)-1]
	isIdiom := text == "十分" || text == "一点" // "very" and "a little"
	// A lone power is left to the reader of numbers, since it may follow a decimal.
	onlyDigits := strings.Trim(strings.TrimRight(string(numeral), "万萬亿億"), "0123456789") == ""
	if isIdiom || onlyDigits || len(numeral) > 10 {
		return text
	}
	var total, group, digits int
	for _, r := range numeral {
		power := hanPowers[r]
		switch {
		case power >= 1e4:
			total += max(group+digits, 1) * power
			group = 0
			digits = 0
		case power > 0:
			group += max(digits, 1) * power
			digits = 0
		case isDigit(r):
			digits = digits*10 + int(r-'0')
		default:
			digits = digits*10 + hanDigits[r]
		}
	}
	return strconv.Itoa(total+group+digits) + string(runes[len(numeral):])
}
