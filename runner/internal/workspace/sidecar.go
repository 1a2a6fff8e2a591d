package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/suite"
)

// A sidecar is a server that runs beside one take's agent.
type sidecar struct {
	suite.Sidecar
	process *sandbox.Process
	log     *sandbox.Tail
}

func (s *sidecar) failure(format string, args ...any) *Failure {
	return &Failure{
		Reason: fmt.Sprintf("the sidecar %q ", s.Name) + fmt.Sprintf(format, args...),
		Next:   `read its log, and check its entry under "sidecars"`,
		Log:    s.log.String(),
	}
}

// StartSidecars starts each sidecar once the one before it is ready. The error is a *Failure.
func (t *Take) StartSidecars(ctx context.Context) error {
	for _, config := range t.checkout.Sidecars {
		s := &sidecar{Sidecar: config, log: sandbox.NewTail(keptLog)}
		var err error
		s.process, err = t.box.Start(ctx, t.program(s.Command, s.log))
		if err != nil {
			return s.failure("did not start: %v", err)
		}
		t.sidecars = append(t.sidecars, s)
		if err := t.await(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Take) await(ctx context.Context, s *sidecar) error {
	const pause = 15 * time.Millisecond
	defer waiting.For(ctx, fmt.Sprintf("the sidecar %q", s.Name))()
	ctx, cancel := context.WithTimeout(ctx, t.checkout.Timeout)
	defer cancel()
	var lastReason error
	for {
		notReady := t.probe(ctx, s)
		if notReady == nil {
			return nil
		}
		if ctx.Err() == nil || lastReason == nil {
			lastReason = notReady
		}
		select {
		case <-s.process.Done():
			return s.failure("did not start: %s", exitOf(s.process))
		case <-ctx.Done():
			return s.failure("was not ready within %s: %v", t.checkout.Timeout, lastReason)
		case <-time.After(pause):
		}
	}
}

// probe returns nil if the sidecar's port is open and its ready command succeeds.
func (t *Take) probe(ctx context.Context, s *sidecar) error {
	if s.Port != 0 {
		conn, err := t.box.Dial(ctx, s.Port)
		if err != nil {
			return fmt.Errorf("nothing listens on port %d", s.Port)
		}
		conn.Close()
	}
	if s.Ready == nil {
		return nil
	}
	code, output, err := t.Run(ctx, s.Ready, nil)
	if err == nil && code != 0 {
		err = fmt.Errorf("its ready command exited with status %d (%q)", code, output)
	}
	return err
}

func exitOf(process *sandbox.Process) string {
	code, _ := process.Wait() // its output goes to memory, which cannot fail
	if code < 0 {
		return "it was ended by a signal"
	}
	return fmt.Sprintf("it exited with status %d", code)
}

// SidecarFailure returns a *Failure if a sidecar has ended before the agent did.
func (t *Take) SidecarFailure() error {
	for _, s := range t.sidecars {
		select {
		case <-s.process.Done():
			return s.failure("ended during the take: %s", exitOf(s.process))
		default:
		}
	}
	return nil
}

// setupFactor is how many times a take's timeout a setup command may take.
const setupFactor = 15

// setUp runs the sidecars' setup commands in a workspace of their own, and returns a start that holds what they
// left there. It keeps those files in dir.
func (c *Checkout) setUp(ctx context.Context, s *start, workDir, dir string) (*start, error) {
	t, err := c.open(ctx, c.OfflineSpec(), s, workDir, Place{})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	t.Disconnect()
	for _, config := range c.Sidecars {
		if config.Setup == nil {
			continue
		}
		sidecar := &sidecar{Sidecar: config, log: sandbox.NewTail(keptLog)}
		done := waiting.For(ctx, fmt.Sprintf("the setup of the sidecar %q", config.Name))
		code, err := t.box.Run(ctx, t.program(config.Setup, sidecar.log), setupFactor*c.Timeout)
		done()
		if err == nil && code != 0 {
			err = fmt.Errorf("exit status %d", code)
		}
		if err != nil {
			return nil, sidecar.failure("could not be set up: %v", err)
		}
	}
	next, err := t.keep(dir)
	if err != nil {
		return nil, fmt.Errorf("keep what the sidecars' setup made: %w", err)
	}
	return next, nil
}

// keep returns a start from which a take finds the workspace as it is now.
func (t *Take) keep(dir string) (*start, error) {
	touched, err := t.touched()
	if err != nil {
		return nil, err
	}
	next := *t.start
	next.setUp = pathSet{}
	for _, path := range touched {
		if added := firstMissing(t.before, path); added != "" && isFolder(filepath.Join(t.after, added)) {
			next.setUp[added] = true
		}
	}
	if next.original != "" {
		next.original = dir
		return &next, copyTree(t.after, dir)
	}
	next.files = tree{layers: append([]string{dir}, next.files.layers...), hide: slices.Clone(next.files.hide)}
	layer := copier{from: t.after, to: dir}
	err = os.Mkdir(dir, 0o755)
	for _, path := range touched {
		if exists(filepath.Join(t.after, path)) {
			err = errors.Join(err, layer.copy(path))
		} else {
			next.files.hide = append(next.files.hide, path)
		}
	}
	return &next, err
}
