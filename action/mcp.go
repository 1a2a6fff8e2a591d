package action

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/runner"
)

func (a *app) mcpCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "mcp [flags] -- SERVER...",
		Short: "Record and replay an MCP server that speaks over stdio",
		Long: `Put this before the command that starts an MCP server, where your agent
configures it. A recording then holds the server's answers, and a replay gives
them without starting the server. Outside a take it only runs the server.`,
		Example: `  retake mcp -- npx -y @modelcontextprotocol/server-filesystem ./data
  retake mcp --name orders -- python3 orders_server.py`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, argv []string) error {
			shim := runner.Shim{
				Name: name, Argv: argv, Environ: a.Environ,
				Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr,
			}
			code, err := shim.Serve(cmd.Context())
			switch {
			case errors.Is(err, runner.ErrNoTake):
				return a.runServer(argv)
			case cmd.Context().Err() != nil:
				return nil // a signal is how clients end a server
			case err != nil:
				return &status.Error{Code: status.Undecided, Err: fmt.Errorf("retake mcp: %w", err)}
			case code < 0:
				return status.Exit(status.Fail)
			}
			return status.Exit(code)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&name, "name", "", "the server's `NAME` in traces (default: made from its command)")
	return cmd
}

func (a *app) runServer(argv []string) error {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = a.become(path, argv)
	}
	if _, exited := errors.AsType[*status.Error](err); err == nil || exited {
		return err
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	return fmt.Errorf("retake mcp: the server %q cannot be started: %w; check the command after \"--\"", argv[0], err)
}
