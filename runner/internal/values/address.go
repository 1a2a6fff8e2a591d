package values

import (
	"cmp"
	"path"
	"strings"
	"sync"
)

var (
	fullLink = pattern(`^(?i:[a-z][a-z0-9+]{1,9}://|www\.)[^\s<>"'\[\]()|\p{Han}\p{Hiragana}\p{Katakana}。、]+`)
	// bareLink is also the shape of a file's name.
	bareLink = pattern(`^[a-z][a-z0-9_-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,12}(/[\w/.?=&%#~+-]*)?`)
	email    = pattern(`^(?:[\p{Latin}\d][\p{Latin}\d._%+'-]*@[\p{Latin}\d-]+(?:\.[\p{Latin}\d-]+)+` +
		`|@[A-Za-z][\w-]+)`)
	phone = pattern(`^(?:\+\d{1,3}(?: ?\(\d{1,4}\))?(?:[ ./-]?\d){6,12}` +
		`|(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}` +
		`|\(?0\d{1,4}\)?(?:[ ./-]\d{2,8}){1,4})`)
)

func readLink(text string) (Value, bool) {
	found := fullLink().FindString(text)
	isLink := found != ""
	if m := match(bareLink(), text); !isLink && m != nil {
		found = m[0]
		isLink = m[1] != ""
	}
	found = strings.TrimRight(found, ".,;:!?_")
	if found == "" {
		return Value{}, false
	}
	scheme, rest, hasScheme := strings.Cut(found, "://")
	if !hasScheme {
		rest = found
	}
	host, page, _ := strings.Cut(rest, "/")
	host = strings.TrimPrefix(strings.ToLower(host), "www.")
	v := Value{Kind: Link, Text: found, roles: []string{"name in " + path.Ext(host)}}
	if isLink {
		v.roles = append(v.roles, "link")
	}
	meaning := reading{core: host + "/" + strings.TrimSuffix(page, "/")}
	if hasScheme {
		meaning.detail = strings.TrimSuffix(strings.ToLower(scheme), "s")
	}
	v.readings = []reading{meaning}
	v.implied = []reading{{core: host + "/"}}
	return v, true
}

// readEmail also reads a handle, such as @dana.
func readEmail(text string) (Value, bool) {
	found := email().FindString(text)
	role := "e-mail"
	if strings.HasPrefix(found, "@") {
		role = "handle"
	}
	readings := []reading{{core: strings.ToLower(found)}}
	return Value{Kind: Address, Text: found, readings: readings, roles: []string{role}}, found != ""
}

func readPhone(text string) (Value, bool) {
	found := phone().FindString(text)
	digits := strings.Map(keepDigit, strings.Replace(found, "(0)", "", 1))
	if len(digits) < 9 {
		return Value{}, false
	}
	v := Value{Kind: Phone, Text: found, roles: []string{"phone"}, readings: []reading{plainNumber(digits)}}
	if found[0] == '+' || strings.HasPrefix(found, "00") || found[0] == '1' {
		// A country's code has one to three digits.
		digits = strings.TrimPrefix(digits, "00")
		for n := 1; n <= 3; n++ {
			v.readings = append(v.readings, reading{plainNumber(digits[n:]).core, "+" + digits[:n]})
		}
	}
	return v, true
}

const (
	house      = `(\d{1,5}[a-zA-Z]?)`
	properName = `\p{Lu}[\pL'-]+(?: \p{Lu}[\pL'-]+){0,2}`
	particles  = `(?:(?:de|du|des|del|della|di|da|do|la|las|los) |[dl]'){0,2}`
)

var (
	// 9 Elm Road; 350 5th Avenue
	englishStreet = pattern(`^` + house + `,? ((?:(?:\p{Lu}[\pL'-]*\.?|\d+(?:st|nd|rd|th)) ){1,3}?)` +
		`(?i:(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|sq))\b`)
	// 12 rue de la Paix
	frenchStreet = pattern(`^` + house + `,? (?i:(rue|avenue|av|boulevard|bd|place|chemin|quai|allée))\.? ` +
		particles + `(` + properName + `)`)
	// Calle Mayor 5
	southernStreet = pattern(`^((?i:calle|avenida|plaza|paseo|rua|piazza|viale|corso)|Via) ` +
		particles + `(` + properName + `),? ` + house)
	// Hauptstraße 5; Berliner Str. 12
	germanStreet = pattern(`^(\p{Lu}[\pL-]+?)(?:er )?-?` +
		`(?i:(straße|strasse|str|weg|platz|gasse|allee|straat|laan))\.? ` + house)

	streetTypes = sync.OnceValue(func() lexicon[string] {
		l := lexicon[string]{}
		for _, names := range []string{
			"street st", "road rd", "avenue ave av", "lane ln", "drive dr", "boulevard blvd bd", "court ct",
			"square sq", "straße strasse str",
		} {
			l.define(names, firstWord(names))
		}
		return l
	})
)

// readStreet reads a street with its house number. A town or a postcode is not part of it.
func readStreet(text string) (Value, bool) {
	if m := match(englishStreet(), text); m != nil {
		return street(m[0], m[1], m[2], m[3]), true
	}
	if m := match(frenchStreet(), text); m != nil {
		return street(m[0], m[1], m[3], m[2]), true
	}
	if m := match(southernStreet(), text); m != nil {
		return street(m[0], m[3], m[2], m[1]), true
	}
	if m := match(germanStreet(), text); m != nil {
		return street(m[0], m[3], m[1], m[2]), true
	}
	return Value{}, false
}

func street(text, number, name, sort string) Value {
	sort = strings.ToLower(sort)
	core := strings.ToLower(number + " " + strings.Trim(name, " -"))
	return Value{
		Kind:     Address,
		Text:     text,
		readings: []reading{{core, cmp.Or(streetTypes()[sort], sort)}},
		implied:  []reading{{number, "house"}},
		roles:    []string{"street"},
	}
}
