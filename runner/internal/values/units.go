package values

import (
	"fmt"
	"math/big"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// A unit is what a number is measured in.
type unit struct {
	// dimension is shared by the units of quantities that can replace each other.
	dimension string
	// name is "" for a hundredth of any currency.
	name string
	// One of this unit is factor of base. Units with one base convert exactly.
	base   string
	factor *big.Rat
}

const (
	money       = "money"
	share       = "share"
	duration    = "duration"
	temperature = "temperature"
	frequency   = "frequency"
)

func (u unit) kind() Kind {
	switch u.dimension {
	case money:
		return Amount
	case share:
		return Percent
	}
	return Quantity
}

// readings returns what n of this unit can also be written as.
func (u unit) readings(n *big.Rat) []reading {
	inBase := new(big.Rat).Mul(n, u.factor).RatString()
	if u.base == "" {
		return []reading{{inBase, u.name}}
	}
	return []reading{{n.RatString(), u.name}, {core: inBase + " " + u.base}}
}

// unitTable has a unit's first spelling as its name.
var unitTable = []struct{ dimension, base, factor, spellings string }{
	{share, "", "1", `% percent per_cent pct prozent pour_cent por_ciento per_cento por_cento procent
		процент процента процентов パーセント`},
	{duration, "s", "1/1000", "ms millisecond milliseconds"},
	{duration, "s", "1", `s sec secs second seconds sek sekunde sekunden seconde secondes segundo segundos secondi
		seconden секунд секунды 秒 초`},
	{duration, "s", "60", `min mins minute minutes minuten minuto minutos minuti minuut minut минут минуты мин
		分 分钟 分鐘 分間 분`},
	{duration, "s", "3600", `h hr hrs hour hours std stunde stunden heure heures hora horas ora ore uur uren godzin
		godziny час часа часов 時間 小时 小時 个小时 시간`},
	{duration, "s", "86400", `day days business_day business_days working_day working_days calendar_days tag tage
		tagen werktag werktage werktagen arbeitstage arbeitstagen jour jours día días dia dias giorno giorni dag
		dagen werkdagen dni день дня дней 日 日間 天 営業日 个工作日 일`},
	{duration, "s", "604800", `week weeks wk wks woche wochen semaine semaines semana semanas settimana settimane
		weken tygodnie неделя недели недель 週間 周 주`},
	{duration, "month", "1", `month months monat monate monaten mois mes meses mês mese mesi maand maanden miesięcy
		месяц месяца месяцев ヶ月 か月 カ月 ヵ月 个月 個月 개월`},
	{duration, "month", "12", `year years yr yrs jahr jahre jahren ans année années año años ano anos anno anni jaar
		lata год года лет 年間 年 년`},
	{frequency, "", "1", "times mal fois veces volte vezes keer"},
	{"mass", "g", "1/1000000", "μg mcg ug microgram micrograms mikrogramm"},
	{"mass", "g", "1/1000", "mg milligram milligrams milligramm milligrammes miligramos мг 毫克"},
	{"mass", "g", "1", "g gram grams gramm gramme grammes gramo gramos grammi gramas г 克 グラム"},
	{"mass", "g", "1000", `kg kgs kilo kilos kilogram kilograms kilogramm kilogramme kilogrammes kilogramos
		кг 公斤 千克 キロ`},
	{"mass", "g", "1000000", "t ton tons tonne tonnes tonnen tonelada toneladas 吨"},
	{"mass", "oz", "1", "oz ounce ounces"},
	{"mass", "oz", "16", "lb lbs pound pounds"},
	{"length", "m", "1/1000", "mm millimeter millimeters millimetre millimetres мм 毫米"},
	{"length", "m", "1/100", "cm centimeter centimeters centimetre centimetres zentimeter centímetros см 厘米"},
	{"length", "m", "1", "m meter meters metre metres metern mètre mètres metro metros metri м 米 メートル"},
	{"length", "m", "1000", `km kilometer kilometers kilometre kilometres kilometern kilomètres kilómetros
		chilometri км 公里`},
	{"length", "inch", "1", "inch inches zoll"},
	{"length", "inch", "12", "ft foot feet"},
	{"length", "inch", "63360", "mi mile miles meilen millas"},
	{"area", "", "1", "m2 qm sqm square_meters square_metres quadratmeter mètres_carrés metros_cuadrados"},
	{"area", "", "1", "ft2 sqft sq_ft square_feet"},
	{"volume", "l", "1/1000", "ml milliliter milliliters millilitre millilitres mililitros мл 毫升"},
	{"volume", "l", "1/100", "cl"},
	{"volume", "l", "1", "l L liter liters litre litres litern litro litros litri л 升"},
	{"volume", "l", "1000", "m3 cubic_meters cubic_metres kubikmeter"},
	{"volume", "", "1", "gal gallon gallons"},
	{"concentration", "", "1", "mmol/l"},
	{"concentration", "", "1", "mg/dl"},
	{"speed", "", "1", "km/h kph kmh"},
	{"speed", "", "1", "mph"},
	{"data", "byte", "1", "byte bytes"},
	{"data", "byte", "1e3", "kb kilobyte kilobytes Ko"},
	{"data", "byte", "1e6", "mb megabyte megabytes Mo"},
	{"data", "byte", "1e9", "gb gigabyte gigabytes Go"},
	{"data", "byte", "1e12", "tb terabyte terabytes"},
	{"data", "byte", "1048576", "mib Mi"},
	{"data", "byte", "1073741824", "gib Gi"},
	{"data rate", "bit/s", "1e3", "kbps kbit/s"},
	{"data rate", "bit/s", "1e6", "mbps mbit/s"},
	{"data rate", "bit/s", "1e9", "gbps gbit/s"},
	{"power", "W", "1", "W watt watts"},
	{"power", "W", "1000", "kw kilowatt kilowatts"},
	{"energy", "Wh", "1000", "kwh kilowatt_hours kilowatt-hours kilowattstunden"},
	{"energy", "Wh", "1e6", "mwh"},
	{"energy", "", "1", "kcal calories kalorien"},
	{temperature, "", "1", "°C °_C celsius degrees_celsius grad_celsius degrés_celsius ° degrees grad degrés grados 度"},
	{temperature, "", "1", "°F °_F fahrenheit degrees_fahrenheit ° degrees"},
}

// currencyWords maps a sign or a code to the words for it. x/text has the signs and codes.
var currencyWords = map[string]string{
	"$":   "dollar dollars bucks dólar dólares dollari peso pesos доллар доллара долларов ドル 달러",
	"USD": "us_dollar us_dollars us-dollar 美元",
	"EUR": "euro euros eur евро 欧元 ユーロ",
	"GBP": "pound pounds pounds_sterling quid pfund livres libras sterline 英镑",
	"JPY": "yen 円 日元",
	"CNY": "yuan rmb 元 块 人民币",
	"CHF": "franc francs franken franchi fr. sfr",
	"INR": "rupee rupees rs rs. रुपये",
	"BRL": "reais",
	"RUB": "ruble rubles rouble roubles руб руб. рубль рубля рублей",
	"PLN": "zloty złoty złote złotych",
	"KRW": "원",
	"TRY": "lira TL",
	"kr":  "krona kronor krone kroner kronen",
}

const centWords = "¢ cent cents ct centime centimes céntimos centavos centesimi pence"

// currencies maps each code, sign and word to the currencies that it can stand for.
var currencies = sync.OnceValue(func() lexicon[[]unit] {
	l := lexicon[[]unit]{}
	seen := map[[2]string]bool{}
	for query := currency.Query(); query.Next(); {
		c := query.Unit()
		signs := []string{c.String(), fmt.Sprint(currency.Symbol(c)), fmt.Sprint(currency.NarrowSymbol(c))}
		for _, sign := range signs {
			isLetter := utf8.RuneCountInString(sign) == 1 && unicode.IsLetter(firstRune(sign))
			if key := [2]string{sign, c.String()}; !isLetter && !seen[key] {
				seen[key] = true
				l[sign] = append(l[sign], unit{dimension: money, name: c.String(), factor: big.NewRat(1, 1)})
			}
		}
	}
	// Usual spellings that x/text does not give.
	for sign, code := range map[string]string{"US$": "USD", "C$": "CAD", "AU$": "AUD", "S$": "SGD", "usd": "USD"} {
		l[sign] = l[code]
	}
	for sign, spellings := range currencyWords {
		l.define(spellings, l[sign])
	}
	return l
})

// leadingUnits can stand before a number.
var leadingUnits = sync.OnceValue(func() lexicon[[]unit] {
	l := lexicon[[]unit]{}
	for spelling, units := range currencies() {
		isWord := len(spelling) > 3 && spelling == strings.ToLower(spelling)
		if !isWord && !unspaced(firstRune(spelling)) {
			l[spelling] = units
		}
	}
	l["%"] = trailingUnits()["%"] // as in Turkish
	return l
})

// trailingUnits can stand after a number.
var trailingUnits = sync.OnceValue(func() lexicon[[]unit] {
	l := lexicon[[]unit]{}
	for spelling, units := range currencies() {
		l[spelling] = units[:len(units):len(units)]
	}
	l.define(centWords, []unit{{dimension: money, factor: big.NewRat(1, 100)}})
	for _, row := range unitTable {
		spellings := strings.Fields(row.spellings)
		factor, _ := new(big.Rat).SetString(row.factor)
		for _, spelling := range spellings {
			spelling = strings.ReplaceAll(spelling, "_", " ")
			l[spelling] = append(l[spelling], unit{row.dimension, spellings[0], row.base, factor})
		}
	}
	return l
})
