package sandbox

import (
	"net/netip"
	"os"
	"strings"
	"sync"
)

var (
	ipv4Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	// ownAddress is the namespace's one address besides loopback. Names get those that follow it, in a range that
	// is set aside for benchmarks and so belongs to no real server.
	ownAddress = netip.AddrFrom4([4]byte{198, 18, 0, 1})
)

// isLocal reports whether an address means "this machine" inside the namespace.
func isLocal(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsLoopback() || address.IsUnspecified() || address == ownAddress
}

// A nameTable gives each host name an address of its own, so that a connection can be traced back to the name.
type nameTable struct {
	hosts func() map[netip.Addr][]string // the child finds these names without asking

	mu        sync.Mutex
	last      netip.Addr
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

func newNameTable() *nameTable {
	return &nameTable{
		last: ownAddress, addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{},
		hosts: sync.OnceValue(func() map[netip.Addr][]string {
			text, _ := os.ReadFile("/etc/hosts") // the child cannot read it either
			return parseHosts(string(text))
		}),
	}
}

func parseHosts(text string) map[netip.Addr][]string {
	hosts := map[netip.Addr][]string{}
	for line := range strings.Lines(strings.ToLower(text)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			if address, err := netip.ParseAddr(fields[0]); err == nil {
				hosts[address] = append(hosts[address], fields[1:]...)
			}
		}
	}
	return hosts
}

func (t *nameTable) address(name string) netip.Addr {
	if machine, _ := os.Hostname(); isLoopback(name) || name == canonicalHost(machine) {
		return ipv4Loopback
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.addresses[name]; !ok {
		t.last = t.last.Next()
		t.addresses[name] = t.last
		t.names[t.last] = name
	}
	return t.addresses[name]
}

// destination names the place that the child meant by an address.
func (t *nameTable) destination(target netip.AddrPort) destination {
	address := target.Addr().Unmap()
	t.mu.Lock()
	name, handedOut := t.names[address]
	t.mu.Unlock()
	d := destination{host: name, port: int(target.Port())}
	if handedOut {
		return d
	}
	d.host = address.String()
	d.aliases = append([]string{address.String()}, t.hosts()[address]...)
	switch {
	case address.Is4() && address.IsLoopback() && address != ipv4Loopback: // 127.0.0.2 is a place of its own
	case isLocal(address):
		d.host = "localhost"
	case len(d.aliases) > 1:
		d.host = d.aliases[1]
	}
	return d
}
