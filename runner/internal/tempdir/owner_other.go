//go:build !unix

package tempdir

import "io/fs"

// belongsToUser holds for any file, since Windows gives each user a temporary folder of their own.
func belongsToUser(fs.FileInfo) bool { return true }
