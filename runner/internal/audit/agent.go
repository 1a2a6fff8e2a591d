package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (a *audit) checkAgent() {
	s := a.suite
	agent := s.Agent
	isPrompt := agent.Prompt != "" || agent.Tools != "" || agent.Model != "" || agent.Params != nil
	switch {
	case len(agent.Command) == 0 && !isPrompt:
		a.block(s.Path+": the suite has no agent", `add "agent: {command: [...]}" or "agent: {prompt: FILE}"`)
	case len(agent.Build) > 0: // the build may make the command
		a.checkProgram(agent.Build[0])
	case len(agent.Command) > 0:
		a.checkProgram(agent.Command[0])
	}
	for _, file := range []string{agent.Prompt, agent.Tools} {
		if _, err := os.Stat(s.Abs(file)); file != "" && err != nil {
			a.block(a.at(agent.Line, "the agent's file %s is missing", file), "create it, or correct its path")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(agent.Env)) {
		if a.looksSecret(name, agent.Env[name]) {
			a.advise(a.at(agent.Line, "the agent's env holds what looks like a secret"),
				"revoke it if it is real; a replay needs only a made-up value", name)
		}
	}
	if s.AllowDrift {
		a.advise(
			`"drift: allow" lets another revision of the model answer, so a difference may not come from your change`,
			"remove it, and record the cases again when their model retires")
	}
}

// looksSecret reports whether a variable's value would be redacted in a trace.
func (a *audit) looksSecret(name, value string) bool {
	if strings.HasPrefix(value, "$") { // it only names another variable
		return false
	}
	field, _ := json.Marshal(map[string]string{name: value})
	return !bytes.Equal(a.redactor.JSON(field), field)
}

func (a *audit) checkProgram(name string) {
	places := []string{name}
	if strings.ContainsAny(name, `/\`) {
		places = []string{a.suite.Abs(name)}
	} else {
		for _, dir := range filepath.SplitList(a.suite.Agent.Env["PATH"]) {
			places = append(places, filepath.Join(a.suite.Abs(dir), name))
		}
	}
	for _, place := range places {
		if _, err := exec.LookPath(place); err == nil {
			return
		}
	}
	a.block(a.at(a.suite.Agent.Line, "the agent's program %q is missing, or not executable", name),
		"install it, or correct the command; a path is relative to the manifest")
}

func (a *audit) checkIsolation() {
	if len(a.suite.Agent.Command) == 0 {
		return
	}
	const risk = "a tool that ignores the proxy variables reaches its real service"
	if a.machine.Isolation == "off" {
		a.advise("isolation is off, so "+risk, `set "isolation" to auto or required`)
		return
	}
	err := a.machine.CanSeal()
	switch {
	case err == nil:
	case a.machine.Isolation == "required":
		a.block(fmt.Sprintf("isolation is required, and this machine cannot seal the network: %v", err),
			`run on Linux with user namespaces, or set "isolation" to auto`)
	default:
		a.advise(fmt.Sprintf("this machine cannot seal the network (%v), so %s", err, risk),
			"run on Linux with user namespaces, or wrap the tools that write")
	}
}
