package sandbox

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const dialTimeout = 30 * time.Second

// A destination is where the child meant to connect.
type destination struct {
	host    string
	port    int
	aliases []string // other names that the child may have used for host, its address first
	gateway bool
}

// parseDestination reads host[:port].
func parseDestination(authority string, defaultPort int) (destination, bool) {
	host, portText, err := net.SplitHostPort(authority)
	if err != nil {
		host = strings.Trim(authority, "[]") // there is no port
	}
	port := defaultPort
	if portText != "" {
		port, _ = strconv.Atoi(portText) // 0 is refused below
	}
	valid := host != "" && port > 0 && port <= 65535
	return destination{host: canonicalHost(host), port: port}, valid
}

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// names lists every name of the host, the best first.
func (d destination) names() []string {
	names := append([]string{d.host}, d.aliases...)
	if isLoopback(d.host) {
		names = append(names, "localhost", "127.0.0.1", "::1")
	}
	return names
}

// as returns d under the name that the client used, if that is one of its names.
func (d destination) as(name string) destination {
	bothLoopback := isLoopback(d.host) && isLoopback(name)
	if bothLoopback || slices.Contains(d.names(), name) {
		d.aliases = d.names()
		d.host = name
	}
	return d
}

// key is the same for all spellings of loopback.
func (d destination) key() string {
	if slices.ContainsFunc(d.names(), isLoopback) {
		return hostPort("localhost", d.port)
	}
	return hostPort(d.host, d.port)
}

// authority is the host part of a URL with this scheme.
func (d destination) authority(scheme string) string {
	return strings.TrimSuffix(hostPort(d.host, d.port), ":"+strconv.Itoa(defaultPort(scheme)))
}

func defaultPort(scheme string) int {
	if scheme == "https" {
		return 443
	}
	return 80
}

// dial connects for real. Loopback is tried in both families, since the child took the first that accepted.
func (d destination) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	hosts := []string{d.host}
	loopbackByName := isLoopback(d.host) && net.ParseIP(d.host) == nil
	if loopbackByName || d.host == "127.0.0.1" {
		hosts = []string{"127.0.0.1", "::1"}
	} else if d.host == "::1" {
		hosts = []string{"::1", "127.0.0.1"}
	}
	var first error
	for _, host := range hosts {
		conn, err := dialer.DialContext(ctx, "tcp", hostPort(host, d.port))
		if err == nil {
			return conn, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}
