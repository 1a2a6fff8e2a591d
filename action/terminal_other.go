//go:build !windows

package action

import "os"

func enableEscapes(*os.File) bool { return true }
