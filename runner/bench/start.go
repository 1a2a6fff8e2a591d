//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/retake/retake/runner"
)

// nodeAgent is ./agent in JavaScript. It avoids fetch, which compiles its parser
// only once it has a connection, and so would do less in the bare namespace.
const nodeAgent = `const body = require("node:fs").readFileSync("request.json");
const url = process.env.OPENAI_BASE_URL + "/chat/completions";
require("node:http").request(url, {method: "POST"}, r => r.pipe(process.stdout)).end(body);
`

// start compares "retake version" with a program that does nothing.
func (b *bench) start() error {
	empty, err := b.build(".", "./empty")
	if err != nil {
		return err
	}
	costs, err := medians(b.starts,
		func() (cost, error) { return finish(command(b.dir, b.retake, "version"), 0) },
		func() (cost, error) { return finish(command(b.dir, empty), 0) })
	if err != nil {
		return err
	}
	b.table.atMost("`retake version` / an empty Go program", costs[0].wall, costs[1].wall, 4)
	return nil
}

// seal compares a whole take, of an agent that sends one request, with the same
// agent in a bare network namespace. Its request fails at once there.
func (b *bench) seal() error {
	if err := runner.CanSeal(); err != nil {
		b.table.note("Sealed take", "not run: "+err.Error())
		return nil
	}
	goAgent, err := b.build(".", "./agent")
	if err != nil {
		return err
	}
	if err := b.writeOneRequestSuite(b.path("seal")); err != nil {
		return err
	}
	if err := b.sealAgent("Go", goAgent); err != nil {
		return err
	}
	if _, err := exec.LookPath("node"); err != nil {
		b.table.note("Sealed take of a Node agent", "not run")
		return nil //nolint:nilerr // the table says so
	}
	return b.sealAgent("Node", "node", "agent.cjs")
}

// writeOneRequestSuite writes the Node agent, the request that it sends, and a trace of that for each take.
func (b *bench) writeOneRequestSuite(dir string) error {
	r := newRun(0, 1)
	recording, err := r.record(false)
	err = errors.Join(err, writeFile(filepath.Join(dir, "agent.cjs"), []byte(nodeAgent)))
	for body, t := range r.requests(nil) {
		if t != nil {
			err = errors.Join(err, writeFile(filepath.Join(dir, "request.json"), body))
		}
	}
	for n := range b.takes {
		err = errors.Join(err, writeFile(filepath.Join(dir, tracePath(n)), recording))
	}
	return err
}

func (b *bench) sealAgent(language string, argv ...string) error {
	manifest := b.path("seal", "retake.yaml")
	const format = "agent: {command: ['%s']}\ncases: [{baseline: traces/*.jsonl}]\n"
	if err := writeFile(manifest, fmt.Appendf(nil, format, strings.Join(argv, "', '"))); err != nil {
		return err
	}
	sealed := func() (cost, error) { return b.runSuite(manifest, b.takes, "--jobs", "1", "--isolation", "required") }
	bare := func() (total cost, _ error) {
		for range b.takes {
			cmd := command(b.path("seal"), argv...)
			cmd.Env = append(cmd.Env, "OPENAI_BASE_URL=http://127.0.0.1:61173/v1")
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
				UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
			}
			c, err := finish(cmd, 1)
			if err != nil {
				return c, err
			}
			total.wall += c.wall
		}
		return total, nil
	}
	costs, err := medians(b.repeats, sealed, bare)
	if err != nil {
		return err
	}
	each := time.Duration(b.takes)
	what := fmt.Sprintf("Sealed take of a %s agent / bare network namespace", language)
	b.table.atMost(what, costs[0].wall/each, costs[1].wall/each, 2)
	return nil
}
