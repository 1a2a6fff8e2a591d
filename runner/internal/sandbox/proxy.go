package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
)

// A proxy is the network of an unsealed tree: one loopback port that is both the gateway and an HTTP proxy.
type proxy struct{ stop func() }

func startProxied(spec Spec, r *router) (*tree, network, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, fmt.Errorf("open the gateway: %w", err)
	}
	address := listener.Addr().String()
	credential := "retake:" + rand.Text()
	c, err := newCommand(spec, "http://"+address, "http://"+credential+"@"+address)
	if err != nil {
		listener.Close()
		return nil, nil, err
	}
	t, err := startTree(c, spec)
	if err != nil {
		listener.Close()
		return nil, nil, err
	}
	r.bundle = c.bundle
	r.secret = "Basic " + base64.StdEncoding.EncodeToString([]byte(credential))
	r.gateway = destination{host: "127.0.0.1", port: listener.Addr().(*net.TCPAddr).Port, gateway: true}
	return t, proxy{acceptAll(listener, func(conn net.Conn) { r.serve(r.newStream(conn, r.gateway)) })}, nil
}

func (proxy) dial(ctx context.Context, port int) (net.Conn, error) {
	return destination{host: "localhost", port: port}.dial(ctx)
}

func (p proxy) drain() { p.stop() }
