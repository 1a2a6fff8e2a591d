package sandbox

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A sharedSeal is a seal that several trees share. Its own tree runs no program: its keeper holds the namespaces,
// and starts a further keeper inside them for each program.
type sharedSeal struct {
	*seal
	// inner holds the idle keepers inside the namespaces.
	inner Keepers
	// storage is the View's, or nil.
	storage *os.File
}

func (e *Enclosure) openSealed(view *View) error {
	c, err := describe(e.spec, SealedGateway, "")
	if err != nil {
		return err
	}
	o := orders{command: command{bundle: c.bundle}, kind: sealedKeeper, holdsOnly: true}
	if view != nil {
		o.view = view.Mounts
		if view.NotRoot && os.Geteuid() == 0 {
			o.kind = nobodyKeeper
		}
	}
	t, files, err := startSealedTree(o, Spec{CA: e.spec.CA, Keepers: e.spec.Keepers})
	if err != nil {
		return err
	}
	s := &sharedSeal{seal: newSeal(e.router, t, c.bundle)}
	if view != nil && len(files) > 0 {
		s.storage = files[0]
		files = files[1:]
		s.sockets = map[string]bool{}
		e.folders = descriptorPath(int(s.storage.Fd()))
		for _, port := range view.Ports {
			s.claim(ownPort{unix.IPPROTO_TCP, port})
		}
	}
	if err := s.attach(files); err != nil {
		s.drain()
		s.close()
		return err
	}
	e.site = s
	e.gateway = SealedGateway
	return nil
}

func (s *sharedSeal) startTree(c command, spec Spec) (*tree, error) {
	spec.Keepers = &s.inner
	t, _, err := startKept(orders{command: c}, spec, s.newInnerKeeper)
	return t, err
}

func (s *sharedSeal) newInnerKeeper() (*keeper, error) {
	files, err := s.tree.ask([]byte{requestKeeper})
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, errTooManyFiles
	}
	inbox, err := unixConn(files[0])
	return &keeper{inbox: inbox}, err
}

// drain leaves the supervisor at work, since the system calls of the programs that follow still wait for it.
func (s *sharedSeal) drain() { s.disconnect() }

func (s *sharedSeal) close() {
	s.inner.Close()
	s.tree.kill()
	_, _ = s.tree.wait() // it ran no program
	s.tree.close()
	s.stopSupervisor()
	if s.storage != nil {
		s.storage.Close()
	}
}

// startInnerKeeper runs in a sealed keeper. It starts another keeper in the calling thread's namespaces, and returns
// Retake's end of that one's inbox.
func startInnerKeeper() (int, error) {
	ends, err := rawSocketPair()
	if err != nil {
		return 0, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(ends[1])
	_, err = syscall.ForkExec("/proc/self/exe", []string{keeperName}, &syscall.ProcAttr{
		Env:   keeperEnvironment,
		Files: []uintptr{stdinFD, stdoutFD, stderrFD, inboxFD: uintptr(ends[1])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, errors.Join(errNoKeeper, err, unix.Close(ends[0]))
	}
	return ends[0], nil
}
