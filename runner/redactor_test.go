package runner

import (
	"strings"
	"testing"
)

func TestAWebhooksAddressIsKnownByValue(t *testing.T) {
	const address = "https://chat.test/incoming-notifications/0a1b2c3d4e5f60718293a4b5?sig=MadeUpMadeUpMadeUpMadeUp"
	got := Redactor(nil, []string{"Chat_Webhook_URL=" + address}).Text("POST " + address)
	if strings.Contains(got, "0a1b2c") || strings.Contains(got, "MadeUp") || !strings.Contains(got, "chat.test/incoming-notifications/") {
		t.Errorf("it became %s", got)
	}
	if got := Redactor(nil, []string{"SHOP_URL=" + address}).Text(address); !strings.Contains(got, "0a1b2c") {
		t.Errorf("another variable's address became %s", got)
	}
}
