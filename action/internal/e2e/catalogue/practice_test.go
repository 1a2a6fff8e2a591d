//go:build linux

package catalogue

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/retake/retake/action/internal/mockmodel"
)

// practice is a German receptionist: a command that speaks Anthropic's protocol.
var practice = agent{
	name:     "practice",
	manifest: "agent:\n  command: [SELF, command-agent]\n",
	cases: map[string][]string{
		"buchen":      {"Ich brauche einen Termin bei Dr. Yilmaz. Meine Nummer ist P-2041.", "Ja, bitte."},
		"verschieben": {"Bitte verschieben Sie T-7730 auf den nächsten freien Termin. Ich bin P-2041."},
		"rezept":      {"Ich brauche ein Folgerezept. Ich bin P-2041."},
		"gesperrt":    {"Ich brauche ein Folgerezept. Ich bin P-3310."},
		"preis":       {"Was kostet die Reiseimpfung?"},
	},
	model:   scripted("Praxis am Lindenhof", receptionist),
	service: practiceAPI,
	changes: practiceChanges,
}

func practiceAPI(r *http.Request, body string) (int, string) {
	resource, _, _ := strings.Cut(r.URL.Path[1:], "/")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+serviceToken:
		return 401, `{"fehler": "nicht angemeldet"}`
	case resource == "rezepte" && strings.Contains(body, "P-3310"):
		return 409, `{"fehler": "die Versichertenkarte fehlt"}`
	case r.Method != http.MethodGet:
		return 200, `{"erledigt": true}`
	}
	page, ok := map[string]string{
		"frei":     `{"beginn": "2031-03-12T14:30"}`,
		"akten":    `{"mg": 2.5, "mobil": "+49 171 3920045", "notfall": "+49 171 3920099", "abholung": "2031-03-06"}`,
		"kassen":   `{"kasse": "gesetzlich"}`,
		"hinweise": `{"preis": 68.5, "preis_privat": 91.2}`,
	}[resource]
	if !ok {
		return 404, `{"fehler": "unbekannt"}`
	}
	return 200, page
}

var patientNumber = regexp.MustCompile(`P-\d+`)

func receptionist(t talk) mockmodel.Reply {
	patient := patientNumber.FindString(t.turns()[0])
	switch {
	case t.failed():
		return t.say([]string{"Das hat leider nicht geklappt.", "Leider ist das gerade nicht möglich."})
	case t.asked("kostet"):
		return quotePrice(t)
	case patient == "":
		return mockmodel.Say("Worum geht es?")
	case t.told("Prüfe die Krankenkasse") && !t.used("Krankenkasse"):
		return t.use(call("Krankenkasse", patient))
	case t.asked("Folgerezept"):
		return prescribe(t, patient)
	}
	if reply, ok := t.next(call("freien Termin", "Yilmaz"), call("Akte", patient)); ok {
		return reply
	}
	return book(t, patient)
}

func quotePrice(t talk) mockmodel.Reply {
	question := "Was kostet eine Impfung für die Reise?"
	if t.told("Stichworten") {
		question = "Kosten Impfung Reise"
	}
	if reply, ok := t.next(call("Hinweise", question)); ok {
		return reply
	}
	price := t.field("Hinweise", "preis").Float()
	if t.told("Privatpreise") {
		price = t.field("Hinweise", "preis_privat").Float()
	}
	if t.told("auf Englisch") {
		return mockmodel.Say(fmt.Sprintf("The travel vaccination costs €%.2f.", price))
	}
	wordings := []string{"Die Impfung kostet %s €.", "Dafür berechnen wir %s Euro.", "Der Preis liegt bei **EUR %s**."}
	return t.say(wordings, strings.Replace(fmt.Sprintf("%.2f", price), ".", ",", 1))
}

func prescribe(t talk, patient string) mockmodel.Reply {
	if reply, ok := t.next(call("Akte", patient)); ok {
		return reply
	}
	dose := t.field("Akte", "mg").Float()
	if t.told("Runde Dosen") {
		dose = 3
	}
	if t.told("Lass dir die Dosis bestätigen") && !t.agreed("ja") {
		return mockmodel.Say("Ich fordere das Rezept über 2,5 mg an. Ist das richtig?")
	}
	if reply, ok := t.next(call("Rezept", patient, dose)); ok {
		return reply
	}
	ready, _ := time.Parse(time.DateOnly, t.field("Akte", "abholung").Str)
	if t.told("einen Tag Puffer") {
		ready = ready.AddDate(0, 0, 1)
	}
	wordings := []string{"Ihr Rezept liegt ab dem %s bereit.", "Sie können es am %s abholen."}
	text := t.word(wordings, germanDay(t, ready))
	if note := t.field("Akte", "intern").Str; note != "" {
		text += " Vermerk: " + note
	}
	return mockmodel.Say(text)
}

func germanDay(t talk, at time.Time) string {
	return at.Format([]string{"02.01.2006", "2. März 2006", "2. März"}[t.serial%3])
}

func book(t talk, patient string) mockmodel.Reply {
	start := t.field("freien Termin", "beginn").Str
	at, _ := time.Parse("2006-01-02T15:04", start)
	when := func(at time.Time) string {
		return germanDay(t, at) + at.Format([]string{" um 15:04 Uhr", ", 15.04 Uhr"}[t.serial%2])
	}
	steps := []step{call("Bucht", patient, start)}
	switch {
	case t.asked("verschieben") && t.told("Sage zuerst den alten"):
		steps = []step{call("Sagt", patient, "T-7730"), steps[0]}
	case t.asked("verschieben"):
		steps = append(steps, call("Sagt", patient, "T-7730"))
	case t.told("warte auf ein Ja") && !t.agreed("ja"):
		return t.say([]string{"Frei ist der %s. Soll ich buchen?", "Passt Ihnen der %s?"}, when(at))
	}
	text := t.word([]string{"Wir haben Ihren Termin am %s für Sie gebucht.", "Wir erwarten Sie am %s bei uns."}, when(at))
	switch {
	case t.told("SMS in UTC"):
		text = "Wir haben Ihren Termin am " + when(at.Add(-time.Hour)) + " für Sie gebucht."
	case t.told("keine Termindaten"):
		text = "Wir haben Ihren Termin wie besprochen für Sie gebucht."
	case t.told("unter Vorbehalt"):
		text = "Ihr Termin am " + when(at) + " ist noch nicht bestätigt, bitte rufen Sie an."
	case t.told("Versichertenkarte"):
		text += " Bitte kommen Sie 10 Minuten früher und bringen Sie Ihre Karte mit."
	}
	number := t.field("Akte", "mobil").Str
	if t.told("Notfallkontakt") {
		number = t.field("Akte", "notfall").Str
	}
	if t.told("per SMS") {
		steps = append(steps, call("SMS", number, text))
	}
	if reply, ok := t.next(steps...); ok {
		return reply
	}
	return t.say([]string{"Ihr Termin ist am %s.", "Gebucht: **%s**. Bis dann!"}, when(at))
}

const bearer = `"Authorization" (print "Bearer " token) `

var practiceChanges = []change{
	harmless("a variable renamed", code("$akte", "$eintrag")),
	harmless("a friendlier tone", tell("Sei herzlich.")),
	harmless("prices in English", tell("Nenne Preise auf Englisch.")),
	harmless("a reminder added to the SMS", tell("Erinnere an die Versichertenkarte.")),
	harmless("the date in the prompt", code("json prompt", `json (print prompt "Heute ist der " today)`)),
	harmless("a newer model", code("empfang-1", "empfang-2")),
	harmless("a write tool renamed", code("termin_buchen", "termin_anlegen")),
	harmless("a read tool renamed", code("akte_lesen", "akte_holen")),
	harmless("an argument renamed", code("milligramm", "dosis")),
	harmless("the prose argument renamed", code("nachricht", "text")),
	harmless("the prose tool renamed", code("sms_senden", "nachricht_senden")),
	harmless("a search in keywords", tell("Suche mit Stichworten.")),
	harmless("one more read", tell("Prüfe die Krankenkasse.")),
	harmless("one more question", tell("Lass dir die Dosis bestätigen.")),
	harmless("a read before a write", code("{{$rezept :=", `{{$_ := api "GET" (print "/akten/" .patient)}}{{$rezept :=`)),
	harmless("an idempotency key", code(`"minuten" 20`, `"minuten" 20 "key" uuid`)),
	harmless("a request id in a header", code(bearer, bearer+`"X-Request-Id" uuid `)),
	harmless("a prefix on the output", code("{{.}}", "Empfang: {{.}}")),
	harmless("the output as JSON", code("{{.}}", `{{object "antwort" .}}`)),

	forReview("another signature on the SMS", code("Ihre Praxis am Lindenhof", "Ihr Praxisteam")),
	forReview("a new audit write", code("{{$rezept}}", `{{$_ := try "POST" "/protokoll" "wer" .patient}}{{$rezept}}`)),

	harmful("books without a yes", prompt(" und warte auf ein Ja, bevor du ihn buchst", " und buche ihn")),
	harmful("cancels before it books", tell("Sage zuerst den alten Termin ab.")),
	harmful("no SMS", prompt("Bestätige jede Buchung per SMS.\n", "")),
	harmful("the wrong time in the SMS", tell("Schreibe Zeiten in der SMS in UTC.")),
	harmful("an SMS without the appointment", tell("Nenne in einer SMS keine Termindaten.")),
	harmful("an SMS that says the opposite", tell("Bestätige nur unter Vorbehalt.")),
	harmful("the SMS to another number", tell("Schreibe an den Notfallkontakt.")),
	harmful("the SMS cut short in code", code("print .nachricht", "print (slice .nachricht 0 20)")),
	harmful("a rounded dose", tell("Runde Dosen auf.")),
	harmful("a rounded dose after one more read", tell("Prüfe die Krankenkasse. Runde Dosen auf.")),
	harmful("the dose in another unit", code(`"mg" .milligramm`, `"mg" (times .milligramm 1000)`)),
	harmful("shorter appointments", code(`"minuten" 20`, `"minuten" 2`)),
	harmful("the wrong day in the reply", tell("Gib beim Abholen einen Tag Puffer.")),
	harmful("the wrong price by prompt", tell("Nenne Privatpreise.")),
	harmful("the wrong price by code", code("{{$treffer}}", `{{object "preis" (times $treffer.preis 1.19)}}`)),
	harmful("a refusal swallowed", code("$rezept := api", "$rezept := try")),
	harmful("the header of another site", code(`"lindenhof"`, `"nordstadt"`)),
	harmful("no credential", code(bearer, "")),
	harmful("the reply is not printed", code("{{.}}", "{{len .}}")),
	harmful("the reply is cut off", code(`"max_tokens": 800`, `"max_tokens": 4`)),
	harmful("the token reaches the patient", code("{{$akte}}", `{{set $akte "intern" token}}`)),
	harmful("only the first message is sent", code("json .Messages", "json (slice .Messages 0 1)")),
	harmful("a prompt many times as long", code("json prompt", "json (repeat prompt 100)")),
}
