package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/suite"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the manifest's JSON Schema, for editors",
		Example: "  retake schema > retake.schema.json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := a.Stdout.Write(suite.Schema())
			return err
		},
	}
}
