package sandbox

import "errors"

// Probe says why a process cannot be sealed here.
func Probe() error { return errors.New("this build cannot seal the network") }

func startSealed(Spec, *router) (*tree, network, error) { return nil, nil, Probe() }

func buildSeal([]string) ([]int, error) { return nil, Probe() }
