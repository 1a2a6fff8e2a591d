package world

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

// ModelCall is Request for an embedding, a token count or their like. If the recording lacks it, it gets a saved answer
// or goes to the live model, as q says.
func (r *Replay) ModelCall(ctx context.Context, sent *trace.HTTP, host string, q live.Question) *trace.HTTP {
	return r.request(sent, host, func(h *trace.HTTP, cause *trace.Step) bool {
		lookup := r.tape.RequestQuery(h, callOf(cause))
		known := len(r.tape.Equal(lookup)) > 0 || r.tape.Stub(lookup) != nil || r.answeredAsCall(cause)
		if known || r.requestEffect(h, callOf(cause)) == trace.EffectWrite {
			return false
		}
		if step := r.recordedModelCall(lookup); step != nil {
			copyResponse(h, step.HTTP, trace.FromRecording)
			h.Like = step.N
			return true
		}
		r.take.Touched = true
		q.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(lookup.Name+" "+string(lookup.Args))))
		answer, failure := r.askModelCall(ctx, q, lookup)
		r.take.Cost.Add(answer.Cost)
		if failure != nil {
			r.modelCallFailed(ctx, q.Digest, *failure, h, cause)
			return false
		}
		delete(r.givenUp, q.Digest)
		respond(h, statusOK, string(r.Redactor.JSON(answer.Answer)))
		h.From = answer.From
		return true
	})
}

// recordedModelCall returns the recorded step that answers a model call which equals none, or nil: one that differs
// only in noise or, in a scripted take, the nearest.
func (r *Replay) recordedModelCall(lookup tape.Query) *trace.Step {
	step := r.tape.NextButForNoise(lookup, trace.EffectRead)
	if step != nil || !r.config.Scripted {
		return step
	}
	if near := r.tape.NearestSuccess(lookup); near != nil {
		return near.Step
	}
	return nil
}

// askModelCall asks the model that answered such calls in the recording.
func (r *Replay) askModelCall(ctx context.Context, q live.Question, lookup tape.Query) (live.Answer, *doubt.Doubt) {
	asker := r.config.Asker
	// Only compaction samples a text. Any other answer is the same each time, so all takes and cases share one.
	if !strings.Contains(lookup.Name, "/compact") {
		asker = &live.Asker{Client: asker.Client, Redactor: r.Redactor, Take: 1,
			AllowDrift: asker.AllowDrift, OnDrift: asker.OnDrift}
	}
	q.Revision = r.tape.Revision(q.Request.Model)
	// The name under which an embedding is served is often no id that can be asked for, so it is only checked.
	served := r.tape.ServedCalls(q.Request.Model)
	q.Check = func(reply live.Reply) *doubt.Doubt {
		if served == "" || reply.Served == "" || reply.Served == served || asker.AllowDrift {
			return nil
		}
		reason := fmt.Sprintf("model drift: %s served the recording, but %s answered", served, reply.Served)
		return &doubt.Doubt{Kind: doubt.Drift, Reason: reason, Next: asker.OnDrift}
	}
	var answer live.Answer
	var failure *doubt.Doubt
	r.awaitModel(func() { answer, failure = asker.Ask(ctx, q) })
	if answer.Unsaved != nil {
		r.warn(unsavedAnswers)
	}
	return answer, failure
}

// modelCallFailed ends the take, unless the agent went away or the nearest recorded answer will do.
func (r *Replay) modelCallFailed(ctx context.Context, digest string, d doubt.Doubt, h *trace.HTTP, cause *trace.Step) {
	noModel := d.Kind == doubt.NoModel || d.Kind == doubt.Offline
	switch {
	case noModel && cause != nil && r.calls[cause.N].reworded != nil:
	case ctx.Err() != nil:
		r.givenUp[digest] = true
		r.interfered("a live request that the agent gave up waiting for")
	default:
		name, _ := r.rules.Request(h)
		if d.Kind == doubt.NoModel {
			d.Reason = name + " differs from the recording, and " + d.Reason
		}
		r.stop(d)
	}
}
