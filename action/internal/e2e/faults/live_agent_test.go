package faults

import (
	"log"
	"net/http"
)

func upgrade(path string) (status int) {
	request := must(http.NewRequest(http.MethodGet, modelURL(path), nil))
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	status, _ = receive(client.Do(request))
	return status
}

func tryResponsesSocket() {
	if status := upgrade("/responses"); status != http.StatusUpgradeRequired {
		log.Fatalf("the status is %d", status)
	}
}

// useH2C makes the agent speak HTTP/2 without TLS, as AWS's client for Node does.
func useH2C() {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	client.Transport = transport
}
