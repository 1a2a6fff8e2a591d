//go:build unix

package action

import "syscall"

// become replaces this process with the program, which so gets its streams and its signals.
func (a *app) become(path string, argv []string) error { return syscall.Exec(path, argv, a.Environ) }
