//go:build !linux

package sandbox

// Enclosing needs Linux's /proc, and finds nothing here.
func Enclosing(string) (value string, sealed, inside bool) { return "", false, false }
