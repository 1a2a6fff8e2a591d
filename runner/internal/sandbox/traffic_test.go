package sandbox

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// local is what an Event calls a service that the agent reached as 127.0.0.1.
func (k *take) local() string {
	if k.Seal {
		return "localhost"
	}
	return "127.0.0.1"
}

func TestRequestsOnAnyHostAndPortReachTraffic(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		host := newService(t, web)
		urls := []string{
			"http://shop.test/a?b=c%20d", "https://shop.test/a%2Fb", "http://shop.test:8123/", "https://shop.test:8443/",
			"http://shop.test:443/", "https://shop.test:80/", "http://db:65535/", "http://printer.local/",
			"http://127.0.0.9:81/", "https://127.0.0.9:444/", "https://127.0.0.1:8443/", "https://localhost/",
			"http://" + host.address + "/", fmt.Sprintf("http://localhost:%d/", host.port), "http://api.localhost:3000/",
		}
		if listener, err := net.Listen("tcp6", "[::1]:0"); err == nil {
			listener.Close()
			urls = append(urls, "http://[::1]:8123/", "https://[::1]/")
		}
		var steps []string
		for _, address := range urls {
			steps = append(steps, "get "+address)
		}
		k.run(agent(append(steps, "get https://SHOP.test.:443/", "get $GATEWAY/v1/x?y")...), append(urls, "https://shop.test/", "gateway /v1/x?y")...)
		k.wantEvents()
		equal(t, "hits on the host's service", host.hits.Load(), 0)
	})
}

func TestBothHTTPVersionsAreSpokenOverTLS(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.run(agent("get https://a.test/", "get1 https://a.test/"), "https://a.test/", "https://a.test/")
		equal(t, "requests", strings.Join(k.requests, ", "), "HTTP/2.0 GET https://a.test/, HTTP/1.1 GET https://a.test/")
	})
}

func TestResponsesStream(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		received := make(chan struct{}, 1)
		k.Gateway = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received <- struct{}{} })
		k.Traffic = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, "one")
			w.(http.Flusher).Flush()
			select {
			case <-received:
				fmt.Fprint(w, "two")
			case <-r.Context().Done():
			}
		})
		k.run(agent("stream http://a.test/", "stream https://a.test/", "stream https://a.test/ get1"), "onetwo", "onetwo", "onetwo")
	})
}

func TestWhatIsNotHTTPIsBlockedAndNamed(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		host := newService(t, pong)
		k.run(agent(
			"say db.test:5432", "say db.test:5432", "say "+host.address, "touch cache.test:6379", "tls queue.test:7000 mqtt",
			"tls queue.test:7001", "distrust https://pinned.test/", "upgrade chat.test:80 websocket",
		), "failed", "failed", "failed", "connected", "failed", "failed", "failed", "HTTP/1.1 403 Forbidden")
		k.wantEvents(
			Event{"db.test", 5432, false, whyRaw}, Event{k.local(), host.port, false, whyRaw}, Event{"cache.test", 6379, false, whyRaw},
			Event{"queue.test", 7000, false, whyTLS}, Event{"queue.test", 7001, false, whyTLS},
			Event{"pinned.test", 443, false, whyDistrust}, Event{"chat.test", 80, false, whyUpgrade},
		)
		equal(t, "hits on the host's service", host.hits.Load(), 0)
		equal(t, "requests", len(k.requests), 0)
	})
}

func TestClientThatAwaitsAGreetingIsBlockedAndNamed(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		// The same silence towards a place that goes on to serve HTTP was a connection opened ahead of need.
		early := newTake(t, k.Seal)
		var other sync.WaitGroup
		other.Go(func() {
			early.run(agent("listen a.test:8080", "get http://a.test:8080/"), "failed", "http://a.test:8080/")
		})
		k.run(agent("listen mail.test:25"), "failed")
		k.wantEvents(Event{"mail.test", 25, false, whyRaw})
		other.Wait()
		early.wantEvents()
	})
}

func TestSpareConnectionOfAnHTTPClientIsNoEvent(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.run(agent("touch a.test:8080", "get http://a.test:8080/"), "connected", "http://a.test:8080/")
		k.wantEvents()
	})
}

func TestOfferOfH2CIsAnOrdinaryRequest(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.run(agent("upgrade a.test:80 h2c"), "HTTP/1.1 200 OK")
		k.wantEvents()
	})
}

func TestRequestSentJustBeforeExitIsSeen(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.run(agent("forget a.test:81"), "sent")
		equal(t, "requests", strings.Join(k.requests, ", "), "HTTP/1.1 POST http://a.test:81/forgotten {}")
	})
}

func TestAllowedServicesAreLive(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		db, mail, site, other := newService(t, pong), newService(t, greet), newService(t, web), newService(t, pong)
		k.Allow = func(host string, port int) bool { return host == "localhost" && port != other.port }
		k.run(agent("say "+db.address, "listen "+mail.address, "get http://"+site.address, "say "+other.address, "get $GATEWAY/"),
			"PONG", "220 hello", "live", "failed", "gateway /")
		k.wantEvents(Event{"localhost", db.port, true, whyAllowed}, Event{"localhost", mail.port, true, whyAllowed},
			Event{"localhost", site.port, true, whyAllowed}, Event{k.local(), other.port, false, whyRaw})
		equal(t, "requests", len(k.requests), 0)
		equal(t, "connections to the database", db.hits.Load(), 1)
	})
}

// privateTLS returns a wrapper that serves under another CA, and a setting that names that CA.
func privateTLS(t *testing.T) (func(func(net.Conn)) func(net.Conn), string) {
	ca, err := NewCA()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "private.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.cert.Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return ca.leaf("127.0.0.1") }}
	return func(serve func(net.Conn)) func(net.Conn) {
		return func(conn net.Conn) { serve(tls.Server(conn, config)) }
	}, "REQUESTS_CA_BUNDLE=" + path
}

func TestOpenConnectsWhatIsNotHTTP(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		secure, trust := privateTLS(t)
		db, mail, chat := newService(t, pong), newService(t, greet), newService(t, web)
		queue, cache := newService(t, secure(pong)), newService(t, secure(pong))
		k.Open, k.env = true, append(k.env, trust)
		k.run(agent("say "+db.address, "listen "+mail.address, "upgrade "+chat.address+" websocket", "tls "+queue.address+" mqtt",
			"tls "+cache.address, "get http://"+chat.address+"/"),
			"PONG", "220 hello", "PONG", "PONG", "PONG", "http://"+chat.address+"/")
		k.wantEvents(Event{k.local(), db.port, true, whyRaw}, Event{k.local(), mail.port, true, whyRaw},
			Event{"127.0.0.1", chat.port, true, whyUpgrade}, Event{"127.0.0.1", queue.port, true, whyTLS}, Event{"127.0.0.1", cache.port, true, whyTLS})
	})
}

func TestOpenVerifiesTheRealServer(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		secure, _ := privateTLS(t)
		k.Open = true
		k.run(agent("tls "+newService(t, secure(pong)).address), "failed")
	})
}

func TestInheritedProxyIsDropped(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		proxy := newService(t, func(conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 502 Bad Gateway\r\n\r\n") })
		k.env = append(k.env, "HTTP_PROXY=http://"+proxy.address, "all_proxy=http://"+proxy.address)
		k.run(agent("get $GATEWAY/", "get http://a.test/", "echo [$all_proxy]"), "gateway /", "http://a.test/", "[]")
		equal(t, "hits on the inherited proxy", proxy.hits.Load(), 0)
	})
}

func TestProxyServesOnlyItsOwnTake(t *testing.T) {
	t.Parallel()
	k := newTake(t, false)
	_, line := k.follow(t.Context(), agent("echo $HTTP_PROXY", "hang"))
	own, err := url.Parse(line())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the proxy's host", own.Hostname(), "127.0.0.1")
	for _, test := range []struct {
		proxy     *url.URL
		url, host string
		want      int
	}{
		{own, "http://a.test/", "", http.StatusOK},
		{&url.URL{Host: own.Host}, "http://a.test/", "", http.StatusProxyAuthRequired},
		{&url.URL{Host: own.Host, User: url.UserPassword("retake", "other")}, "http://a.test/", "", http.StatusProxyAuthRequired},
		{&url.URL{Host: own.Host}, "http://" + own.Host, "", http.StatusOK},
		{nil, "http://" + own.Host, "", http.StatusOK},
		{nil, "http://" + own.Host, "rebound.test", http.StatusForbidden},
	} {
		request, _ := http.NewRequest(http.MethodGet, test.url, nil)
		request.Host = test.host
		response, err := (&http.Transport{Proxy: http.ProxyURL(test.proxy), DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		equal(t, fmt.Sprint("the status of ", test), response.StatusCode, test.want)
	}
}

func TestDialReachesAnAgentThatIsAServer(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		p, line := k.follow(t.Context(), agent("serve 127.0.0.1:0", "port", "hang"))
		line()
		var port int
		if _, err := fmt.Sscan(line(), &port); err != nil {
			t.Fatal(err)
		}
		conn, err := p.Dial(t.Context(), port)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
		if answer, _ := io.ReadAll(conn); !strings.HasSuffix(string(answer), "own server") {
			t.Errorf("the answer is %q", answer)
		}
		p.Stop()
		if _, err := p.Dial(t.Context(), port); err == nil {
			t.Error("Dial worked after Stop")
		}
		k.wantEvents()
	})
}

func TestParallelTakesKeepTheirTrafficApart(t *testing.T) {
	eachMode(t, func(t *testing.T, first *take) {
		var all sync.WaitGroup
		for i := range 8 {
			k, address := newTake(t, first.Seal), fmt.Sprintf("https://take%d.test/", i)
			k.Gateway = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, i) })
			all.Go(func() {
				k.run(agent("get "+address, "get $GATEWAY"), address, fmt.Sprint(i))
				equal(t, "requests", len(k.requests), 1)
			})
		}
		all.Wait()
	})
}

func TestSimultaneousConnectionsKeepTheirDestinations(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.run(agent("burst 100"), "100")
		k.wantEvents()
	})
}

func TestClassify(t *testing.T) {
	for start, want := range map[string]protocol{
		"GET / HTTP/1.1\r\n": plainHTTP, "M-SEARCH * HTTP/1.0\n": plainHTTP, "patch /caf\xe9 HTTP/1.1\r\n": plainHTTP,
		"GE": undecided, "GET /a": undecided, "GET /a HTTP/1.1\r": undecided, "\x16": undecided,
		"\x16\x03\x01": clientHello,
		"GET key\r\n":  otherProtocol, "*1\r\n": otherProtocol, "\x00\x00\x00\x08": otherProtocol,
		"PRI * HTTP/2.0\r\n": otherProtocol, "SSH-2.0-x\r\n": otherProtocol,
	} {
		equal(t, fmt.Sprintf("classify(%q)", start), classify([]byte(start)), want)
	}
}

// However a request is cut, no piece of it may be taken for another protocol.
func FuzzClassify(f *testing.F) {
	f.Add("POST /v1/caf\xc3\xa9?x=1 HTTP/1.1\r\nHost: a\r\n")
	f.Add("patch / HTTP/1.0\n")
	f.Fuzz(func(t *testing.T, start string) {
		if classify([]byte(start)) != plainHTTP {
			return
		}
		for n := range len(start) {
			if kind := classify([]byte(start[:n])); kind != plainHTTP && kind != undecided {
				t.Fatalf("%q is HTTP, but its start %q is not", start, start[:n])
			}
		}
	})
}
