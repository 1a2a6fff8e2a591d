package sandbox

import (
	"bytes"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"golang.org/x/net/http/httpguts"
)

type streamKey struct{}

func withStream(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, streamKey{}, conn)
}

// serveHTTP works out where a request was meant to go, and passes it to whoever answers for that place.
func (r *router) serveHTTP(w http.ResponseWriter, req *http.Request) {
	if !r.enter() {
		return
	}
	defer r.leave()
	s := req.Context().Value(streamKey{}).(*stream)
	r.markKnown(s.to)
	scheme := s.scheme
	if req.URL.IsAbs() {
		scheme = strings.Replace(req.URL.Scheme, "ws", "http", 1)
	}
	var to destination
	var ok bool
	if req.Method == http.MethodConnect || req.URL.IsAbs() {
		to, ok = r.proxiedDestination(w, req, s.to, scheme)
	} else {
		to, ok = directDestination(w, req, s.to)
	}
	if !ok {
		return
	}
	if req.Method == http.MethodConnect {
		r.tunnel(w, to)
		return
	}
	r.markKnown(to)
	req.RequestURI = req.URL.RequestURI()
	if to.gateway {
		req.URL.Scheme = ""
		req.URL.Host = ""
		r.spec.Gateway.ServeHTTP(w, req)
		return
	}
	req.URL.Scheme = scheme
	req.URL.Host = to.authority(scheme)
	if allowed, ok := r.allowed(to); ok {
		r.report(allowed, true, whyAllowed)
		r.forward(w, req, to)
		return
	}
	switch {
	case !wantsUpgrade(req):
		r.spec.Traffic.ServeHTTP(w, req)
	case r.spec.Open:
		r.report(to, true, whyUpgrade)
		r.forward(w, req, to)
	default:
		r.report(to, false, whyUpgrade)
		const format = "an Upgrade cannot be replayed; list %s under allow to let it through"
		refuse(w, http.StatusForbidden, format, hostPort(to.host, to.port))
	}
}

// proxiedDestination returns the place that a request to a proxy names, or refuses the request.
// The request came over a connection to dialled.
func (r *router) proxiedDestination(
	w http.ResponseWriter, req *http.Request, dialled destination, scheme string,
) (destination, bool) {
	to, ok := parseDestination(req.URL.Host, defaultPort(scheme))
	if !ok {
		refuse(w, http.StatusBadRequest, "%q is not a host and port", req.URL.Host)
		return to, false
	}
	to.gateway = to.key() == r.gateway.key()
	usesGatewayAsProxy := dialled.gateway && !to.gateway
	if usesGatewayAsProxy && !r.authorized(req) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="retake"`)
		refuse(w, http.StatusProxyAuthRequired, "this proxy serves one take; use the whole URL in HTTP_PROXY")
		return to, false
	}
	req.Header.Del("Proxy-Authorization")
	req.Header.Del("Proxy-Connection")
	return to, true
}

// directDestination returns dialled under the name in the request's Host header, or refuses the request.
func directDestination(w http.ResponseWriter, req *http.Request, dialled destination) (destination, bool) {
	named, ok := parseDestination(req.Host, dialled.port)
	if !ok {
		return dialled, true
	}
	if dialled.gateway && !isLoopback(named.host) { // a web page whose name was rebound to loopback
		refuse(w, http.StatusForbidden, "the gateway answers only to its loopback address")
		return dialled, false
	}
	return dialled.as(named.host), true
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	http.Error(w, "retake: "+fmt.Sprintf(format, args...), status)
}

func (r *router) authorized(req *http.Request) bool {
	given := req.Header.Get("Proxy-Authorization")
	return r.secret == "" || subtle.ConstantTimeCompare([]byte(given), []byte(r.secret)) == 1
}

// wantsUpgrade reports whether req is about to leave HTTP. It removes an offer of h2c or TLS, which Java's clients
// add to ordinary requests and a server is free to ignore.
func wantsUpgrade(req *http.Request) bool {
	upgrade := strings.ToLower(req.Header.Get("Upgrade"))
	if upgrade == "h2c" || strings.HasPrefix(upgrade, "tls/") {
		for _, name := range []string{"Upgrade", "Connection", "Http2-Settings"} {
			req.Header.Del(name)
		}
		return false
	}
	return upgrade != "" && httpguts.HeaderValuesContainsToken(req.Header["Connection"], "upgrade")
}

// tunnel accepts a CONNECT and routes what comes through it.
func (r *router) tunnel(w http.ResponseWriter, to destination) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, http.StatusNotImplemented, "CONNECT needs HTTP/1.1")
		return
	}
	s := r.newStream(conn, to)
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // cannot fail
	s.ahead = bytes.Clone(early)
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		s.Close()
		return
	}
	r.route(s, nil)
}

// forward sends one request to the real server, and follows it through an Upgrade.
func (r *router) forward(w http.ResponseWriter, req *http.Request, to destination) {
	dial := func(context.Context, string, string) (net.Conn, error) {
		return r.dial(req.Context(), to, req.URL.Scheme)
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { // undo what ReverseProxy cleans up
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := p.In.Header[name]; ok {
					p.Out.Header[name] = values
				}
			}
		},
		Transport: &http.Transport{
			DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true, DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      r.server.ErrorLog,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, "%v", err)
		},
	}
	proxy.ServeHTTP(w, req)
}
