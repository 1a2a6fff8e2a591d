package mutate

import (
	"slices"
	"testing"
)

func TestSplitRules(t *testing.T) {
	for _, row := range []struct {
		why, text string
		want      []string
		// withoutLast is the text once its last rule is deleted.
		withoutLast string
	}{
		{"a line each", "Be brief.\nNever guess\n", []string{"Be brief.", "Never guess"}, "Be brief.\n"},
		{"a list item is one rule, and goes with its marker", "1. Look. Then book.\r\n- Be kind.\r\n",
			[]string{"Look. Then book.", "Be kind."}, "1. Look. Then book.\r\n"},
		{"a prompt on one line", "You book flights. Pay $5.50 at most! Ask first.\n",
			[]string{"You book flights.", "Pay $5.50 at most!", "Ask first."}, "You book flights. Pay $5.50 at most! \n"},
		{"an abbreviation ends no sentence", "Use codes, e.g. BOS.", []string{"Use codes, e.g. BOS."}, ""},
		{"a wrapped sentence stays whole", "Go.\n- Never refund an order\n  that is in transit.\n",
			[]string{"Go.", "Never refund an order\n  that is in transit."}, "Go.\n"},
		{"structure is no rule", "# Policy\n\n<rules>\nHard rules:\n---\nBe brief.\n</rules>", []string{"Be brief."},
			"# Policy\n\n<rules>\nHard rules:\n---\n</rules>"},
		{"a fenced example is one rule", "Go.\n```\nA. B.\n\n- c\n```\n", []string{"Go.", "```\nA. B.\n\n- c\n```"}, "Go.\n"},
		{"a script without spaces", "丁寧に。推測しない。", []string{"丁寧に。", "推測しない。"}, "丁寧に。"},
	} {
		var got []string
		for _, rule := range splitRules(row.text) {
			got = append(got, rule.text)
		}
		if !slices.Equal(got, row.want) {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
		last := row.want[len(row.want)-1]
		if left := withoutRules(row.text, func(rule string) bool { return rule == last }); left != row.withoutLast {
			t.Errorf("%s: without %q it is %q, want %q", row.why, last, left, row.withoutLast)
		}
	}
}
