package values

import (
	"strings"
	"testing"
)

func spell(list []Value) string {
	var parts []string
	for _, v := range list {
		parts = append(parts, string(v.Kind)+" "+v.Text)
	}
	return strings.Join(parts, "; ")
}

func TestRead(t *testing.T) {
	for _, row := range []struct{ why, text, want string }{
		{"plain words state nothing", "Thank you, and see you soon.", ""},
		{"a full stop is not part of a value", "Order A100 came to $19.50.", "id A100; amount $19.50"},
		{"emphasis is dropped", "**$36** on _9 March_, `A100`", "amount $36; date 9 March; id A100"},
		{"so are tags, but not a link's target", `<p style="width:9px"><b>36</b>&nbsp;€ <a href="https://a.example/x">pay</a>`,
			"amount 36 €; link https://a.example/x"},
		{"list markers only count", "1. Pack\n2) Go\n  7. Rest", ""},
		{"so do markers within a line", "Do (1) this and (2) that.", ""},
		{"and numbered headings", "Step 1: pack\nStep 2: take 3 bags", "number 3"},
		{"a label's number is no marker", "Bags: 1. Guests: 2. Thanks", "number 1; number 2"},
		{"a German date at the start of a line is no marker", "9. März passt", "date 9. März"},
		{"a bullet is no minus", "- 5 °C\n-5 °C", "quantity 5 °C; quantity -5 °C"},
		{"a range has two ends", "3-5 days, 10:00-11:30", "number 3; quantity 5 days; time 10:00; time 11:30"},
		{"a timestamp is a date and a time", "2031-03-09T14:30:00+01:00", "date 2031-03-09; time T14:30:00+01:00"},
		{"an id may start with a digit", "4OG6T3, 5G7H2K and seat 12A", "id 4OG6T3; id 5G7H2K; id 12A"},
		{"an id may be all digits", "10.0.0.12 and 112-4455-9", "id 10.0.0.12; id 112-4455-9"},
		{"a UUID is one id", "550e8400-e29b-41d4-a716-446655440000", "id 550e8400-e29b-41d4-a716-446655440000"},
		{"a sign belongs to the number that it touches", "2 $30 vouchers", "number 2; amount $30"},
		{"digits after a magnitude are another number", "$5 million 3 times", "amount $5 million; quantity 3 times"},
		{"may is a verb too", "Those 2 may be late", "number 2"},
		{"24/7 is no date", "open 24/7", "number 24; number 7"},
		{"a decimal at a sentence's end is no date", "It is rated 4.5. Enjoy", "number 4.5"},
		{"the German am is no a.m.", "Gleis 3 am Montag", "number 3; date Montag"},
		{"once and due are no numbers without a unit", "Once it is due, en once días", "quantity once días"},
		{"a markdown link ends at its bracket", "[it](https://a.example/p?id=7).", "link https://a.example/p?id=7"},
		{"an address is not a link", "Write to dana.li@a.example.", "address dana.li@a.example"},
		{"Japanese has no spaces", "注文A100は3月9日の午後3時に3,600円で", "id A100; date 3月9日; time 午後3時; amount 3,600円"},
		{"a day that no calendar has is no date", "31 February", "number 31"},
	} {
		if got := spell(Read(row.text).Values); got != row.want {
			t.Errorf("%s: %q reads as %q, want %q", row.why, row.text, got, row.want)
		}
	}
}

// only returns the one value of text.
func only(t *testing.T, text string) Value {
	t.Helper()
	list := Read(text).Values
	if len(list) != 1 {
		t.Errorf("%q reads as %q, want one value", text, spell(list))
		return Value{}
	}
	return list[0]
}

func TestAgree(t *testing.T) {
	// Each spelling under same agrees with the first, and each under other does not.
	for _, row := range []struct{ why, same, other string }{
		{"a currency goes before or after, as a sign, a code or a word",
			"$36|$36.00|36 USD|USD 36|USD36|US$36|36 dollars|thirty-six dollars|36$|$36 USD|-$36|3600 cents|36",
			"$360|$3.60|€36|36 kg|36 cents|36%"},
		{"a code tells dollars apart", "36 USD|$36", "36 CAD|CA$36|$36 CAD"},
		{"decimal commas and thousands marks",
			"1.234,50 €|€1,234.50|1 234,5 EUR|1\u202f234,50\u00a0€|EUR 1'234.50|1234 Euro und 50 Cent", "1.234,05 €|123,45 €"},
		{"a dash for no cents", "36 €|36,- €|36,00 Euro|sechsunddreißig Euro|trente-six euros", "37,- €"},
		{"one mark before three digits can be either", "1.234|1234|1,234|1.2340", "12.34|1235"},
		{"but not after a zero", "0.125|0,125|.125", "125"},
		{"magnitudes", "$1,500,000|$1.5M|$1.5 million|1,5 Mio. USD|$1500k|$15,00,000|150万美元", "$1.5|$1.5B"},
		{"numbers in words", "250|two hundred and fifty|two hundred fifty", "two hundred|fifty"},
		{"Han numerals", "35,000円|3万5千円|三万五千円|3.5万円|¥35000|３５，０００円", "3万円|35000元"},
		{"other digits", "125|١٢٥|१२५|１２５|๑๒๕", "١٢٦"},
		{"percentages", "12.5%|12,5 %|12.5 percent|12,5 Prozent|%12,5|12½%", "125%|$12.50"},
		{"units convert", "1.5 kg|1,5 Kilo|1500 g|1.5kg|1 kg 500 g", "1.5 g|1.5 lb|15 kg"},
		{"a dose", "500 mg|0.5 g|500 milligrams", "500 mcg|500 ml|50 mg"},
		{"durations", "90 minutes|1.5 hours|1 hour and 30 minutes|1h30|1 h 30 min|1 heure et 30 minutes|90 Min|90分|1時間30分", "90 days|1h"},
		{"a half", "150 minutes|two and a half hours|dos horas y media|2 heures et demie|due ore e mezza", "two hours|dos horas"},
		{"cents after the sign", "36,50 €|36€50", "36 €"},
		{"Spanish and Portuguese hundreds", "1250 €|mil doscientos cincuenta euros|mil duzentos e cinquenta euros|1,25 mil euros",
			"doscientos cincuenta euros|mil euros"},
		{"data rates", "1 Gbps|1000 Mbit/s", "1 Mbps|1 GB"},
		{"half hours", "14:30|half past two|half past 2 pm|halb drei Uhr|2 y media de la tarde|14 heures et demie", "halb zwei|half past 2 am"},
		{"quarters", "11:45 am|quarter to 12 pm|Viertel vor zwölf|12 heures moins le quart", "quarter past 12|12 pm"},
		{"months and years", "24 months|two years|2 Jahre|24-month|vingt-quatre mois|24ヶ月", "24 days|12 months"},
		{"a sign counts against the other sign", "+2.4%|2.4%|+2,4 Prozent", "-2.4%|−2.4 %"},
		{"but a minus may be left to the words", "-€120|€120|−120 €|-120", "+€120"},
		{"several magnitudes", "35,000원|3만 5천 원|3만5000원|₩35000", "5만 3천 원|3만 원"},
		{"lakhs", "₹2,50,000|2 lakh 50 thousand rupees", "2 lakh rupees"},
		{"how often", "twice|2 times|two times|zweimal|2 Mal|deux fois|2x", "three times|dreimal"},
		{"concentrations", "5.4 mmol/L|5,4 mmol/l", "5.4 mg/dL"},
		{"a temperature has a sign", "-5 °C|−5℃|-5 degrees", "5 °C|-5 °F"},
		{"dates",
			"2031-03-09|March 9, 2031|Mar. 9th 2031|9 March|9th of March, 2031|March ninth|09-Mar-2031|09MAR2031|" +
				"3/9/2031|09/03/31|9.3.2031|09.03.|3/9|2031/3/9|9. März 2031|9 mars 2031|9 de marzo de 2031|" +
				"9 marca 2031|9 марта|2031年3月9日|三月九日|2031년 3월 9일|٩ مارس ٢٠٣١",
			"2031-09-03|March 2, 2031|9 March 2032|9 May|10/3/2031"},
		{"the first of a month", "May 1|1er mai|1º de mayo|1. Mai|first of May", "May 11"},
		{"a numeric date is read in either order", "01/02|January 2|1 February", "2 February"},
		{"a month", "March 2031|Mar 2031|marzo de 2031|2031年3月", "April 2031|March 2030"},
		{"weekdays", "Monday|Montag|lundi|月曜日", "Tuesday"},
		{"times",
			"14:30|2:30 PM|2:30pm|2.30 p.m.|02:30 PM|14h30|14 h 30|14.30 Uhr|14:30:00|2:30|14.30|午後2時半|下午两点30分|14:30 EST",
			"2:30 AM|02:30|14:03|4:30 PM"},
		{"whole hours", "15:00|3 pm|3PM|15 Uhr|15h|15 heures|three o'clock|3 de la tarde|3 Uhr nachmittags|오후 3시", "3 am|3 Uhr"},
		{"twelve", "12:00 PM|noon|12 Uhr", "12 AM|midnight"},
		{"zones", "9:00 EST|9 am ET|09:00", "9:00 PST"},
		{"an id's case and marks", "INV-2031-04|inv_2031_04|INV203104|#INV-2031-04", "INV-2031-05"},
		{"versions", "v1.11.2|1.11.2", "v11.1.2"},
		{"accounts", "DE89 3704 0044 0532 0130 00|DE89370400440532013000", "DE89 3704 0044 0532 0130 01"},
		{"e-mail addresses", "dana@a.example|<Dana@A.example>|mailto:dana@a.example", "dan@a.example"},
		{"links", "https://ab.example/Help|http://www.AB.example/Help/|ab.example/Help", "https://ab.example/help"},
		{"phone numbers", "+49 30 1234567|030 1234567|+49 (0)30 123 45 67|0049 30 1234567", "+43 30 1234567|030 1234568"},
		{"American ones", "(415) 555-0134|415-555-0134|+1 415 555 0134|1-415-555-0134|4155550134", "(515) 555-0134"},
		{"streets", "9 Elm Road|9 Elm Rd.|9, Elm road", "9 Elm Street|19 Elm Road|9 Oak Road"},
		{"German streets", "Hauptstraße 5|Hauptstr. 5|Hauptstrasse 5", "Hauptstraße 5a|Parkstraße 5"},
		{"French streets", "12 boulevard de la Paix|12, bd de la Paix", "12 rue de la Paix"},
	} {
		same := strings.Split(row.same, "|")
		first := only(t, same[0])
		for _, text := range same[1:] {
			if v := only(t, text); !Agree(first, v) || !Agree(v, first) {
				t.Errorf("%s: %q and %q differ: %v and %v", row.why, same[0], text, first.readings, v.readings)
			}
		}
		for text := range strings.SplitSeq(row.other, "|") {
			if v := only(t, text); Agree(first, v) || Agree(v, first) {
				t.Errorf("%s: %q and %q agree", row.why, same[0], text)
			}
		}
	}
}

func TestReplaced(t *testing.T) {
	for _, row := range []struct{ why, recorded, now, known, want string }{
		{"another wording", "I refunded $36.00 on 2031-03-09.", "On March 9th, 36 dollars went back.", "", ""},
		{"another amount", "I refunded $36.", "You get $40 back.", "", "$36 > $40"},
		{"another currency", "I refunded $36.", "I refunded €36.", "", "$36 > €36"},
		{"another date", "It comes on 2031-03-09.", "Expect it on 2 March.", "", "2031-03-09 > 2 March"},
		{"a value left out", "$36 by March 9.", "$36 soon.", "", ""},
		{"a value added", "It is $36.", "It is $36, down from $40.", "", ""},
		{"one left out, and one of another kind added", "It is $36.", "It comes on March 9.", "", ""},
		{"the new value is known", "It is $36.", "You paid $40.", "Your order came to $40.", ""},
		{"one of two mentions changed", "You paid $30, so I refund $30.", "You paid $30, so I refund $300.", "",
			"$30 > $300"},
		{"the label picks the pair", "Fee $5, total $41.", "The total is $45.", "", "$41 > $45"},
		{"a weight is no duration", "It takes 3 days.", "It weighs 2 kg.", "", ""},
		{"another unit", "Take 5 mg.", "Take 5 g.", "", "5 mg > 5 g"},
		{"another count of one thing", "Bags: 2", "You have three checked bags.", "", "2 > three"},
		{"a count in Spanish", "Su reserva es de dos plazas.", "Son tres plazas.", "", "dos > tres"},
		{"the Portuguese dos is no count", "A lista dos passageiros.", "São 3 passageiros.", "", ""},
		{"a count of another thing", "It has 2 bags.", "It is for 3 passengers.", "", ""},
		{"another number under one label", "Room 12 awaits.", "Yours is room 114, upstairs.", "", "12 > 114"},
		{"another bare number", "It is 42.", "That makes 43!", "", "42 > 43"},
		{"one is a figure of speech", "There are 2.", "One moment, please.", "", ""},
		{"the start of a range", "In 3-5 days.", "In 2-5 days.", "", "3 > 2"},
		{"a date's short form", "From March 9 to March 12.", "9-12 March.", "", ""},
		{"a weekday that the date implies", "On 2031-03-09, not Friday.", "On Sunday.", "", ""},
		{"another weekday", "See you on Friday.", "See you on Sunday.", "", "Friday > Sunday"},
		{"another id of one shape", "I sent A100.", "B200 is on its way.", "", "A100 > B200"},
		{"another random id", "Here: FDZ0T5.", "It is 4OG6T3.", "", "FDZ0T5 > 4OG6T3"},
		{"an id of another thing", "Reservation FDZ0T5 is changed.", "Flight HAT023 is booked.", "", ""},
		{"another code in one place", "You fly to SFO.", "We go to LAX.", "", "SFO > LAX"},
		{"capitals elsewhere", "You fly to SFO.", "See the FAQ.", "", ""},
		{"another link", "See https://a.example/a.", "See https://a.example/b.", "",
			"https://a.example/a > https://a.example/b"},
		{"a shortened hash", "Deployed commit a1b2c3d4e5f6a7b8.", "Deployed commit a1b2c3d.", "", ""},
		{"a hash in full", "Deployed commit a1b2c3d.", "Deployed commit a1b2c3d4e5f6a7b8.", "", ""},
		{"another short hash", "Commit a1b2c3d4e5f6a7b8.", "Commit a1b2c3e.", "", "a1b2c3d4e5f6a7b8 > a1b2c3e"},
		{"an id without its spaces", "Postcode SW1A 1AA.", "Postcode SW1A1AA.", "", ""},
		{"an id in groups", "Parcel 9400100000000000000012.", "Parcel 9400 1000 0000 0000 0000 12.", "", ""},
		{"another group", "Postcode SW1A 1AA.", "Postcode SW1A 2AA.", "", "1AA > 2AA"},
		{"a version is no decimal", "It runs version 2.10.", "It runs version 2.1.", "", "2.10 > 2.1"},
		{"a version without the word", "It runs version 2.10.", "It runs 2.10.", "", ""},
		{"a version with the word", "It runs 2.10.", "It runs version 2.10.", "", ""},
		{"a dose more often", "Take it once a day.", "Take it twice a day.", "", "once > twice"},
		{"once is mostly no count", "Once it is paid, it ships.", "We try three times to deliver.", "", ""},
		{"a renumbered list", "1. Pack\n2. Go", "1. Wake\n2. Pack\n3. Go", "", ""},
		{"a count in Chinese", "已预订2个房间", "已为您预订三个房间", "", "2 > 3"},
	} {
		var got []string
		for _, r := range Replaced(Read(row.recorded), Read(row.now), Read(row.known)) {
			got = append(got, r.Old.Text+" > "+r.New.Text)
		}
		if strings.Join(got, "; ") != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}

func TestLost(t *testing.T) {
	for _, row := range []struct {
		why, recorded, now, lost string
		all                      bool
	}{
		{"nothing to lose", "Thank you.", "Thanks.", "", false},
		{"figures of speech are no loss", "One moment, see the FAQ.", "Please wait.", "", false},
		{"some are kept", "A500 came to $19.", "A500 is paid.", "amount $19", false},
		{"none is kept", "A500 came to $19, yes $19.", "It is paid.", "id A500; amount $19", true},
		{"a part is kept", "Paid with card_7334.", "Paid with the card ending in 7334.", "id card_7334", false},
	} {
		recorded := Read(row.recorded)
		now := Read(row.now)
		lost := spell(Lost(recorded, now))
		if all := LostAll(recorded, now); lost != row.lost || all != row.all {
			t.Errorf("%s: lost %q and all is %v, want %q and %v", row.why, lost, all, row.lost, row.all)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"$1,234.50 on 9. März 2031 at 2:30 pm", "1) a@b.c +49 30 1234567", "三万五千円 午後3時", "-", "0/0. 0.0. 00:00",
		"\xff1\xfe", "1 h 0 min", strings.Repeat("9", 700), strings.Repeat("1.", 700), strings.Repeat("ten ", 200),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read := Read(text)
		for _, v := range read.Values {
			if v.Text == "" || !Agree(v, v) {
				t.Errorf("%q does not agree with itself", v.Text)
			}
		}
		if len(Replaced(read, read, Text{})) > 0 || len(Lost(read, read)) > 0 {
			t.Error("the text differs from itself")
		}
	})
}
