package world

import (
	"bytes"
	"maps"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/suite/trace"
)

// A request can equal a recorded one and still carry another id, in a field that the rules ignore. The response repeats
// the recorded id, and the agent expects its own. This file finds such ids.

// echo pairs the ids of a request h with those of the recorded request that answered it. cause may be nil.
func (r *Replay) echo(h *trace.HTTP, cause *trace.Step) {
	wasRecorded := h.From == trace.FromRecording || h.From == trace.FromRepeat
	if !wasRecorded {
		h.Echoed = nil
		return
	}
	had := r.tape.Trace.Step(h.Like).HTTP
	maps.DeleteFunc(h.Echoed, func(name, _ string) bool { return had.Echoed[name] == "" })
	for name, value := range h.Echoed {
		r.pairIDs(had.Echoed[name], value, cause)
	}
	if had.URL == h.URL && bytes.Equal(had.Body, h.Body) && maps.Equal(had.RequestHeader, h.RequestHeader) {
		return
	}
	var noRules trace.Rules
	oldName, oldArgs := noRules.Request(had)
	newName, newArgs := noRules.Request(h)
	r.pairIDs(oldName, newName, cause)
	for _, f := range diff.Fields(oldArgs, newArgs) {
		old := gjson.ParseBytes(f.Old)
		new := gjson.ParseBytes(f.New)
		if old.Type == gjson.String && new.Type == gjson.String {
			r.pairIDs(old.Str, new.Str, cause)
		}
	}
	r.echoMessageIDs(h, had, cause)
}

// pairIDs remembers the ids in which two texts differ. An id that the model chose or that the recording holds is
// data, even in a field that does not count, and must not be taken for another.
func (r *Replay) pairIDs(old, new string, cause *trace.Step) {
	pairs, _ := volatile.FreshIn(old, new)
	for _, id := range pairs {
		chosen := cause != nil && bytes.Contains(cause.Call.Args, []byte(id.New))
		if id.IsTime || chosen || r.tape.Holds(id.New) {
			continue
		}
		if r.freshIDs == nil {
			r.freshIDs = map[string]string{}
		}
		r.freshIDs[id.Old] = id.New
		r.Redactor.Restore(id.New, id.Old)
	}
}

// echoMessageIDs gives the response in h the "id" of its request, as JSON-RPC and its kin do, in a batch too. Such an
// id may be a small number, from which there is no way back, so it stays if the tool showed it to the model.
func (r *Replay) echoMessageIDs(h, had *trace.HTTP, cause *trace.Step) {
	allJSON := trace.Valid(had.Body) == nil && trace.Valid(h.Body) == nil && trace.Valid(h.Response) == nil
	if !allJSON || strings.Contains(r.recordedText(cause), "jsonrpc") {
		return
	}
	newIDs := map[string]string{}
	asked := gjson.ParseBytes(h.Body).Array()
	for i, message := range gjson.ParseBytes(had.Body).Array() {
		old := message.Get("id")
		if i < len(asked) && old.Exists() && r.freshIDs[old.Str] == "" && message.Get("method").Exists() {
			newIDs[old.Raw] = asked[i].Get("id").Raw
		}
	}
	response := gjson.ParseBytes(h.Response)
	for i, message := range response.Array() {
		path := "id"
		if response.IsArray() {
			path = strconv.Itoa(i) + ".id"
		}
		if id := newIDs[message.Get("id").Raw]; id != "" {
			h.Response, _ = sjson.SetRawBytes(h.Response, path, []byte(id)) // the path exists
		}
	}
}
