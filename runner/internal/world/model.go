package world

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A modelAnswer is what a model request got.
type modelAnswer struct {
	trace.Model
	// conversation is the request as the model had it, with the recording's volatile values.
	conversation *wire.Conversation
	// recorded is the step that answered, or nil for a live or a saved answer.
	recorded *trace.Step
}

// Model answers a command's model request, and logs it with its tool calls. The answer is nil if the take has
// ended or the agent went away. An error means that the request continues a history which only the provider has.
func (r *Replay) Model(ctx context.Context, q live.Question) (*trace.Model, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x, err := r.log.Open(q.Protocol, q.Request, q.Transport)
	if err != nil {
		return nil, err
	}
	conversation := r.substitute(x)
	if !r.admitModel() {
		return nil, nil
	}
	if len(r.Input) > 1 {
		r.heard = append(r.heard, conversation)
	}
	since := len(r.log.Trace.Steps)
	a := r.answerModel(ctx, conversation, q)
	if a != nil {
		r.awaitOrder(ctx, a.recorded)
	}
	if a == nil || r.ended() {
		return nil, nil
	}
	q.Stamp(&a.Model)
	x.Conversation = a.conversation
	r.adoptParent(x, a.recorded)
	steps, _, err := r.log.Close(x, a.Model)
	if err != nil {
		reason := "the recorded answer cannot be read: " + err.Error()
		r.stop(Unanswerable(reason, "restore the trace, or record it again"))
		return nil, nil
	}
	for _, step := range steps {
		step.Wrapped = a.recorded != nil && a.recorded.Wrapped
	}
	r.noteOrder(steps[0], a.recorded, since)
	r.lookUpCalls(steps[1:], a.recorded)
	r.guardUnsealed(steps[1:])
	if r.ended() {
		if !q.Relay.Started() || q.Relay.HoldCalls {
			r.withhold(steps[1:])
		}
		return nil, nil
	}
	return &a.Model, nil
}

// adoptParent gives a request that the recording answered the parent that it had there, which timing alone cannot
// always tell.
func (r *Replay) adoptParent(x *wire.Exchange, recorded *trace.Step) {
	if recorded == nil || x.Parent == 0 {
		return
	}
	if recorded.Parent == 0 {
		x.Parent = 0
	}
	for _, open := range r.log.Pending() {
		if equal := r.calls[open.N].recorded; equal != nil && equal.N == recorded.Parent {
			x.Parent = open.N
		}
	}
}

// answerModel finds the answer to c: in the recording, among the saved answers, or from the live model. It returns
// nil if there is none; the take has then ended, unless the agent went away.
func (r *Replay) answerModel(ctx context.Context, c *wire.Conversation, q live.Question) *modelAnswer {
	if edit := r.config.Edit; edit != nil {
		c = c.Protocol.Read(c.WithInstructions(edit(c.Instructions())), c)
	}
	found := r.findRequest(c)
	if recorded := r.servable(found); recorded != nil {
		m := recorded.Model
		r.noteModel(verdict.ModelUse{Served: m.Served, Recorded: m.Served})
		answer := trace.Model{Answer: m.Answer, Status: m.Status, Served: m.Served, From: trace.FromRecording}
		return &modelAnswer{answer, found.restored, recorded}
	}
	if found.equal == nil {
		r.noteDifference(found)
	}
	r.noteLiveFrom(found.nearest)
	q.Protocol = c.Protocol
	q.Request = found.restored.Request
	q.Digest = found.redacted.Digest()
	if labelled, differs := c.Protocol.Labelled(found.redacted.Request, q.Transport); differs {
		q.FormerDigest = c.Protocol.Read(labelled, found.redacted).Digest()
	}
	r.routes[q.Protocol] = q

	failure := r.unfitToAsk(q, found.nearest)
	var answer live.Answer
	if failure == nil {
		answer, failure = r.askLive(ctx, q, found.nearest)
		r.take.Cost.Add(answer.Cost)
	}
	switch {
	case failure == nil:
		delete(r.givenUp, q.Digest)
		if answer.Status != 0 {
			r.interfered("an error from the live model")
		}
		m := trace.Model{Answer: answer.Answer, Status: answer.Status, Served: answer.Served, From: answer.From}
		return &modelAnswer{m, found.restored, nil}
	case ctx.Err() == nil:
		r.stop(whyUnanswered(*failure, found))
	case !r.ended():
		r.givenUp[q.Digest] = true
	}
	return nil
}

// servable returns the recorded step whose answer a request gets, or nil.
func (r *Replay) servable(found foundRequest) *trace.Step {
	if r.config.Scripted {
		return r.scriptedAnswer(found)
	}
	if found.equal == nil || (r.config.LiveFrom != 0 && found.equal.N >= r.config.LiveFrom) {
		return nil
	}
	return found.equal
}

const (
	requestDiffers = "a model request differs from the recording, and "
	unsavedAnswers = "Live answers could not be saved, so the next run will pay for them again."
)

// whyUnanswered adds to the lack of a model why one was needed.
func whyUnanswered(failure doubt.Doubt, found foundRequest) doubt.Doubt {
	if failure.Kind == doubt.NoModel && found.equal == nil {
		failure.Reason = requestDiffers + failure.Reason
	}
	return failure
}

// noteLiveFrom keeps the earliest recorded step for which a live answer stood in. nearest may be nil.
func (r *Replay) noteLiveFrom(nearest *trace.Step) {
	at := 1
	if nearest != nil {
		at = nearest.N
	}
	if r.take.LiveFrom == 0 || at < r.take.LiveFrom {
		r.take.LiveFrom = at
	}
}

// askLive asks the revision that served the recording. A model id that the recording never asked for is a change on
// purpose, and is not pinned. nearest may be nil.
func (r *Replay) askLive(ctx context.Context, q live.Question, nearest *trace.Step) (live.Answer, *doubt.Doubt) {
	q.Revision = r.tape.Revision(q.Request.Model)
	var answer live.Answer
	var failure *doubt.Doubt
	r.awaitModel(func() { answer, failure = r.config.Asker.Ask(ctx, q) })
	if failure != nil {
		return answer, failure
	}
	if q.Revision != "" && answer.Served == "" && answer.Status == 0 {
		r.warn("The provider does not say which model answered, so it could not be checked against " + q.Revision + ".")
	}
	if answer.Unsaved != nil {
		r.warn(unsavedAnswers)
		r.note(answer.Unsaved.Error() + ".")
	}
	recorded := q.Revision
	if recorded == "" && nearest != nil {
		recorded = nearest.Model.Served
	}
	r.noteModel(verdict.ModelUse{Served: answer.Served, Recorded: recorded, Unpinned: answer.Unpinned})
	return answer, nil
}

func (r *Replay) noteModel(use verdict.ModelUse) {
	if use.Served != "" && !slices.Contains(r.take.Models, use) {
		r.take.Models = append(r.take.Models, use)
	}
}

// Probe puts a request to the model after the take, outside its trace, as the
// take's own live requests went: to the same provider, pinned, and saved.
// Asking the same again gets another answer.
func (r *Replay) Probe(ctx context.Context, c *wire.Conversation) (wire.Answer, verdict.Cost, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.routes[c.Protocol]
	q.Provider = cmp.Or(q.Provider, wire.ProviderNamed(c.Protocol.Provider))
	q.Protocol = c.Protocol
	q.Request = c.Request
	q.Digest = c.Digest()
	q.Relay = nil
	q.FormerDigest = ""
	q.TakesErrors = false
	reply, failure := r.askLive(ctx, q, nil)
	if failure != nil {
		return wire.Answer{}, reply.Cost, errors.New(r.Redactor.Text(failure.Error()))
	}
	answer, err := c.Protocol.Answer(reply.Answer)
	return answer, reply.Cost, err
}
