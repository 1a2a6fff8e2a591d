//go:build linux

package tools

import (
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A shop is a service on loopback. It is also Retake's proxy, and so answers for shop.test, with and without TLS.
type shop struct {
	*httptest.Server
	*http.ServeMux
	certificate []byte
	// database is the address of a service that does not speak HTTP.
	database string

	mu  sync.Mutex
	log []string
}

func (s *shop) hear(what string) (times int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, what)
	return len(slices.DeleteFunc(slices.Clone(s.log), func(other string) bool { return other != what }))
}

func (s *shop) heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func newShop(t *testing.T) *shop {
	s := &shop{ServeMux: http.NewServeMux()}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "shop"}, DNSNames: []string{"shop.test"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	s.certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	secure := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			s.serve(w, r)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server := must(net.Dial("tcp", secure.Listener.Addr().String()))
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(s.Close)

	database := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { database.Close() })
	s.database = database.Addr().String()
	go func() {
		for conn, err := database.Accept(); err == nil; conn, err = database.Accept() {
			if n, _ := conn.Read(make([]byte, 16)); n > 0 {
				s.hear("database")
				fmt.Fprint(conn, "row")
			}
			conn.Close()
		}
	}()
	return s
}

func (s *shop) serve(w http.ResponseWriter, r *http.Request) {
	times := s.hear(r.Method + " " + r.URL.Path)
	if handler, pattern := s.Handler(r); pattern != "" {
		handler.ServeHTTP(w, r)
		return
	}
	body := must(io.ReadAll(r.Body))
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/job":
		fmt.Fprintf(w, `{"state":%q}`, []string{"queued", "running", "done"}[min(times, 3)-1])
	case "/empty":
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusNoContent)
	case "/login":
		if !strings.Contains(string(body), "client_secret=canary-form-1") || r.URL.Query().Get("key") != "canary-query-1" || r.Header.Get("X-Api-Key") != "canary-header-1" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Set-Cookie", "session=canary-cookie-7; Path=/")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		fmt.Fprint(zipped, "{\n  \"access_token\": \"canary-token-77\"\n}")
		zipped.Close()
	case "/me":
		if cookie, _ := r.Cookie("session"); r.Header.Get("Authorization") != "Bearer canary-token-77" || cookie == nil || cookie.Value != "canary-cookie-7" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"name":"Ada"}`)
	default:
		fmt.Fprintf(w, `{"at":%q,"tls":%t,"got":%d}`, r.URL.Path, r.TLS != nil, len(body))
	}
}
