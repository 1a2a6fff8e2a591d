package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A scene is a case with its recording, ready for takes.
type scene struct {
	*suite.Case
	recording *tape.Recording
	// byJudge marks a failure that only a judge's finding can show.
	byJudge bool
}

// open reads a case's recording, and refuses a case that could not fail.
func (st *studio) open(c *suite.Case, agent *candidate) (*scene, error) {
	t, err := st.suite.Read(c, c.Recording())
	if err != nil {
		return nil, err
	}
	if !reflect.ValueOf(st.suite.Redaction).IsZero() {
		t = st.redactor.Trace(t) // the suite's rules may be newer than the trace
	}
	fail := func(format string, args ...any) (*scene, error) {
		return nil, fmt.Errorf("%s:%d:%d: case %q: %s", st.suite.Path, c.Line, c.Column, c.Name, fmt.Sprintf(format, args...))
	}
	recording, err := tape.Open(t, &st.suite.Rules, c.Stubs)
	if err != nil {
		return fail("%s: %v", c.Recording(), err)
	}
	sc := &scene{Case: c, recording: recording}
	// A recorded crash shows the failure by itself, but only a command can crash again.
	if c.Kind == suite.Failure && c.Fixed == "" && (t.End.Fault == "" || agent != nil && agent.prompt != nil) {
		checks := verdict.Expect(&st.suite.Rules, t, c.Expect)
		sc.byJudge = !slices.ContainsFunc(checks, func(check verdict.Check) bool { return !check.Met })
		if len(c.Expect) == 0 {
			return fail(`a failure needs expectations that its own recording fails; add "expect:" with calls, never or says`)
		} else if len(checks) == len(c.Expect) && sc.byJudge {
			return fail("%s; %s", showsNothing.Reason, showsNothing.Next)
		}
	}
	return sc, nil
}

var showsNothing = verdict.Problem{
	Reason: "its own recording meets every expectation, so nothing would show the failure",
	Next:   "expect what the fixed agent does instead",
}

// A slate says which take of a case this is.
type slate struct {
	// number starts at 1. Each number has its own saved answers.
	number int
	// liveFrom is the first recorded step whose answer must not be served, or 0.
	liveFrom int
	// computed marks the recorded calls whose local result goes to the model as it is.
	computed map[int]bool
}

// A take is one replay, judged.
type take struct {
	*verdict.Take
	verdict.Judgement
	// session's Redactor has learned the take's secrets.
	session *gateway.Session
	number  int
	// restarted says that it had to be live from its first request.
	restarted bool
}

// take replays a scene once against a candidate.
func (st *studio) take(ctx context.Context, c *candidate, sc *scene, slate slate) (*take, error) {
	if st.Mode == "live" {
		slate.liveFrom = 1
	}
	config := gateway.Config{
		Suite: st.suite, Case: sc.Name, Recording: sc.recording, Input: sc.recording.Trace.Input, Live: st.live, Redactor: st.redactor,
		Volatile: c.volatile, Take: slate.number, LiveFrom: slate.liveFrom, Fresh: st.Mode == "live", Computed: slate.computed,
		MaxSteps: cmp.Or(st.MaxSteps, 3*len(sc.recording.Models)+20),
	}
	session, made, err := st.play(ctx, c, config)
	restarted := err == nil && made.Restart
	if restarted {
		config.LiveFrom = 1
		first := made
		if session, made, err = st.play(ctx, c, config); err == nil {
			made.Notes = append(made.Notes, "The provider refused state from the recording, so the take was made again, live from its first request.")
			made.Cost.Add(first.Cost)
		}
	}
	if err != nil {
		return nil, err
	}
	t := &take{Take: made, session: session, number: slate.number, restarted: restarted}
	st.consult(ctx, sc, t)
	t.Outage = t.Outage || ctx.Err() != nil && t.Problems != nil
	st.judge(sc, t)
	return t, nil
}

func (st *studio) play(ctx context.Context, c *candidate, config gateway.Config) (*gateway.Session, *verdict.Take, error) {
	if c.prompt == nil {
		return st.runCommand(ctx, c, config)
	}
	session, made := st.runPrompt(ctx, c, config)
	return session, made, nil
}

// judge fills in the take's judgement. A take that only repeats its recording
// shows nothing of itself in a report, which spares most takes the redaction.
func (st *studio) judge(sc *scene, t *take) {
	recording := sc.recording.Trace
	if t.LiveFrom == 0 && t.Trace.End.Fault != trace.Looped { // such a take can be too large to judge twice
		t.Judgement = verdict.Judge(&st.suite.Rules, sc.Case, recording, t.Take)
	}
	if t.Case.Outcome != verdict.Same {
		t.Trace, recording = t.session.Redactor.Trace(t.Trace), t.session.Redactor.Trace(recording)
		t.Judgement = verdict.Judge(&st.suite.Rules, sc.Case, recording, t.Take)
	}
	if end := t.Trace.End; end.Fault != "" && end.Fault != trace.Stopped && !strings.Contains(t.Case.Reason, end.Detail) && t.Case.Outcome != verdict.Same {
		t.Case.Notes = slices.Insert(t.Case.Notes, 0, "The take did not reach its end: "+end.Detail+".")
	}
	if t.Trace.End.Fault == trace.Looped {
		abridge(t.Case.Diff)
	}
	t.Case.Cost.Take, t.Case.Cost.Recording = size(t.Trace), size(recording)
	if t.Case.Outcome != verdict.Same || t.Touched {
		t.Case.Input = t.session.Redactor.Text(sc.input(&t.Case))
	}
}

// abridge keeps a flood out of the reports. The take itself still holds it.
func abridge(lines []diff.Line) {
	const longest = 64 << 10
	brief := func(value trace.JSON) trace.JSON {
		if len(value) <= longest {
			return value
		}
		return trace.String(fmt.Sprintf("(%d KiB, left out)", len(value)>>10))
	}
	for _, line := range lines {
		if line.Old != nil {
			continue
		}
		if line.New.Args = brief(line.New.Args); line.New.Result != nil {
			result := *line.New.Result
			result.Content, line.New.Result = brief(result.Content), &result
		}
	}
}

func size(t *trace.Trace) verdict.Size {
	requests, tokens := t.Usage()
	return verdict.Size{Requests: requests, Tokens: tokens.Input + tokens.Output}
}

// input returns what the user said in the turn where the case first misses the
// gate, or else first differs.
func (sc *scene) input(c *verdict.Case) string {
	turn, line := 1, c.Divergence
	if c.Gating != nil {
		line = c.Gating[0]
	}
	if line > 0 {
		turn = cmp.Or(c.Diff[line-1].Old, c.Diff[line-1].New).Turn
	}
	turns := sc.recording.Trace.Input
	for _, step := range sc.recording.Models {
		if len(turns) == 0 && step.Parent == 0 && step.Turn == turn {
			turns = sc.recording.Conversation(step).UserTurns()
		}
	}
	if len(turns) == 0 {
		return ""
	}
	return turns[min(max(turn, 1), len(turns))-1]
}

var errOutOfTime = errors.New("out of time")

// cutShort is the problem of a take that the end of the whole run has ended.
func (st *studio) cutShort(ctx context.Context) verdict.Problem {
	if errors.Is(context.Cause(ctx), errOutOfTime) {
		spent := st.live.Budget.OutOfTime()
		return verdict.Problem{Reason: spent.Reason, Next: spent.Next}
	}
	return verdict.Problem{Reason: "the run was interrupted", Next: "run it again"}
}
