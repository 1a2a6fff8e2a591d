package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An answer is what a model request got.
type answer struct {
	trace.Model
	// conversation is the request as the model had it, with the recording's volatile values.
	conversation *wire.Conversation
	// recorded is the step that answered, or nil for a live or a saved answer.
	recorded *trace.Step
}

// answer finds the answer to c: in the recording, among the saved answers, or
// from the live model. It returns nil if there is none; the take has then
// ended, unless the agent went away. It is called with the lock held.
func (s *Session) answer(ctx context.Context, c *wire.Conversation, q live.Question) *answer {
	if len(s.Input) > 1 && !s.take.Prompt {
		s.conversations = append(s.conversations, c)
	}
	hit := s.tape.Model(c)
	near, redacted := hit, c
	if hit == nil {
		near = s.tape.Nearest(c)
		c, redacted, hit = s.restore(c, near)
	}
	if hit != nil && (s.LiveFrom == 0 || hit.N < s.LiveFrom) {
		m := hit.Model
		s.served(m.Served, m.Served)
		return &answer{trace.Model{Answer: m.Answer, Status: m.Status, Served: m.Served, From: trace.FromRecording}, c, hit}
	}
	at := 1
	if near = cmp.Or(hit, near); near != nil {
		at = near.N
	}
	if hit == nil {
		s.differs(redacted, near)
	}
	if s.take.LiveFrom == 0 || at < s.take.LiveFrom {
		s.take.LiveFrom = at
	}
	q.Protocol, q.Request = c.Protocol, c.Request
	s.remember(q)
	digest := redacted.Digest()
	m, failure := s.ask(ctx, q, digest, near)
	switch {
	case failure == nil:
		delete(s.givenUp, digest)
		return &answer{m, c, nil}
	case ctx.Err() != nil:
		if !s.ended() {
			s.givenUp[digest] = true
		}
		return nil
	case hit == nil && strings.HasPrefix(failure.Reason, "there is no live model"):
		failure = &live.Failure{Reason: "a model request differs from the recording, and " + failure.Reason, Next: failure.Next}
	}
	s.take.Restart = failure.State && s.LiveFrom != 1
	s.take.Outage = failure.Passing
	s.stop(verdict.Problem{Reason: failure.Reason, Next: failure.Next})
	return nil
}

// restore returns c with the recording's volatile values, the same as a trace
// would hold it, and the step that then equals it, if any.
func (s *Session) restore(c *wire.Conversation, near *trace.Step) (restored, redacted *wire.Conversation, hit *trace.Step) {
	if near == nil {
		return c, s.redact(c, nil), nil
	}
	restored = s.Volatile.Request(c, s.tape.Conversation(near))
	redacted = s.redact(restored, near)
	if hit = s.tape.Model(redacted); hit != nil || restored.Equal(c) {
		return restored, redacted, hit
	}
	// Volatile values hide which of several parallel conversations is the nearest.
	for _, step := range s.tape.Models {
		recorded := s.tape.Conversation(step)
		if step == near || len(recorded.Request.Messages) != len(c.Request.Messages) {
			continue
		}
		other := s.Volatile.Request(c, recorded)
		if held := s.redact(other, nil); held.Equal(recorded) {
			return other, held, s.tape.Model(held)
		}
	}
	return restored, redacted, nil
}

// redact returns c as a trace would hold it.
func (s *Session) redact(c *wire.Conversation, near *trace.Step) *wire.Conversation {
	if near != nil {
		s.learnSecrets(c, s.tape.Conversation(near))
	}
	r := c.Request
	r.Params, r.Instructions, r.Tools = s.Redactor.JSON(r.Params), s.Redactor.JSON(r.Instructions), s.Redactor.JSON(r.Tools)
	r.Messages = slices.Clone(r.Messages)
	for i, message := range r.Messages {
		r.Messages[i] = s.Redactor.JSON(message)
	}
	return c.Protocol.Read(r, c)
}

// learnSecrets finds the credentials in c's instructions from where the
// recording has their placeholders. Another key is no change to a prompt.
func (s *Session) learnSecrets(c, recorded *wire.Conversation) {
	for line := range strings.SplitSeq(recorded.Instructions(), "\n") {
		if start, _, ok := strings.Cut(line, trace.Placeholder); ok {
			for text := range strings.SplitSeq(c.Instructions(), "\n") {
				if strings.HasPrefix(text, start) {
					s.Redactor.LearnFrom(line, text)
				}
			}
		}
	}
}

// differs notes that a request is not the recording's and, the first time, how.
func (s *Session) differs(c *wire.Conversation, near *trace.Step) {
	first := !s.take.Touched
	if s.take.Touched = true; !first || near == nil {
		return
	}
	seen := cmp.Or(diff.Requests(s.tape.Conversation(near), c), &diff.Context{})
	for what, differs := range map[trace.Lack]bool{
		trace.LacksModel: seen.Model != nil, trace.LacksInstructions: seen.Instructions != nil,
		trace.LacksTools: seen.Tools != nil, trace.LacksParameters: seen.Params != nil, trace.LacksText: seen.History != nil,
	} {
		if differs && s.tape.Trace.Gap(what, near.N) != nil {
			seen.Unknown = append(seen.Unknown, string(what))
		}
	}
	slices.Sort(seen.Unknown)
	s.take.Context = seen
	if seen.Model != nil && near.Model.Request.Model != "" && (seen.Instructions != nil || seen.Tools != nil) {
		s.warn(fmt.Sprintf("The model (%s to %s) and the prompt changed together, so a difference cannot be put down to either alone.", near.Model.Request.Model, c.Request.Model))
	}
}

func (s *Session) served(served, recorded string) {
	if use := (verdict.ModelUse{Served: served, Recorded: recorded}); served != "" && !slices.Contains(s.take.Models, use) {
		s.take.Models = append(s.take.Models, use)
	}
}

// ask gets an answer from the revision that served the recording. A model id
// that the recording never asked for is a change on purpose, and is not pinned.
func (s *Session) ask(ctx context.Context, q live.Question, digest string, near *trace.Step) (trace.Model, *live.Failure) {
	if failure := s.unfit(q, near); failure != nil {
		return trace.Model{}, failure
	}
	alias := q.Request.Model
	revision := s.tape.Revision(alias)
	if revision != "" && s.Live.Pins(q.Provider) {
		q.Request.Model = wire.Pin(alias, revision)
	}
	slot := live.Slot{Request: digest, Revision: revision, Take: s.Take, Repeat: s.repeats[digest]}
	s.repeats[digest]++
	reply, from, failure := s.fetch(ctx, q, slot)
	if failure != nil && failure.Retired && s.Suite.AllowDrift && q.Request.Model != alias {
		q.Request.Model = alias
		reply, from, failure = s.fetch(ctx, q, slot)
	}
	rebaseline := fmt.Sprintf(`re-baseline with "retake record %s", or set "drift: allow" in the manifest`, verdict.ShellWord(s.Case))
	switch {
	case failure != nil && failure.Retired && revision != "":
		return trace.Model{}, &live.Failure{Next: rebaseline,
			Reason: fmt.Sprintf("model drift: %s, which served the recording for %s, is no longer offered (%s)", revision, alias, strings.TrimPrefix(failure.Reason, "the live model refused the request: "))}
	case failure != nil:
		s.repeats[digest]--
		return trace.Model{}, failure
	case revision != "" && reply.Served == "":
		s.warn(fmt.Sprintf("The provider does not say which model answered, so it could not be checked against %s.", revision))
	case revision != "" && reply.Served != revision && !s.Suite.AllowDrift:
		return trace.Model{}, &live.Failure{Next: rebaseline, Reason: fmt.Sprintf("model drift: %s served the recording, but %s answered", revision, reply.Served)}
	}
	if from == trace.FromLive {
		if err := s.Live.Saved.Put(q.Protocol, slot, reply, s.Redactor); err != nil {
			s.warn("Live answers could not be saved, so the next run will pay for them again.")
			s.note(err.Error() + ".")
		}
	}
	if near != nil {
		revision = cmp.Or(revision, near.Model.Served)
	}
	s.served(reply.Served, revision)
	return trace.Model{Answer: reply.Answer, Served: reply.Served, From: from}, nil
}

func (s *Session) fetch(ctx context.Context, q live.Question, slot live.Slot) (reply live.Reply, from trace.From, failure *live.Failure) {
	if !s.Fresh {
		reply, ok, err := s.Live.Saved.Get(q.Protocol, slot)
		if err != nil {
			return reply, "", &live.Failure{Reason: err.Error(), Next: "delete that file, or restore it"}
		} else if ok {
			s.take.Cost.Saved++
			return reply, trace.FromSaved, nil
		}
	}
	s.outside(func() { reply, failure = s.Live.Ask(ctx, q) })
	if failure == nil {
		s.take.Cost.Requests++
		s.take.Cost.Tokens.Input += reply.Usage.Input
		s.take.Cost.Tokens.Output += reply.Usage.Output
	}
	return reply, trace.FromLive, failure
}

// unfit says why a request that a prompt built from the trace cannot be put to
// a model: it would be judged on something that the recorded model had and it lacks.
func (s *Session) unfit(q live.Question, near *trace.Step) *live.Failure {
	if !s.take.Prompt || near == nil {
		return nil
	}
	lacks := func(what trace.Lack) bool { return s.tape.Trace.Gap(what, near.N) != nil }
	calls := slices.ContainsFunc(s.tape.Trace.Steps, func(step *trace.Step) bool { return step.Call != nil })
	const differs = "a model request differs from the recording, and "
	switch {
	case q.Request.Model == "":
		return &live.Failure{Reason: differs + "the trace does not say which model to ask", Next: "set agent.model in the manifest, or import it again with --model-id"}
	case lacks(trace.LacksTools) && q.Request.Tools == nil && calls:
		return &live.Failure{Reason: differs + "the trace lacks the tool definitions", Next: "set agent.tools in the manifest, or import it again with --tools"}
	case lacks(trace.LacksText):
		return &live.Failure{Reason: differs + "the trace lacks part of its text: " + s.tape.Trace.Gap(trace.LacksText, near.N).Detail, Next: "export the run again without cutting long values"}
	}
	return nil
}
