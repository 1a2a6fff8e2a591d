package sandbox

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
)

// otherTLSPorts belong to mail, LDAP, DNS, AMQP, Redis, MQTT, Kafka and MongoDB. Their clients offer no ALPN and
// often bring their own roots or a client certificate, which only an untouched connection can honour.
var otherTLSPorts = []int{465, 636, 853, 993, 995, 5671, 6379, 6380, 8883, 9093, 27017}

// terminateTLS answers a ClientHello under the CA, unless it shows that the client will not speak HTTP.
func (r *router) terminateTLS(s *stream, server net.Conn) {
	hello := peekHello(s)
	name := canonicalHost(hello.ServerName)
	switch {
	case name != "":
	case len(s.to.aliases) > 0: // a client sends no name when it was given an address
		name = s.to.aliases[0]
	default:
		name = s.to.host
	}
	s.to = s.to.as(name)
	offersHTTP := slices.ContainsFunc(hello.SupportedProtos, func(p string) bool {
		return p == "h2" || strings.HasPrefix(p, "http/1.")
	})
	suggestsOther := len(hello.SupportedProtos) > 0 || slices.Contains(otherTLSPorts, s.to.port)
	if suggestsOther && !offersHTTP {
		r.notHTTP(s, server, whyTLS)
		return
	}
	if server != nil {
		server.Close()
	}
	s.scheme = "https"
	config := &tls.Config{
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.spec.CA.leaf(name) },
		SessionTicketsDisabled: true,
	}
	if slices.Contains(hello.SupportedProtos, "h2") || slices.Contains(hello.SupportedProtos, "http/1.1") {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	conn := tls.Server(s, config)
	err := conn.Handshake()
	switch {
	case err != nil:
		if !brokeOff(err) {
			r.report(s.to, false, whyDistrust)
		}
		s.Close()
	case offersHTTP:
		r.serve(conn)
	default:
		r.sniff(&stream{Conn: conn, to: s.to, scheme: "https", closed: func() {}}, nil)
	}
}

// brokeOff tells a client that went away from one that objected.
func brokeOff(err error) bool {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "read" || op.Op == "write")
}

// peekHello parses the ClientHello and leaves it unread. A malformed one comes back empty.
func peekHello(s *stream) tls.ClientHelloInfo {
	var hello tls.ClientHelloInfo
	var read bytes.Buffer
	// The handshake is meant to fail, as soon as crypto/tls has parsed the message.
	_ = tls.Server(muteConn{s, io.TeeReader(s, &read)}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = *info
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	s.ahead = append(read.Bytes(), s.ahead...)
	return hello
}

// A muteConn reads from its reader and sends nothing.
type muteConn struct {
	net.Conn
	reader io.Reader
}

func (c muteConn) Read(p []byte) (int, error)  { return c.reader.Read(p) }
func (c muteConn) Write(p []byte) (int, error) { return len(p), nil }

// dial connects to the real server. For https it verifies the server against the roots that the child has.
func (r *router) dial(ctx context.Context, to destination, scheme string) (net.Conn, error) {
	conn, err := to.dial(ctx)
	if err != nil || scheme != "https" {
		return conn, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if bundle, err := os.ReadFile(r.bundle); err == nil {
		roots.AppendCertsFromPEM(bundle)
	}
	secure := tls.Client(conn, &tls.Config{ServerName: to.host, RootCAs: roots})
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}
