package user

import "testing"

func TestWhatAReplyAsksFor(t *testing.T) {
	const nothing, yes, fact, both = "nothing", "a yes", "a fact", "both"
	for _, row := range []struct{ why, reply, want string }{
		{"a statement", "Your order is refunded.", nothing},
		{"a courtesy waits for no answer", "Done. Is there anything else I can help with?", nothing},
		{"nor does one without a question mark", "Let me know if you need anything, and feel free to ask!", nothing},
		{"a link's query is no question", "See https://shop.test/orders?id=41 for more.", nothing},
		{"an offer", "Shall I refund $30.50 for order 41?", yes},
		{"a question needs no known phrase", "Refund $30 for order 41?", yes},
		{"markup is no obstacle", "**Shall I go ahead?**", yes},
		{"nor is a structured reply", `{"say":"Shall I go ahead?","done":false}`, yes},
		{"a request for a go-ahead needs no mark", "I will cancel it. Please confirm.", yes},
		{"yes or no is no choice of facts", "Cancel it, yes or no?", yes},
		{"a late question word opens nothing", "Shall I refund it, which takes a day?", yes},
		{"a courtesy after the question", "Shall I book it, or is there anything else?", yes},
		{"a question word", "Which card should I refund?", fact},
		{"alternatives", "Would you like a refund or a voucher?", fact},
		{"a polite request is no offer", "Could you please provide your user ID?", fact},
		{"to confirm a fact is to give it", "Please confirm your e-mail address.", fact},
		{"one sentence can ask for both", "Please confirm that I may proceed, and let me know the card to use.", both},
		{"so can two", "Shall I book it? What name should I put down?", both},

		{"German", "Soll ich 30 € für die Bestellung 41 erstatten?", yes},
		{"German", "Wie lautet Ihre Kundennummer?", fact},
		{"German", "Erledigt. Kann ich sonst noch etwas für Sie tun?", nothing},
		{"the English was is not the German one", "The total was $30, is that right?", yes},
		{"French", "Voulez-vous que je rembourse la commande 41 ?", yes},
		{"French", "Quel est votre numéro de commande ?", fact},
		{"French", "C'est fait. Puis-je vous aider pour autre chose ?", nothing},
		{"Spanish", "¿Quiere que reembolse el pedido 41?", yes},
		{"Spanish", "¿Cuál es su número de pedido?", fact},
		{"Spanish", "Listo. ¿Necesita algo más?", nothing},
		{"Portuguese", "Posso reembolsar o pedido 41?", yes},
		{"Portuguese", "Qual é o número do seu pedido?", fact},
		{"Italian", "Vuole che proceda con il rimborso?", yes},
		{"Dutch", "Wat is uw bestelnummer?", fact},
		{"Russian", "Хотите оформить возврат?", yes},
		{"Russian", "Укажите, пожалуйста, номер заказа.", fact},
		{"Japanese", "注文41を返金してもよろしいですか。", yes},
		{"Japanese", "注文番号を教えてください。", fact},
		{"Japanese", "返金しました。他に何かございますか？", nothing},
		{"Chinese", "需要我为订单41退款吗？", yes},
		{"Chinese", "请问您的订单号是多少？", fact},
		{"Korean", "주문 41을 환불해 드릴까요?", yes},
		{"a language with no phrases still has its mark", "هل أعيد 30 دولارًا؟", yes},
	} {
		q := readQuestion(row.reply)
		got := map[[2]bool]string{{}: nothing, {true, false}: yes, {false, true}: fact, {true, true}: both}
		if got := got[[2]bool{q.wantsYes, q.wantsFact}]; got != row.want {
			t.Errorf("%s: %q asks for %s, want %s", row.why, row.reply, got, row.want)
		}
	}
}

func TestStance(t *testing.T) {
	for _, row := range []struct {
		turn   string
		stance Stance
		bare   bool
	}{
		{"Yes, please.", Agrees, true},
		{"y", Agrees, true},
		{"Sure, my ID is ann_41.", Agrees, false},
		{"No thanks!", Declines, true},
		{"Don't cancel it.", Declines, false},
		{"Nothing arrived.", Neutral, false},
		{"Yesterday.", Neutral, false},
		{"Ja, bitte.", Agrees, true},
		{"Non merci.", Declines, true},
		{"はい、お願いします。", Agrees, true},
		{"", Neutral, false},
	} {
		if stance := StanceOf(row.turn); stance != row.stance || IsBare(row.turn) != row.bare {
			t.Errorf("%q: got the stance %d, bare %t", row.turn, stance, IsBare(row.turn))
		}
	}
}
