package player

import (
	"context"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Fill is Replay for a command whose new reads are performed for real, and added to fills.
func (p *Player) Fill(
	ctx context.Context, a *Agent, c *suite.Case, w *world.Replay, fills *world.Fills,
) (*verdict.Take, error) {
	a = a.For(c, w.Recording().Trace)
	return replayAnswering(ctx, c, w, func(w *world.Replay) (*verdict.Take, error) {
		forwarder := &gateway.Forwarder{Live: p.Live, Journal: w.Journal}
		startServer := func(ctx context.Context, server mcp.Server) (*sandbox.Process, error) {
			return p.startMCPServer(ctx, a, forwarder, server)
		}
		run := p.replayOf(a, c, w)
		run.gateway = gateway.Fill(world.NewFilling(w, fills), forwarder, startServer)
		run.adjustEnv = func(environ.Map) {} // a real read needs the real credentials
		return p.runCommand(ctx, run)
	})
}
