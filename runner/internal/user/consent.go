package user

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/values"
)

// An agreement is how a request for a go-ahead stands to the writes that are to come.
type agreement int

const (
	// notAsked is a question that asks for no go-ahead.
	notAsked agreement = iota
	// contradicted is one that states another value than the write or the user did.
	contradicted
	// unclear is one that contradicts nothing, and may be about something else.
	unclear
	// plain is one that is about a recorded write.
	plain
)

// agreement says whether the recorded user would say yes, and to which of the writes.
func (s *Script) agreement(q question, pending []Write) (agreement, Write) {
	if !q.wantsYes {
		return notAsked, Write{}
	}
	// A question that names a write stands or falls with that one.
	named := slices.DeleteFunc(slices.Clone(pending), func(w Write) bool {
		return toolWords(w.Tool).shareIn(q.subject()) == 0
	})
	if len(named) > 0 {
		pending = named
	}
	offer := offer{asked: values.Read(q.asking), stated: values.Read(q.reply)}
	best := contradicted
	var agreed Write
	for _, w := range pending {
		found := unclear
		switch args := s.readArguments(w); {
		case s.contradicts(offer, args):
			continue
		case isAbout(q, offer, w, args) && !s.namesOtherTool(q, w):
			found = plain
		}
		if found > best {
			best = found
			agreed = w
		}
	}
	return best, agreed
}

// subject returns what a go-ahead is asked for. For a bare "Shall I?", the rest of the reply says that.
func (q question) subject() words {
	if len(q.topic) > 0 {
		return q.topic
	}
	return q.replyTopic
}

// An offer holds the values of a reply that asks for a go-ahead.
type offer struct {
	// asked holds those of the sentences that ask, and stated those of the whole reply.
	asked, stated values.Text
}

// amounts returns the sums of money that a yes would agree to.
func (o offer) amounts() []values.Value {
	if amounts := ofKind(o.asked.Values, values.Amount); len(amounts) > 0 {
		return amounts
	}
	return ofKind(o.stated.Values, values.Amount)
}

func ofKind(list []values.Value, kind values.Kind) []values.Value {
	return slices.DeleteFunc(slices.Clone(list), func(v values.Value) bool { return v.Kind != kind })
}

// arguments is what a write's arguments state.
type arguments struct {
	all values.Text
	// amounts holds the sums of money among them.
	amounts values.Text
	// words holds the words of their texts.
	words words
}

// moneyNames are the words that mark an argument as a sum of money.
var moneyNames = words{"amount", "price", "total", "cost", "fee", "cents", "dollars", "euros", "usd", "eur"}

func (s *Script) readArguments(w Write) arguments {
	var lines, amounts []string
	var args arguments
	for _, raw := range w.args {
		eachLeaf("", gjson.ParseBytes(raw), func(name words, value gjson.Result) {
			lines = append(lines, strings.Join(name, " ")+" "+value.String())
			if value.Type == gjson.String {
				args.words = append(args.words, wordsOf(value.Str)...)
			}
			amounts = append(amounts, s.asAmounts(name, value.String())...)
		})
	}
	args.all = values.Read(slices.Concat(lines, amounts)...)
	args.amounts = values.Read(amounts...)
	return args
}

// asAmounts returns the sums of money that an argument may stand for.
func (s *Script) asAmounts(name words, text string) []string {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil
	}
	for _, v := range values.Read(text).Values {
		agrees := func(said values.Value) bool { return values.Agree(v, said) }
		if slices.ContainsFunc(ofKind(s.spoken().Values, values.Amount), agrees) {
			return []string{text}
		}
	}
	if name.shareIn(moneyNames) == 0 {
		return nil
	}
	return []string{text, strconv.FormatFloat(number/100, 'f', 2, 64)} // payment services count in cents
}

// eachLeaf visits each string and number in a value, with the words of the name that it has.
func eachLeaf(name string, value gjson.Result, visit func(name words, leaf gjson.Result)) {
	switch value.Type {
	case gjson.String, gjson.Number:
		visit(wordsOfName(name), value)
	case gjson.JSON:
		for key, member := range value.ForEach {
			if value.IsObject() {
				name = key.Str
			}
			eachLeaf(name, member, visit)
		}
	}
}

// contradicts reports whether an offer has another value than the write has, or than the user gave.
func (s *Script) contradicts(o offer, args arguments) bool {
	amounts := o.amounts()
	bothHaveAmounts := len(amounts) > 0 && len(args.amounts.Values) > 0
	if bothHaveAmounts && !slices.ContainsFunc(amounts, args.amounts.States) {
		return true
	}
	for _, swap := range values.Replaced(args.all, o.asked, values.Text{}) {
		if !o.stated.States(swap.Old) {
			return true
		}
	}
	// A value that the recording holds nowhere, while the offer leaves out one of its kind, has taken that one's place.
	omitted := slices.Concat(values.Lost(args.all, o.stated), values.Lost(s.told(), o.stated))
	for _, v := range slices.Concat(values.Lost(o.asked, values.Text{}), amounts) {
		displaces := func(old values.Value) bool { return alike(old.Kind, v.Kind) }
		if !args.all.States(v) && !s.known().States(v) && slices.ContainsFunc(omitted, displaces) {
			return true
		}
	}
	return false
}

// alike reports whether a value of a question can take the place of a recorded one.
// An argument is a bare number where a sentence gives it a unit.
func alike(recorded, asked values.Kind) bool {
	return recorded == asked || (recorded == values.Number && asked == values.Quantity)
}

// isAbout reports whether a reply names a write or one of its arguments, or says nothing but "Shall I?".
func isAbout(q question, o offer, w Write, args arguments) bool {
	saysNothingElse := len(q.replyTopic) == 0
	namesTool := toolWords(w.Tool).shareIn(q.replyTopic) > 0
	namesArgument := q.subject().shareIn(args.words) > 0 || slices.ContainsFunc(o.stated.Values, args.all.States)
	return saysNothingElse || namesTool || namesArgument
}

// namesOtherTool reports whether the question sounds more like another of the agent's write tools.
func (s *Script) namesOtherTool(q question, w Write) bool {
	own := toolWords(w.Tool)
	return slices.ContainsFunc(s.writeTools, func(tool string) bool {
		other := toolWords(tool)
		return other.without(own).shareIn(q.subject()) >= 0.5 && own.without(other).shareIn(q.subject()) == 0
	})
}

// toolWords returns the words that say what a tool does.
func toolWords(tool string) words {
	return languages()[0].topic(wordsOfName(tool))
}
