package delivery

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/values"
)

// fixedKinds are the values that no rendering should change. An agent may well mask an id or rewrite a link.
var fixedKinds = []values.Kind{values.Amount, values.Quantity, values.Percent, values.Date, values.Time}

// Altered returns a value of the replies that the recorded output held, and in whose place o has another, or nil.
func (o *Output) Altered(replies values.Text, recorded *Output) *values.Replacement {
	if len(replies.Values) == 0 {
		return nil
	}
	for _, r := range values.Replaced(replies, values.Read(o.Texts...), values.Read(recorded.Texts...)) {
		if slices.Contains(fixedKinds, r.Old.Kind) && recorded.spells(r.Old) && !o.spells(r.Old) {
			return &r
		}
	}
	return nil
}

// spells reports whether the output has a value as it is written, even if a line's end or a frame divides its words.
func (o *Output) spells(v values.Value) bool {
	const noDigitBefore, noDigitAfter = `(?:^|[^\d.,]|\D[.,])`, `(?:[.,]?$|[^\d.,]|[.,]\D)`
	words := strings.ReplaceAll(regexp.QuoteMeta(v.Text), " ", `[^\pL\d]*`)
	spelling, err := regexp.Compile(noDigitBefore + words + noDigitAfter)
	return err == nil && slices.ContainsFunc(o.Texts, spelling.MatchString)
}
