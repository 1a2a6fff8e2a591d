package sandbox

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// A watch is a raw socket that sees the packets which nothing will answer, so that they can be named: UDP, and the
// first packet of a TCP connection that was opened without the connect call of this architecture.
type watch struct{ family, protocol int }

var watches = []watch{
	{unix.AF_INET, unix.IPPROTO_UDP}, {unix.AF_INET, unix.IPPROTO_TCP},
	{unix.AF_INET6, unix.IPPROTO_UDP}, {unix.AF_INET6, unix.IPPROTO_TCP},
}

// snapLength holds the longest IPv4 header and the two ports.
const snapLength = 64

func (w watch) open() (int, error) {
	fd, err := unix.Socket(w.family, unix.SOCK_RAW|socketFlags, w.protocol)
	if err != nil {
		return 0, err
	}
	// X is where the transport header starts: an IPv4 raw socket gets the IP header too.
	start := unix.SockFilter{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH}
	if w.family == unix.AF_INET6 {
		start = unix.SockFilter{Code: unix.BPF_LDX | unix.BPF_IMM}
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
	}
	if w.protocol == unix.IPPROTO_UDP {
		return fd, err
	}
	const syn, ack = 0x02, 0x10
	filter := []unix.SockFilter{
		start,
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: 13}, // flags
		{Code: unix.BPF_ALU | unix.BPF_AND, K: syn | ack},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: syn, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_IND, K: 2}, // destination port
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: capturePort, Jt: 1},
		{Code: unix.BPF_RET, K: snapLength},
		{Code: unix.BPF_RET, K: 0},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return fd, errors.Join(err, unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program))
}

// watcher returns the function that reads and judges one packet of w.
func (s *seal) watcher(w watch) func(fd int) {
	packet := make([]byte, snapLength)
	control := make([]byte, unix.CmsgSpace(unix.SizeofInet6Pktinfo))
	return func(fd int) {
		_, controlLength, _, _, err := unix.Recvmsg(fd, packet, control, 0)
		if err != nil {
			return
		}
		var address netip.Addr
		ports := packet
		if w.family == unix.AF_INET {
			address = netip.AddrFrom4([4]byte(packet[16:]))
			headerLength := (packet[0] & 0x0f) * 4
			ports = packet[headerLength:]
		} else if controlLength >= unix.CmsgLen(unix.SizeofInet6Pktinfo) {
			address = netip.AddrFrom16([16]byte(control[unix.CmsgLen(0):]))
		}
		from := int(binary.BigEndian.Uint16(ports))
		to := netip.AddrPortFrom(address, binary.BigEndian.Uint16(ports[2:]))
		s.judgePacket(w, from, to)
	}
}

// judgePacket reports a packet, unless it is for the tree itself, for the gateway or for DNS.
func (s *seal) judgePacket(w watch, fromPort int, to netip.AddrPort) {
	toPort := int(to.Port())
	isUDP := w.protocol == unix.IPPROTO_UDP
	toTree := isLocal(to.Addr()) && s.owns(ownPort{w.protocol, toPort})
	toGateway := isLocal(to.Addr()) && toPort == gatewayPort
	isDNS := w.family == unix.AF_INET && (fromPort == dnsPort || toPort == dnsPort)
	switch {
	case isUDP && toTree: // the sender need not have bound its port, and an answer will go there
		s.claim(ownPort{w.protocol, fromPort})
	case isUDP && !isDNS:
		s.router.report(s.names.destination(to), false, whyUDP)
	case !isUDP && !toTree && !toGateway:
		s.router.report(s.names.destination(to), false, whyUndiverted)
	}
}
