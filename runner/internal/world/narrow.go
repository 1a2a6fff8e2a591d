package world

import (
	"maps"
	"net/http"
	"strings"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/suite/trace"
)

// answerFromWhole answers a ranged or conditional GET that the recording lacks from the same GET without those
// headers, if the recording has that. An agent sends one when it finds the cache that it filled while it was recorded.
// It reports whether it could. cause may be nil.
func (r *Replay) answerFromWhole(h *trace.HTTP, cause *trace.Call) bool {
	narrows := func(name, _ string) bool { return name == "range" || strings.HasPrefix(name, "if-") }
	whole := *h
	whole.RequestHeader = maps.Clone(h.RequestHeader)
	maps.DeleteFunc(whole.RequestHeader, narrows)
	if h.Method != http.MethodGet || len(whole.RequestHeader) == len(h.RequestHeader) {
		return false
	}
	asked := r.tape.RequestQuery(h, cause)
	if len(r.tape.Equal(asked)) > 0 || r.tape.Stub(asked) != nil {
		return false
	}
	step, from := r.tape.Next(r.tape.RequestQuery(&whole, cause), trace.EffectRead)
	if step == nil {
		return false
	}
	h.From = from
	h.Like = step.N
	h.CopyResponse(step.HTTP)
	if h.Status == statusOK && h.GaveUpAfter == 0 {
		part := httpio.Narrow(httpio.Response{Header: h.Header, Body: h.Response}, h.RequestHeader)
		h.Status = part.Status
		h.Header = part.Header
		h.Response = part.Body
		h.Gzip = ""
	}
	return true
}
