//go:build unix

package sandbox

import (
	"encoding/binary"
	"io"
	"slices"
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
	requestKeeper    = 'K'
)

// orders tell a keeper what to run. If the command has no path, the keeper finds the program.
type orders struct {
	command
	kind keeperKind
	// holdsOnly asks for the namespaces alone, with no program.
	holdsOnly bool
	covers    []string // pairs: a file, and the path that it covers
	view      []Mount
}

func (o orders) sealed() bool { return o.kind != plainKeeper }

// encode writes lists of strings, each after its length. It joins them with NUL, which none can hold, so that
// bytes that are not UTF-8 survive.
func (o orders) encode() []byte {
	lists := [][]string{{string(o.kind), strconv.FormatBool(o.holdsOnly), o.path, o.dir}, o.argv, o.env, o.covers}
	for _, m := range o.view {
		lists = append(lists, []string{m.Name, strconv.FormatBool(m.MayBeGone)}, m.Layers, m.Hide, m.Targets)
	}
	var fields []string
	for _, list := range lists {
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
	var lists [][]string
	for fields := strings.Split(string(body), "\x00"); len(fields) > 0; {
		n, err := strconv.Atoi(fields[0])
		if err != nil {
			return orders{}, err
		}
		lists = append(lists, fields[1:1+n])
		fields = fields[1+n:]
	}
	head := lists[0]
	o := orders{
		kind: keeperKind(head[0]), holdsOnly: head[1] == "true", covers: lists[3],
		command: command{path: head[2], dir: head[3], argv: lists[1], env: lists[2]},
	}
	for m := range slices.Chunk(lists[4:], 4) {
		mount := Mount{Name: m[0][0], MayBeGone: m[0][1] == "true", Layers: m[1], Hide: m[2], Targets: m[3]}
		o.view = append(o.view, mount)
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
