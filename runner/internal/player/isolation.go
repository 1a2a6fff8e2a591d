package player

import (
	"fmt"
	"os"
	"sync"

	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tempdir"
	"github.com/retake/retake/suite/trace"
)

// isolation is how commands are kept from the network on this machine. It is set up when the first one needs it.
type isolation struct {
	once sync.Once
	err  error

	ca      *sandbox.CA
	keepers sandbox.Keepers
	// unsealed says why there is no seal, or is empty.
	unsealed string
	// shim is the folder that puts this program on the agent's PATH.
	shim string
	// scratch holds the shim, and each take's file of turns.
	scratch *tempdir.Dir
}

// setUp takes the setting "auto", "required" or "off".
func (i *isolation) setUp(setting string) error {
	i.once.Do(func() { i.err = i.prepare(setting) })
	return i.err
}

func (i *isolation) prepare(setting string) error {
	var err error
	i.ca, err = sandbox.NewCA()
	if err != nil {
		return err
	}
	if setting == "off" {
		i.unsealed = "isolation is off"
	} else if err := sandbox.Probe(i.ca, &i.keepers); err != nil {
		if setting == "required" {
			return fmt.Errorf("isolation is required, but the network cannot be sealed here: %w", err)
		}
		i.unsealed = err.Error()
	}
	i.scratch, err = tempdir.Make(os.TempDir(), "bin")
	if err != nil {
		return err
	}
	i.shim, err = mcp.LinkShim(i.scratch.Path)
	return err
}

func (i *isolation) sealed() bool { return i.unsealed == "" }

func (i *isolation) traffic() trace.Traffic {
	if i.sealed() {
		return trace.TrafficSealed
	}
	return trace.TrafficProxy
}

func (i *isolation) close() {
	if i.ca == nil {
		return
	}
	i.keepers.Close()
	_ = i.ca.Close()
	_ = i.scratch.Remove()
}

// Unsealed says why the commands that were prepared have no seal, or returns "".
func (p *Player) Unsealed() string { return p.isolation.unsealed }
