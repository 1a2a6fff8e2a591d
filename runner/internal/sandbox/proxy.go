package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
)

// A proxy is the network of an unsealed tree: one loopback port that is both the gateway and an HTTP proxy.
type proxy struct {
	listener *net.TCPListener
	// gatewayURL and proxyURL both lead to the listener. The second holds a credential.
	gatewayURL, proxyURL string
	stop                 func()
}

// openProxy listens, and tells r where. The caller must serve or close the listener.
func openProxy(r *router) (*proxy, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("open the gateway: %w", err)
	}
	address := listener.Addr().String()
	credential := "retake:" + rand.Text()
	r.secret = "Basic " + base64.StdEncoding.EncodeToString([]byte(credential))
	r.gateway = destination{host: "127.0.0.1", port: listener.Addr().(*net.TCPAddr).Port, gateway: true}
	return &proxy{
		listener:   listener,
		gatewayURL: "http://" + address,
		proxyURL:   "http://" + credential + "@" + address,
	}, nil
}

// serve hands the connections to r, which verifies real servers against the roots in bundle.
func (p *proxy) serve(r *router, bundle string) {
	r.bundle = bundle
	p.stop = acceptAll(p.listener, func(conn net.Conn) { r.serve(r.newStream(conn, r.gateway)) })
}

func startProxied(spec Spec, r *router) (*tree, network, error) {
	p, err := openProxy(r)
	if err != nil {
		return nil, nil, err
	}
	c, err := newCommand(spec, p.gatewayURL, p.proxyURL)
	if err != nil {
		p.listener.Close()
		return nil, nil, err
	}
	t, err := startTree(c, spec)
	if err != nil {
		p.listener.Close()
		return nil, nil, err
	}
	p.serve(r, c.bundle)
	return t, p, nil
}

func (e *Enclosure) openProxied() error {
	p, err := openProxy(e.router)
	if err != nil {
		return err
	}
	c, err := describe(e.spec, p.gatewayURL, p.proxyURL)
	if err != nil {
		p.listener.Close()
		return err
	}
	p.serve(e.router, c.bundle)
	e.site = p
	e.gateway = p.gatewayURL
	e.proxy = p.proxyURL
	return nil
}

func (*proxy) startTree(c command, spec Spec) (*tree, error) {
	if err := c.find(); err != nil {
		return nil, err
	}
	return startTree(c, spec)
}

func (*proxy) dial(ctx context.Context, port int) (net.Conn, error) {
	return destination{host: "localhost", port: port}.dial(ctx)
}

func (p *proxy) drain() { p.stop() }
func (*proxy) close()   {}
