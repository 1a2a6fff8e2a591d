package sandbox

import (
	"context"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

const (
	dnsPort       = 53
	dnsTTL        = 3600
	lookupTimeout = 5 * time.Second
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
		t.addresses[name], t.names[t.last] = t.last, name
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
	d.host, d.aliases = address.String(), append([]string{address.String()}, t.hosts()[address]...)
	switch {
	case address.Is4() && address.IsLoopback() && address != ipv4Loopback: // 127.0.0.2 is a place of its own
	case isLocal(address):
		d.host = "localhost"
	case len(d.aliases) > 1:
		d.host = d.aliases[1]
	}
	return d
}

// answerQuery reads one DNS query, sent to whatever IPv4 address, and answers it from that address.
func (s *seal) answerQuery(fd int) {
	packet, control := make([]byte, 1500), make([]byte, unix.CmsgSpace(unix.SizeofInet4Pktinfo))
	n, controlLength, _, client, err := unix.Recvmsg(fd, packet, control, 0)
	var query dnsmessage.Message
	if err != nil || query.Unpack(packet[:n]) != nil || query.Response || len(query.Questions) != 1 {
		return
	}
	response := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
		Questions: query.Questions,
	}
	question := query.Questions[0]
	for _, record := range s.records(canonicalHost(question.Name.String()), question.Type) {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: dnsTTL}
		response.Answers = append(response.Answers, dnsmessage.Resource{Header: header, Body: record})
	}
	if packet, err = response.Pack(); err == nil {
		// The query's packet info, sent back, sets the source address. A client that hears nothing asks again.
		_ = unix.Sendmsg(fd, packet, control[:controlLength], client, 0)
	}
}

// records answers a question. Addresses are made up. The records that drivers use to find their servers
// (mongodb+srv) are looked up for real where a raw connection would be let through; all else is empty.
func (s *seal) records(name string, kind dnsmessage.Type) (records []dnsmessage.ResourceBody) {
	if kind == dnsmessage.TypeA {
		return append(records, &dnsmessage.AResource{A: s.names.address(name).As4()})
	}
	if kind != dnsmessage.TypeSRV && kind != dnsmessage.TypeTXT {
		return nil
	}
	to, allowed := s.router.allowed(destination{host: name, port: dnsPort})
	if !allowed && !s.router.spec.Open {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.router.ctx, lookupTimeout)
	defer cancel()
	if kind == dnsmessage.TypeSRV {
		_, services, _ := net.DefaultResolver.LookupSRV(ctx, "", "", name+".") // a failure is an empty answer
		for _, service := range services {
			if target, err := dnsmessage.NewName(service.Target); err == nil {
				records = append(records, &dnsmessage.SRVResource{Priority: service.Priority, Weight: service.Weight, Port: service.Port, Target: target})
			}
		}
	} else {
		texts, _ := net.DefaultResolver.LookupTXT(ctx, name+".")
		for _, text := range texts {
			record := new(dnsmessage.TXTResource)
			for ; len(text) > 255; text = text[255:] {
				record.TXT = append(record.TXT, text[:255])
			}
			record.TXT = append(record.TXT, text)
			records = append(records, record)
		}
	}
	if allowed || len(records) > 0 {
		s.router.report(to, true, whyLookup)
	}
	return records
}
