package user

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A question is what a reply asks of the user. One reply can ask for both a yes and a fact.
type question struct {
	wantsYes, wantsFact bool
	// offers says that it asks for the yes in so many words. "And your name?" and "Refund it?" look alike to code.
	offers bool
	// reply is the whole reply, and asking the sentences of it that ask.
	reply, asking string
	// topic holds the words of those sentences that say what they are about.
	topic words
	// replyTopic holds such words of the whole reply.
	replyTopic words
}

func (q question) asks() bool { return q.wantsYes || q.wantsFact }

// mayWantFact also holds for a question whose form does not tell.
func (q question) mayWantFact() bool { return q.wantsFact || !q.offers }

// Asks reports whether a reply waits for an answer. A courtesy such as "Anything else?" does not.
func Asks(reply string) bool { return readQuestion(reply).asks() }

// longestReply bounds the work for one reply. Its question is at its end.
const longestReply = 8 << 10

func readQuestion(reply string) question {
	reply = strings.ToValidUTF8(reply[max(0, len(reply)-longestReply):], "")
	all := wordsOf(reply)
	l := languageOf(all)
	q := question{reply: reply, replyTopic: l.topic(all)}
	for _, sentence := range sentences(reply) {
		text := l.withoutClosing(wordsOf(sentence))
		wantsYes, wantsFact := l.wants(text, questionMark().MatchString(sentence))
		if !wantsYes && !wantsFact {
			continue
		}
		q.wantsYes = q.wantsYes || wantsYes
		q.wantsFact = q.wantsFact || wantsFact
		q.offers = q.offers || (wantsYes && (l.offer.in(text) || l.confirm.in(text)))
		q.asking += sentence + "\n"
		q.topic = append(q.topic, l.topic(l.withoutPurpose(text)).without(q.topic)...)
	}
	return q
}

// pattern compiles on first use, so that a command which reads no text starts no slower for it.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	// A mark inside a word, as in a link or a number, ends no sentence.
	sentenceEnd = pattern(`[.!?;؟]+["'”’»)\]},*_]*(\s+|$)|[。！？]+|\n`)
	// Japanese may end a question with a particle and a full stop.
	questionMark = pattern(`[?؟]["'”’»)\]},*_!]*(\s|"|$)|？|か。`)
	listItem     = pattern(`^\s*([-*•]|\d+[.)])\s+`)
)

// sentences splits a reply. A list that follows a colon is part of the sentence that announces it.
func sentences(reply string) []string {
	var list []string
	inList := false
	for line := range strings.Lines(reply) {
		item := listItem().ReplaceAllString(line, "")
		if strings.TrimSpace(item) == "" {
			continue
		}
		if inList && item != line {
			list[len(list)-1] += " " + strings.TrimSpace(item)
			continue
		}
		for item != "" {
			end := len(item)
			if match := sentenceEnd().FindStringIndex(item); match != nil {
				end = match[1]
			}
			list = append(list, strings.TrimSpace(item[:end]))
			item = item[end:]
		}
		inList = strings.HasSuffix(strings.TrimRight(line, " *\r\n"), ":")
	}
	return list
}

// wants says what kind of answer one sentence waits for.
func (l *language) wants(text words, isQuestion bool) (yes, fact bool) {
	fact = l.request.in(text)
	yes = l.confirm.in(l.request.remove(text))
	if !isQuestion || len(text) == 0 {
		return yes, fact
	}
	// In "Shall I refund it, which takes a day?", the question word comes too late to open the question.
	isOpen := l.open.index(text) < l.offer.index(text)
	if isOpen || l.or.in(l.confirm.remove(text)) {
		return false, true
	}
	return yes || !fact, fact
}

// withoutClosing drops a sentence that is a courtesy. Of "Shall I go on, or is
// there anything else?", it keeps the first half.
func (l *language) withoutClosing(text words) words {
	closing := l.closing.index(text)
	if closing == len(text) {
		return text
	}
	if or := l.or.index(text); or < closing {
		return text[:or]
	}
	return nil
}

// withoutPurpose cuts "Give me your ID, so that I can find the booking" after "ID".
func (l *language) withoutPurpose(text words) words {
	if start := l.purpose.index(text); start > 0 {
		return text[:start]
	}
	return text
}

// topic returns each word of a text that says what it is about, once. Values are compared apart from words.
func (l *language) topic(text words) words {
	var topic words
	for _, word := range l.filler.remove(l.request.remove(text)) {
		if !strings.ContainsFunc(word, unicode.IsDigit) && !slices.Contains(topic, word) {
			topic = append(topic, word)
		}
	}
	return topic
}

// A Stance is whether a user's turn opens with a yes or a no.
type Stance int

// The stances.
const (
	Neutral Stance = iota
	Agrees
	Declines
)

// StanceOf reads the first words of a user's turn.
func StanceOf(turn string) Stance {
	stance, _ := readStance(turn)
	return stance
}

// IsBare reports whether a turn says yes or no, and nothing else.
func IsBare(turn string) bool {
	stance, rest := readStance(turn)
	return stance != Neutral && len(rest) == 0
}

// readStance also returns the topic of the rest of the turn.
func readStance(turn string) (Stance, words) {
	text := wordsOf(turn)
	// A turn of a word or two tells little of its language, so the others are tried too.
	for _, l := range append([]*language{languageOf(text)}, languages()...) {
		rest := l.filler.remove(l.decline.remove(l.agree.remove(text)))
		switch {
		case l.decline.lengthAtStart(text) > 0:
			return Declines, rest
		case l.agree.lengthAtStart(text) > 0:
			return Agrees, rest
		}
	}
	return Neutral, text
}
