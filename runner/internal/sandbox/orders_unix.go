//go:build unix

package sandbox

import (
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A tree begins with these descriptors, which Retake sends to a keeper's inbox.
const (
	stdinFD = iota
	stdoutFD
	stderrFD
	controlFD // carries the orders, then requests and replies; when it closes, the tree is killed
	statusFD  // the keeper writes the agent's exit code here, once nothing of the tree is left
	treeFDs
)

// After its orders, a keeper takes requests of one byte.
const (
	requestTerminate = 'T'
	requestSocket4   = '4'
	requestSocket6   = '6'
)

// orders tell a keeper what to run.
type orders struct {
	command
	sealed bool
	mounts []string // pairs: a file, and the path that it covers
}

// encode joins the strings with NUL, which none can hold, so that bytes that are not UTF-8 survive.
func (o orders) encode() []byte {
	fields := []string{strconv.FormatBool(o.sealed), o.path, o.dir}
	for _, list := range [][]string{o.argv, o.env, o.mounts} {
		fields = append(fields, strconv.Itoa(len(list)))
		fields = append(fields, list...)
	}
	return frame(strings.Join(fields, "\x00"))
}

func frame(text string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
}

func readOrders(control io.Reader) (orders, error) {
	header := make([]byte, 4)
	if _, err := io.ReadFull(control, header); err != nil {
		return orders{}, err
	}
	body := make([]byte, binary.BigEndian.Uint32(header))
	if _, err := io.ReadFull(control, body); err != nil {
		return orders{}, err
	}
	fields := strings.Split(string(body), "\x00")
	o := orders{sealed: fields[0] == "true", command: command{path: fields[1], dir: fields[2]}}
	fields = fields[3:]
	for _, list := range []*[]string{&o.argv, &o.env, &o.mounts} {
		n, err := strconv.Atoi(fields[0])
		if err != nil {
			return orders{}, err
		}
		*list = fields[1 : 1+n]
		fields = fields[1+n:]
	}
	return o, nil
}

// rightsSpace holds the descriptors of any one message.
func rightsSpace() []byte { return make([]byte, unix.CmsgSpace(16*4)) }

func parseRights(rights []byte) ([]int, error) {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}
