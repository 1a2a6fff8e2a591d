// Package status holds Retake's exit codes, and the error that carries one.
package status

import "fmt"

// The exit codes.
const (
	Pass      = 0 // the gate holds
	Fail      = 1 // a regression
	Usage     = 2 // bad usage or input
	Undecided = 3 // could not judge
)

// An Error ends a command with a chosen exit code.
type Error struct {
	Code int
	// Err is nil if there is nothing more to print.
	Err error
}

func (e *Error) Error() string {
	if e.Err != nil {
		return e.Err.Error()
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func (e *Error) Unwrap() error { return e.Err }

// Exit returns the error that ends a command with code and prints nothing.
func Exit(code int) error {
	if code == Pass {
		return nil
	}
	return &Error{Code: code}
}
