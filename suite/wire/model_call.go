package wire

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// modelCall is the protocol of the requests that trace.HTTP.ModelCall names. Retake reads nothing of them but the
// model and the usage. It is in no table, since a trace holds such a request as plain HTTP.
var modelCall = Protocol{
	Name:      "model-call",
	fields:    requestFields{model: "model"},
	endpoint:  func(_ trace.Request, t Transport) string { return t.Path },
	answer:    modelCallAnswer,
	assembler: chat.assembler, // for a body that is no JSON object, which it then refuses
}

// ModelCall returns the parts in which a request such as an embedding is put to a live model. It reports false if the
// body is no JSON object.
func ModelCall(path string, body []byte) (*Protocol, trace.Request, Transport, bool) {
	v := gjson.ParseBytes(body)
	if trace.Valid(body) != nil || !v.IsObject() {
		return nil, trace.Request{}, Transport{}, false
	}
	request := trace.Request{Model: v.Get("model").Str, Params: body}
	if request.Model != "" {
		request.Params = deleted(body, "model")
	}
	return &modelCall, request, Transport{Path: path}, true
}

func modelCallAnswer(v gjson.Result) (Answer, error) {
	count := func(name string) int { return int(v.Get("usage." + name).Int()) }
	input := cmp.Or(count("prompt_tokens"), count("input_tokens"), count("total_tokens"))
	return Answer{Served: v.Get("model").Str, Usage: trace.Usage{Input: input, Output: count("output_tokens")}}, nil
}
