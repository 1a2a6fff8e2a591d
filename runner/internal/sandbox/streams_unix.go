//go:build unix

package sandbox

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// streams are a tree's stdin, stdout and stderr. They do for a keeper's child what exec.Cmd does for its own.
type streams struct {
	theirs [3]*os.File
	// opened are those of theirs that must be closed here, and ours the other ends of the pipes among them.
	opened, ours []*os.File
	feed         func()
	drains       []func() error
	draining     errgroup.Group
}

func (s *streams) open(spec Spec) (err error) {
	s.theirs[stdinFD], err = s.input(spec.Stdin)
	if err != nil {
		return err
	}
	s.theirs[stdoutFD], err = s.output(spec.Stdout)
	if err != nil {
		return err
	}
	if spec.Stderr == spec.Stdout { // one pipe keeps the order, and the writer from two goroutines
		s.theirs[stderrFD] = s.theirs[stdoutFD]
		return nil
	}
	s.theirs[stderrFD], err = s.output(spec.Stderr)
	return err
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	switch from := from.(type) {
	case nil:
		return s.null()
	case *os.File:
		return from, nil
	}
	theirs, ours, err := os.Pipe()
	s.opened = append(s.opened, theirs)
	s.ours = append(s.ours, ours)
	s.feed = func() {
		_, _ = io.Copy(ours, from) // the child need not read its input
		ours.Close()
	}
	return theirs, err
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	switch to := to.(type) {
	case nil:
		return s.null()
	case *os.File:
		return to, nil
	}
	ours, theirs, err := os.Pipe()
	s.opened = append(s.opened, theirs)
	s.ours = append(s.ours, ours)
	s.drains = append(s.drains, func() error {
		defer ours.Close() // or after an error the child would block on a full pipe
		if _, err := io.Copy(to, ours); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return lostOutput(err)
		}
		return nil
	})
	return theirs, err
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.opened = append(s.opened, file)
	return file, err
}

// start begins to copy, once the agent has its ends.
func (s *streams) start() {
	for _, file := range s.opened {
		file.Close()
	}
	if s.feed != nil {
		go s.feed() // nobody waits for it, since its reader may block for ever
	}
	for _, drain := range s.drains {
		s.draining.Go(drain)
	}
}

// wait returns once the ended tree's output has been copied.
func (s *streams) wait() error {
	for _, file := range s.ours {
		_ = file.SetReadDeadline(time.Now().Add(outputGrace)) // it may be closed already
	}
	return s.draining.Wait()
}

func (s *streams) close() {
	for _, file := range append(s.opened, s.ours...) {
		file.Close()
	}
}
