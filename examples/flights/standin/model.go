package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// complete answers a Chat Completions request. Its token counts are estimates, at four bytes a token.
func complete(w http.ResponseWriter, r *http.Request) {
	var in struct{ Messages []message }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil || len(in.Messages) < 2 {
		respond(w, http.StatusBadRequest, object{"error": object{"message": "send the instructions and a request, as text"}})
		return
	}
	var results []string
	for _, m := range in.Messages {
		if m.Role == "tool" {
			results = append(results, m.Content)
		}
	}
	reply, tool, arguments := decide(strings.ToLower(in.Messages[0].Content), in.Messages[1].Content, results)

	choice := object{"index": 0, "finish_reason": "stop", "message": message{"assistant", reply}}
	if tool != "" {
		call := object{"id": fmt.Sprint("call_", len(results)+1), "type": "function", "function": object{"name": tool, "arguments": arguments}}
		choice["finish_reason"], choice["message"] = "tool_calls", object{"role": "assistant", "content": nil, "tool_calls": []object{call}}
	}
	asked, answered := r.ContentLength/4, int64(len(reply+tool+arguments)/4)
	respond(w, http.StatusOK, object{
		"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted-stand-in", "choices": []object{choice},
		"usage": object{"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered},
	})
}

var (
	airport  = regexp.MustCompile(`\b[A-Z]{3}\b`)
	date     = regexp.MustCompile(`\d{4}-\d\d-\d\d`)
	deadline = regexp.MustCompile(`\d\d:\d\d`)
)

// decide returns the next step, given the tool results so far: a reply, or a tool and its arguments.
func decide(prompt, request string, results []string) (reply, tool, arguments string) {
	day := date.FindString(request)
	if len(results) == 0 {
		return "", "search_flights", fmt.Sprintf(`{"to":%q,"date":%q}`, airport.FindString(request), day)
	}
	var flights []flight
	if json.Unmarshal([]byte(results[0]), &flights) != nil {
		return "The search failed.", "", ""
	}
	if flights = rank(prompt, request, flights); len(flights) == 0 {
		return "I found no flight that fits, and booked nothing.", "", ""
	}
	best := flights[0]
	details := fmt.Sprintf("%s lands at %s and costs $%d.", best.Flight, best.Arrives, best.Price)
	switch {
	case strings.Contains(prompt, "book only when") && !strings.Contains(strings.ToLower(request), "book"):
		return details, "", ""
	case len(results) == 1:
		return "", "book_flight", fmt.Sprintf(`{"flight":%q,"date":%q}`, best.Flight, day)
	case strings.HasPrefix(results[1], "Error"):
		return "The booking failed.", "", ""
	}
	return "Booked. " + details, "", ""
}

// rank filters and orders flights by the few phrases of a prompt that the script knows. It ignores all other text.
func rank(prompt, request string, flights []flight) []flight {
	says := func(phrase string) bool { return strings.Contains(prompt, phrase) }
	if says("always leave out flights with a stop") || says("asks for a nonstop") && strings.Contains(request, "nonstop") {
		flights = slices.DeleteFunc(flights, func(f flight) bool { return f.Stops > 0 })
	}
	if by := deadline.FindString(request); by != "" && says("leave out flights that land later") {
		flights = slices.DeleteFunc(flights, func(f flight) bool { return f.Arrives > by })
	}
	if says("cheapest") {
		slices.SortFunc(flights, func(a, b flight) int { return cmp.Compare(a.Price, b.Price) })
	}
	return flights
}
