package importer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// requestAndResponse finds the two halves of a request log's record. A plain
// message list is its own request, and has no response.
func requestAndResponse(m members) (request members, response gjson.Result) {
	request = m
	if !m.has(listKeys...) {
		for _, key := range []string{"request", "request_body", "requestBody", "body", "input"} {
			inner := objectOnly(unquote(m.get(key)))
			if inner.Exists() {
				// The record may name the model, as Bedrock's invocation log does.
				request = slices.Concat(membersOf(unquote(first(inner, "body", "inputBodyJson", "@this"))), m)
				break
			}
		}
	}
	response = m.get("response", "response_body", "responseBody", "completion", "output")
	if body := first(objectOnly(unquote(response)), "body", "outputBodyJson"); present(body) {
		response = body
	}
	if !present(response) && m.has("choices") {
		return request, m.get("choices").Get("0.message")
	}
	if inner := unquote(response); holdsAnswer(inner) {
		response = inner // and not a reply whose text is JSON
	}
	return request, response
}

// addResponse adds a request log's response as the dialogue's last answer.
func addResponse(b *builder, d *dialogue, response gjson.Result) error {
	if !present(response) || response.Raw == `""` {
		return nil
	}
	d.place = "the response"
	earlier := d.openAnswer()
	native, answer, err := nativeResponse(d.shape, response)
	var parts []wire.Part
	r := replyBeside(response)
	switch failure := response.Get("error"); {
	case err == nil:
		r = reply{served: answer.Served, usage: answer.Usage}
		for _, m := range d.shape.decode(answer.Echo...) {
			parts = append(parts, m.Parts...)
		}
	case present(failure):
		b.lack(trace.LacksText, 0, "the last request has no answer: "+first(failure, "message", "@this").String())
		return nil
	case response.Type == gjson.String || holdsAnswer(response):
		var t transcript
		parts = t.readAnswer(response)
		d.lose(t.lost...)
	case earlier != nil:
		return nil // the list ends in an answer, and this is something else, such as a score
	default:
		return errors.New("its response is in no shape that Retake reads, so the run would lose its last decision")
	}
	if earlier != nil && (sameAnswer(earlier.Parts, parts) || response.Type == gjson.String) {
		earlier.reply = r // the logger has added the response to the list
		if !sameAnswer(earlier.Parts, parts) {
			b.note("the text beside the messages is not their last answer, and was not read")
		}
	} else {
		e := d.answer(parts, r)
		if native != nil {
			e.response = native
			e.items = answer.Echo
		}
	}
	if d.setup.model == "" && b.options.Model == "" { // the earlier answers came from the same model
		var gaps []trace.Gap
		d.setup.model, gaps = b.requested(r.model, r.served)
		b.lackAt(0, gaps)
	}
	return nil
}

// nativeResponse reads a response that is in the shape s: whole, as a stream, or as a list of a stream's chunks.
func nativeResponse(s *shape, response gjson.Result) (trace.JSON, wire.Answer, error) {
	body := rawjson.Of(response)
	if !response.IsObject() {
		stream := []byte(response.Str)
		for _, chunk := range listOnly(response).ForEach {
			stream = fmt.Appendf(stream, "data: %s\n\n", compact(chunk))
		}
		var err error
		body, err = s.protocol().Assemble("text/event-stream", stream)
		if err != nil {
			return nil, wire.Answer{}, err
		}
	}
	answer, err := s.protocol().Answer(body)
	if err != nil {
		return nil, answer, err
	}
	return body, answer, nil
}

// sameAnswer reports whether two answers have the same text and the same calls.
func sameAnswer(a, b []wire.Part) bool {
	calls := func(parts []wire.Part) []string {
		var all []string
		for _, p := range parts {
			if p.Kind == wire.PartCall {
				all = append(all, p.Call.Tool+string(trace.Canonical(p.Call.Args)))
			}
		}
		return all
	}
	return wire.Message{Parts: a}.Text() == wire.Message{Parts: b}.Text() && slices.Equal(calls(a), calls(b))
}
