package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Init must be the first call in main and in TestMain. Windows needs no helper process.
func Init() {}

// Keepers holds nothing here.
type Keepers struct{}

// Close does nothing.
func (*Keepers) Close() {}

// A tree is an agent in a job object, which Windows ends when Retake's handle closes, however that comes about.
type tree struct {
	cmd     *exec.Cmd
	process windows.Handle

	mu     sync.Mutex
	job    windows.Handle // 0 once closed
	exited bool
	killed bool
}

func startTree(c command, spec Spec) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	// The agent starts suspended, so that it has no child before it is in the job.
	suspended := &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	t := &tree{job: job, cmd: &exec.Cmd{Path: c.path, Args: c.argv, Dir: c.dir, Env: c.env, SysProcAttr: suspended}}
	if err := launch(t.cmd, spec); err != nil {
		t.close()
		return nil, fmt.Errorf("cannot run %s: %w", c.path, err)
	}
	if err := t.adopt(); err != nil {
		_ = t.cmd.Process.Kill() // err says more
		_ = t.cmd.Wait()
		t.close()
		return nil, fmt.Errorf("put %s in a job object: %w", c.path, err)
	}
	return t, nil
}

// adopt puts the suspended agent in the job and lets it run.
func (t *tree) adopt() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE |
		windows.PROCESS_SUSPEND_RESUME | windows.SYNCHRONIZE
	t.process, err = windows.OpenProcess(access, false, uint32(t.cmd.Process.Pid))
	if err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(t.job, t.process); err != nil {
		return err
	}
	// os/exec keeps no handle to the first thread, which ResumeThread would need.
	resume := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
	if status, _, _ := resume.Call(uintptr(t.process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) terminate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.exited {
		// This fails without a console, and then the kill follows.
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.cmd.Process.Pid))
	}
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.killed = t.killed || !t.exited
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, 1) // closing the job ends it too
	}
}

func (t *tree) wait() (int, error) {
	_, _ = windows.WaitForSingleObject(t.process, windows.INFINITE) // cmd.Wait reports a failure
	t.mu.Lock()
	t.exited = true
	killed := t.killed
	t.mu.Unlock()
	t.kill()
	err := outputError(t.cmd.Wait())
	code := t.cmd.ProcessState.ExitCode()
	if killed || windows.NTStatus(code) == windows.STATUS_CONTROL_C_EXIT {
		code = -1
	}
	return code, err
}

func (t *tree) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.CloseHandle(t.job)
	t.job = 0
	if t.process != 0 {
		_ = windows.CloseHandle(t.process)
	}
}

// readable is false here: Windows resets the connections of a process that ends, so none is worth accepting late.
func readable(syscall.Conn) bool { return false }

// launch starts cmd on the streams of spec.
func launch(cmd *exec.Cmd, spec Spec) error {
	cmd.Stdout = spec.Stdout
	cmd.Stderr = spec.Stderr
	cmd.WaitDelay = outputGrace
	if _, isFile := spec.Stdin.(*os.File); isFile || spec.Stdin == nil {
		cmd.Stdin = spec.Stdin
		return cmd.Start()
	}
	// Left to copy stdin itself, cmd.Wait would wait for a reader that may block for ever.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, spec.Stdin) // the child need not read its input
		stdin.Close()
	}()
	return nil
}

// outputError keeps, of the errors of cmd.Wait, those that say nothing of how the process ended.
func outputError(err error) error {
	_, isExit := errors.AsType[*exec.ExitError](err)
	if err == nil || isExit || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return lostOutput(err)
}
