//go:build linux

package tools

func wrappedAgentProgram([]string) {}
