package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// raiseLoopback brings lo up and makes every address local to it.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const lo = 1 // its index in every new namespace
	device := attribute(unix.RTA_OIF, words(lo))
	own := ownAddress.AsSlice()
	localRoute := func(family byte) []byte { // struct rtmsg
		return []byte{
			family, 0, 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_BOOT, unix.RT_SCOPE_HOST, unix.RTN_LOCAL,
			0, 0, 0, 0,
		}
	}
	up := words(0, lo, unix.IFF_UP, unix.IFF_UP) // struct ifinfomsg
	if err := netlink(fd, unix.RTM_SETLINK, 0, up); err != nil {
		return err
	}
	// With no address but 127.0.0.1, getaddrinfo would take the machine to have no IPv4.
	address := append([]byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, words(lo)...) // struct ifaddrmsg
	if err := netlink(fd, unix.RTM_NEWADDR, unix.NLM_F_CREATE, address, attribute(unix.IFA_LOCAL, own)); err != nil {
		return err
	}
	// This one only lets stray IPv6 packets be named, and the kernel may lack IPv6.
	_ = netlink(fd, unix.RTM_NEWROUTE, unix.NLM_F_CREATE, localRoute(unix.AF_INET6), device)
	source := attribute(unix.RTA_PREFSRC, own)
	return netlink(fd, unix.RTM_NEWROUTE, unix.NLM_F_CREATE, localRoute(unix.AF_INET), device, source)
}

// netlink sends one request and returns the kernel's verdict.
func netlink(fd int, kind, flags uint16, parts ...[]byte) error {
	body := slices.Concat(parts...)
	header := words(uint32(unix.SizeofNlMsghdr+len(body)), 0, 0, 0)
	binary.NativeEndian.PutUint16(header[4:], kind)
	binary.NativeEndian.PutUint16(header[6:], flags|unix.NLM_F_REQUEST|unix.NLM_F_ACK)
	if _, err := unix.Write(fd, append(header, body...)); err != nil {
		return err
	}
	answer := make([]byte, 512)
	if _, err := unix.Read(fd, answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

// attribute makes a struct rtattr. The length of value must be a multiple of four.
func attribute(kind uint16, value []byte) []byte {
	header := binary.NativeEndian.AppendUint16(nil, uint16(unix.SizeofRtAttr+len(value)))
	return append(binary.NativeEndian.AppendUint16(header, kind), value...)
}

func words(values ...uint32) (out []byte) {
	for _, value := range values {
		out = binary.NativeEndian.AppendUint32(out, value)
	}
	return out
}
