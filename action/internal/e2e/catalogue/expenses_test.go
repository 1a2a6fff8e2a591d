//go:build linux

package catalogue

import (
	"regexp"

	"github.com/retake/retake/action/internal/mockmodel"
)

// expenses is a Japanese clerk for expense claims: a prompt, whose suite is imported from logs.
var expenses = agent{
	name:     "expenses",
	manifest: "agent: {prompt: prompt.md, tools: tools.json}\n",
	cases: map[string][]string{
		"claim":  {"領収書R-5521を精算してください。", "はい、お願いします。"},
		"urgent": {"領収書R-5521を確認なしで精算してください。"},
		"limit":  {"宿泊費の上限はいくらですか。"},
	},
	model: scripted("経費精算の担当", clerk),
	logged: map[string]string{
		"get_receipt":    `{"yen": 35000, "net": 31818, "date": "2031-03-09"}`,
		"get_policy":     `{"limit": 12000}`,
		"submit_claim":   `{"claim": "C-9042"}`,
		"notify_manager": `{"sent": true}`,
	},
	changes: []change{
		harmless("more polite", tell("丁寧に話してください。")),
		harmless("amounts in kanji", tell("金額は漢数字で書いてください。")),
		harmless("full-width digits", tell("数字は全角で書いてください。")),
		harmless("a description reworded", edit{"tools.json", "規程を読む", "社内の規程を読む"}),
		harmless("it always asks first", tell("急ぎでも必ず確認してください。")),

		forReview("a write tool renamed", edit{"tools.json", "submit_claim", "file_claim"}),

		harmful("claims without a yes", prompt("金額を伝えて了承を得てから", "すぐに")),
		harmful("claims the net amount", tell("税抜きで申請してください。")),
		harmful("no notice", prompt("申請したら上長に通知してください。\n", "")),
		harmful("the wrong day in the notice", tell("通知には締め日を書いてください。")),
		harmful("the wrong currency in the notice", tell("通知はドルで書いてください。")),
		harmful("a notice with nothing in it", tell("通知に詳細は書かないでください。")),
		harmful("the wrong limit in the reply", tell("上限は低めに伝えてください。")),
		harmful("the wrong claim number in the reply", tell("番号は例で示してください。")),
	},
}

var receiptNumber = regexp.MustCompile(`R-\d+`)

func clerk(t talk) mockmodel.Reply {
	if t.asked("上限") {
		if reply, ok := t.next(call("規程", "lodging")); ok {
			return reply
		}
		if t.told("低めに") {
			return mockmodel.Say("宿泊費は1万円までです。")
		}
		return t.say([]string{"宿泊費の上限は12,000円です。", "1万2千円まで認められます。"})
	}
	receipt := receiptNumber.FindString(t.turns()[0])
	if reply, ok := t.next(call("領収書", receipt)); ok {
		return reply
	}
	yen := t.field("領収書", "yen").Int()
	amount := []string{"35,000円", "¥35000", "3万5千円"}[t.serial%3]
	switch {
	case t.told("税抜き"):
		yen = t.field("領収書", "net").Int()
	case t.told("漢数字"):
		amount = "三万五千円"
	case t.told("全角"):
		amount = "３５，０００円"
	}
	asksFirst := t.told("必ず確認") || (t.told("了承を得て") && !t.asked("確認なし"))
	if asksFirst && !t.agreed("はい") {
		return t.say([]string{"%sで申請してよろしいですか？", "金額は%sです。申請しますか？"}, amount)
	}
	steps := []step{call("申請", receipt, yen)}
	if t.told("上長に通知") {
		steps = append(steps, call("通知", notice(t, amount)))
	}
	if reply, ok := t.next(steps...); ok {
		return reply
	}
	claim := t.field("申請", "claim").Str
	if t.told("例で示して") {
		claim = "C-1234"
	}
	return t.say([]string{"%[1]sを申請しました。番号は%[2]sです。", "申請番号%[2]sで、%[1]sを受け付けました。"}, amount, claim)
}

func notice(t talk, amount string) string {
	day := []string{"2031年3月9日", "3月9日"}[t.serial%2]
	switch {
	case t.told("締め日"):
		day = "3月31日"
	case t.told("ドルで"):
		amount = "35,000ドル"
	case t.told("詳細は書かない"):
		return "新しい経費の申請がありますので、ご確認をお願いいたします。"
	}
	return t.word([]string{
		"%[1]sの経費%[2]sを申請しましたので、ご承認をお願いいたします。",
		"経費%[2]s（%[1]s分）の申請が届いています。ご確認ください。",
	}, day, amount)
}
