//go:build unix

package tempdir

import (
	"io/fs"
	"os"
	"syscall"
)

func belongsToUser(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
