package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Fill is one case whose takes are to be repeated, so that its recording gains the reads that they lacked.
type Fill struct {
	Case *suite.Case
	// Takes is how many takes the last run made of it.
	Takes int

	// FillReads sets the rest.

	// Added describes the reads that the recording has gained.
	Added []string
	// Problems say what the case still lacks, and what to do about it.
	Problems []string
}

// LackedReads describes the reads of a judged case that the recording could not answer. Those that got the nearest
// recorded answer count only if that left the case undecided.
func LackedReads(c *verdict.Case) (lacked []string) {
	for _, l := range c.Diff {
		if l.New == nil || l.New.Result == nil {
			continue
		}
		nearestFailed := l.New.Result.From == trace.FromNearest && c.Takes.Held == 0
		read := tape.Query{Name: l.New.Tool, Args: trace.Canonical(l.New.Args)}.String()
		if (fill.Lacked(l.New) || nearestFailed) && !slices.Contains(lacked, read) {
			lacked = append(lacked, read)
		}
	}
	return lacked
}

// FillReads repeats the cases' takes with their new reads let through to the real services, and adds those to the
// recordings. No write is let through, and a request for a token only if login is set.
func FillReads(ctx context.Context, s *suite.Suite, fills []*Fill, login bool, o Options) error {
	if len(s.Agent.Command) == 0 {
		return errors.New(`the agent is a prompt, which runs no tools; paste the stub that "retake run" prints`)
	}
	run, err := newSession(s, o)
	if err != nil {
		return err
	}
	defer run.close()
	inTime, cancel := run.live.Budget.Within(ctx)
	defer cancel(nil)
	agent, err := run.player.Prepare(inTime, s, s.Agent)
	if err != nil {
		return err
	}
	progress := run.progress(len(fills))
	errs := make([]error, len(fills))
	crowd := run.crowd(s.Agent)
	run.live.Crowd = crowd
	var group sync.WaitGroup
	for i, f := range fills {
		crowd.Enter()
		group.Go(func() {
			defer crowd.Leave()
			errs[i] = run.fillCase(inTime, agent, f, login)
			progress(nil)
		})
	}
	group.Wait()
	return errors.Join(ctx.Err(), joinDistinct(errs))
}

// fillCase repeats a case's takes as the next run will make them: it stops after the first, if that one holds. Each
// take's reads are written at once, so that an interruption loses nothing.
func (s *session) fillCase(ctx context.Context, agent *player.Agent, f *Fill, login bool) error {
	for number := 1; number <= max(f.Takes, 1); number++ {
		if ctx.Err() != nil {
			f.Problems = append(f.Problems, new(doubt.OfEnd(ctx)).Error())
			break
		}
		c, err := s.open(f.Case, agent)
		if err != nil {
			return err
		}
		w := s.newReplay(agent, c, outcome.Options{Number: number})
		filled := &world.Fills{LogsIn: login}
		made, err := s.player.Fill(ctx, agent, c.Case, w, filled)
		if err != nil {
			return err
		}
		if err := s.addReads(f, filled.Entries); err != nil {
			return err
		}
		take := &outcome.Take{Take: made, Number: number, Redactor: w.Redactor}
		s.judge(c, take)
		problems := filled.Failures
		if problems == nil && take.Case.Outcome == verdict.Inconclusive {
			problems = []string{take.Case.Reason + "; " + take.Case.Next}
		}
		for _, problem := range problems {
			if !slices.Contains(f.Problems, problem) {
				f.Problems = append(f.Problems, problem)
			}
		}
		heldAtOnce := number == 1 && take.Case.Takes.Held == 1
		if heldAtOnce || take.Unjudged || filled.Failures != nil {
			break
		}
	}
	return nil
}

// addReads appends the steps of new reads to a case's recording, after its own.
func (s *session) addReads(f *Fill, entries []tape.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	file := f.Case.Recording()
	t, err := s.suite.Read(f.Case, file)
	if err != nil {
		return err
	}
	var added []string
	for _, entry := range entries {
		t.AddFilled(*entry.Step)
		added = append(added, describeRead(entry))
	}
	if err := trace.Write(s.suite.Abs(file), t, s.redactor); err != nil {
		return err
	}
	f.Added = append(f.Added, added...)
	return nil
}

func describeRead(entry tape.Entry) string {
	if entry.Step.HTTP == nil {
		return entry.String()
	}
	return fmt.Sprintf("%s (HTTP %d)", entry.Query, entry.Step.HTTP.Status)
}
