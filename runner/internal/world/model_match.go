package world

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A foundRequest is a model request of the agent's, set beside the recording.
type foundRequest struct {
	// restored is the request with the recording's volatile values, and redacted is that as a trace would hold it.
	restored, redacted *wire.Conversation
	// equal is the recorded step with the same request, or nil.
	equal *trace.Step
	// nearest is equal, or else the step that the request most likely stands for. It is nil if the recording has none.
	nearest *trace.Step
}

// findRequest looks a request up as it is, and then with the recording's volatile values and its secrets redacted.
func (r *Replay) findRequest(c *wire.Conversation) foundRequest {
	if equal := r.tape.Model(c); equal != nil {
		return foundRequest{restored: c, redacted: c, equal: equal, nearest: equal}
	}
	nearest := r.tape.Nearest(c)
	if nearest == nil {
		return foundRequest{restored: c, redacted: r.redact(c)}
	}
	found := foundRequest{restored: r.config.Volatile.Request(c, r.tape.Conversation(nearest))}
	r.learnSecrets(found.restored, r.tape.Conversation(nearest))
	found.redacted = r.redact(found.restored)
	found.equal = r.tape.Model(found.redacted)
	if found.equal == nil && !found.restored.Equal(c) {
		found = cmp.Or(r.findAmongOthers(c, nearest), found)
	}
	found.nearest = cmp.Or(found.equal, nearest)
	return found
}

// findAmongOthers tries the volatile values of every other recorded request, since such values hide which of several
// parallel conversations is the nearest. It returns the zero value if none fits.
func (r *Replay) findAmongOthers(c *wire.Conversation, tried *trace.Step) foundRequest {
	for _, step := range r.tape.Models {
		recorded := r.tape.Conversation(step)
		if step == tried || len(recorded.Request.Messages) != len(c.Request.Messages) {
			continue
		}
		restored := r.config.Volatile.Request(c, recorded)
		if redacted := r.redact(restored); redacted.Equal(recorded) {
			return foundRequest{restored: restored, redacted: redacted, equal: r.tape.Model(redacted)}
		}
	}
	return foundRequest{}
}

// redact returns c as a trace would hold it.
func (r *Replay) redact(c *wire.Conversation) *wire.Conversation {
	request := c.Request
	request.Params = r.Redactor.JSON(request.Params)
	request.Instructions = r.Redactor.JSON(request.Instructions)
	request.Tools = r.Redactor.JSON(request.Tools)
	request.Messages = slices.Clone(request.Messages)
	for i, message := range request.Messages {
		request.Messages[i] = r.Redactor.JSON(message)
	}
	return c.Protocol.Read(request, c)
}

// learnSecrets finds the credentials in c's instructions from where the
// recording has their placeholders. Another key is no change to a prompt.
func (r *Replay) learnSecrets(c, recorded *wire.Conversation) {
	for line := range strings.SplitSeq(recorded.Instructions(), "\n") {
		start, _, redacted := strings.Cut(line, trace.Placeholder)
		if !redacted {
			continue
		}
		for text := range strings.SplitSeq(c.Instructions(), "\n") {
			if strings.HasPrefix(text, start) {
				r.Redactor.LearnFrom(line, text)
			}
		}
	}
}

// noteDifference notes that a request is not the recording's and, the first time, how it differs.
func (r *Replay) noteDifference(found foundRequest) {
	first := r.take.Context == nil
	r.take.Touched = true
	if !first || found.nearest == nil {
		return
	}
	seen := cmp.Or(diff.Requests(r.tape.Conversation(found.nearest), found.redacted), &diff.Context{})
	differs := map[trace.Lack]bool{
		trace.LacksModel:        seen.Model != nil,
		trace.LacksInstructions: seen.Instructions != nil,
		trace.LacksTools:        seen.Tools != nil,
		trace.LacksParameters:   seen.Params != nil,
		trace.LacksText:         seen.History != nil,
	}
	for _, part := range slices.Sorted(maps.Keys(differs)) {
		if differs[part] && r.tape.Trace.Gap(part, found.nearest.N) != nil {
			seen.Unknown = append(seen.Unknown, string(part))
		}
	}
	r.take.Context = seen

	recordedModel := found.nearest.Model.Request.Model
	isKnownChange := func(part trace.Lack) bool { return differs[part] && !slices.Contains(seen.Unknown, string(part)) }
	promptChanged := isKnownChange(trace.LacksInstructions) || isKnownChange(trace.LacksTools)
	if seen.Model != nil && recordedModel != "" && promptChanged {
		r.warn(fmt.Sprintf("The model (%s to %s) and the prompt changed together, "+
			"so either may be the cause of a difference.", recordedModel, cmp.Or(found.redacted.Request.Model, "none")))
	}
}
