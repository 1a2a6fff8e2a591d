package action

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in a released binary.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Retake's version",
		Example: "  retake version",
		Args:    takes(0, 0),
		Run:     func(*cobra.Command, []string) { a.Printf("retake %s", version()) },
	}
}
