package world

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// The statuses of the responses that Retake makes up.
const (
	statusOK         = 200
	firstErrorStatus = 400
)

// Request answers a request to a service at host. It returns the request, redacted and with its response, or nil if
// the take has ended.
func (r *Replay) Request(sent *trace.HTTP, host string) *trace.HTTP {
	return r.request(sent, host, func(*trace.HTTP, *trace.Step) bool { return false })
}

// A liveSource is asked ahead of the other sources, and may wait for a real answer with the lock released. It fills
// in the response to a redacted request and reports true, or leaves the request to them. cause may be nil.
type liveSource func(h *trace.HTTP, cause *trace.Step) bool

func (r *Replay) request(sent *trace.HTTP, host string, first liveSource) *trace.HTTP {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admitRequest(sent) {
		return nil
	}
	cause := r.senderOf(sent)
	h, addedHeaders := r.asCompared(sent, callOf(cause))
	r.note(addedHeaders)
	switch {
	case first(h, cause):
		r.logRequest(h, cause)
	case r.ended():
	case !r.interceptRequest(h, cause, host):
		if !r.answerFromWhole(h, callOf(cause)) {
			r.note(r.answerRequest(h, cause))
		}
		r.echo(h, cause)
		r.logRequest(h, cause)
	}
	r.observe(h)
	if r.ended() {
		return nil
	}
	return r.present(h, sent, cause)
}

func (r *Replay) logRequest(h *trace.HTTP, cause *trace.Step) {
	r.addEvent(trace.Step{HTTP: h, Wrapped: r.wasWrapped(h.From, h.Like)}, cause)
	r.effects.logged(callOf(cause), h.Method)
	if cause == nil {
		name, _ := r.rules.Request(h)
		r.account(name, handlingOf(h.From))
	}
}

// asCompared returns a request as it is looked up and logged: redacted, in the recorded layout, and with the headers
// that count. The note names the headers that do not. cause may be nil.
func (r *Replay) asCompared(sent *trace.HTTP, cause *trace.Call) (h *trace.HTTP, note string) {
	h = r.tape.InRecordedLayout(r.Redactor.HTTP(sent, cause))
	return r.tape.Headers().Fit(h, cause)
}

// senderOf returns the open call that sent a request, or nil.
func (r *Replay) senderOf(sent *trace.HTTP) *trace.Step {
	likely := callOf(r.requestCause(sent, nil)) // its rule says what to redact and to ignore
	h, _ := r.asCompared(sent, likely)
	recorded := r.tape.Causes(r.tape.RequestQuery(h, likely))
	return r.causeAsRecorded(recorded, func(prefer func(*trace.Step) int) *trace.Step {
		return r.requestCause(sent, prefer)
	})
}

// causeAsRecorded has guess prefer the open calls that sent the same event in the recording. Those are the recorded
// ones, with nil among them for "no call".
func (r *Replay) causeAsRecorded(recorded []*trace.Step, guess func(func(*trace.Step) int) *trace.Step) *trace.Step {
	sentIt := func(open *trace.Step) bool {
		c := r.calls[open.N]
		return c != nil && c.recorded != nil && slices.Contains(recorded, c.recorded)
	}
	cause := guess(preferring(sentIt))
	if cause != nil && !sentIt(cause) && slices.Contains(recorded, nil) {
		return nil
	}
	return cause
}

// interceptRequest answers a request that is no decision to be judged, and that the take therefore does not log. It
// reports whether h is such a request.
func (r *Replay) interceptRequest(h *trace.HTTP, cause *trace.Step, host string) bool {
	q := r.tape.RequestQuery(h, callOf(cause))
	if len(r.tape.Equal(q)) > 0 {
		return false
	}
	name, _ := r.rules.RequestIn(h, callOf(cause))
	unseen := r.unseenHost(host)
	stubbed := r.tape.Stub(q) != nil
	if cause != nil && r.stopInside(cause, name, unseen || r.unseenTool(cause.Call.Tool)) {
		if stubbed {
			r.answerRequest(h, cause)
		} else {
			respondWithResult(h, r.calls[cause.N].result)
		}
		return true
	}
	switch {
	case stubbed:
		return false
	case h.Provider != "" && h.Method == "GET" && unseen:
		r.interfered("an error for " + name + ", which is not recorded")
	case h.Provider != "" && !r.isNewRead(cause):
		r.take.Touched = true
		const why = " differs from the recording, and only a model request that Retake can decode goes live"
		r.stop(Unanswerable(name+why, r.RecordAgain()))
	case unseen:
		r.doubtUnseen("blocked " + name)
	default:
		return false
	}
	respondWithError(h, "this request was stopped")
	return true
}

// isNewRead reports whether the step is a call of a read tool that the recording
// lacks. What it asks a provider, such as an embedding, is as new as any other read.
func (r *Replay) isNewRead(step *trace.Step) bool {
	return step != nil && r.calls[step.N].recorded == nil && r.rules.Effect(step.Call.Tool) == trace.EffectRead
}

// answerRequest fills in the sources' response to a redacted request, and returns their note. cause may be nil.
func (r *Replay) answerRequest(h *trace.HTTP, cause *trace.Step) (note string) {
	a := ask(r.tape, r.inside(cause, query{
		Query:         r.tape.RequestQuery(h, callOf(cause)),
		effect:        r.requestEffect(h, callOf(cause)),
		nearestWillDo: r.rules.Service(h).Nearest,
		grant:         h.Grant(),
	}))
	h.From = a.from
	h.Like = a.like()
	switch {
	case a.stub != nil && a.stub.Result.Error:
		respond(h, firstErrorStatus, a.stub.Result.Text())
	case a.stub != nil:
		respond(h, statusOK, gjson.ParseBytes(a.stub.Result.Content).String())
	case a.step != nil:
		had := a.step.HTTP
		copyResponse(h, had, a.from)
		if a.from == trace.FromStandIn && trace.Valid(had.Response) == nil {
			h.Response = trace.Body(adapt(trace.JSON(had.Response), r.requestValues(had), r.requestValues(h)))
		}
	case a.from == trace.FromStandIn:
		respond(h, statusOK, plainSuccess)
	default:
		respondWithError(h, "this request is not in the recording")
	}
	return a.note
}

func copyResponse(h, had *trace.HTTP, from trace.From) {
	h.From = from
	h.CopyResponse(had)
}

// requestValues lists what a response may echo: the arguments and the path's segments.
func (r *Replay) requestValues(h *trace.HTTP) trace.JSON {
	name, args := r.rules.Request(h)
	values := append(trace.JSON("["), args...)
	for segment := range strings.SplitSeq(name, "/") {
		values = append(values, ',')
		values = append(values, trace.String(segment)...)
	}
	return append(values, ']')
}

// wasWrapped reports whether an answer is that of a step which a wrapped function sent.
func (r *Replay) wasWrapped(from trace.From, like int) bool {
	recorded := r.tape.Trace.Step(like)
	return from == trace.FromRecording && recorded.Wrapped && !recorded.Filled()
}

func respond(h *trace.HTTP, status int, body string) {
	h.Status = status
	h.Response = trace.Body(body)
	contentType := "text/plain; charset=utf-8"
	if trace.Valid(h.Response) == nil {
		contentType = "application/json"
	}
	h.Header = map[string][]string{"Content-Type": {contentType}}
}

// respondWithError gives an error of Retake's own, which no SDK retries.
func respondWithError(h *trace.HTTP, message string) {
	respond(h, firstErrorStatus, fmt.Sprintf(`{"error":{"message":%s}}`, trace.String("retake: "+message)))
	h.Header["X-Should-Retry"] = []string{"false"}
}

// respondWithResult answers a stopped request with its call's result. What the tool makes of
// that is replaced anyway, and an error would end many an agent.
func respondWithResult(h *trace.HTTP, result *trace.Result) {
	if result == nil || result.From == trace.FromMiss {
		respondWithError(h, "this request was stopped")
		return
	}
	respond(h, statusOK, result.Text())
}
