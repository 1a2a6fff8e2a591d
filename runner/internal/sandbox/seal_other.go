//go:build !linux

package sandbox

import (
	"errors"
	"runtime"
)

// Probe says why a process cannot be sealed here.
func Probe(*CA, *Keepers) error {
	return errors.New("network namespaces need Linux, and this is " + runtime.GOOS)
}

func (*Enclosure) openSealed(*View) error { return Probe(nil, nil) }

// ReplacesFolder is false here, where there is no View.
func ReplacesFolder(string) bool { return false }

func startSealed(Spec, *router) (*tree, network, error) { return nil, nil, Probe(nil, nil) }
