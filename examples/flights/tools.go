package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
)

const airlineURL = "http://127.0.0.1:8612"

var tools = []openai.ChatCompletionToolUnionParam{
	tool("search_flights", "List the flights to an airport (IATA code) on a date (YYYY-MM-DD).", "to", "date"),
	tool("book_flight", "Book a seat on a flight, and charge the traveller.", "flight", "date"),
}

func tool(name, description string, arguments ...string) openai.ChatCompletionToolUnionParam {
	properties := map[string]any{}
	for _, argument := range arguments {
		properties[argument] = map[string]string{"type": "string"}
	}
	return openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
		Name:        name,
		Description: openai.String(description),
		Parameters:  openai.FunctionParameters{"type": "object", "properties": properties, "required": arguments},
	})
}

func runTool(name, arguments string) (string, error) {
	switch name {
	case "search_flights":
		var in struct{ To, Date string }
		if err := json.Unmarshal([]byte(arguments), &in); err != nil {
			return "", err
		}
		return read(airline.Get(airlineURL + "/flights?" + url.Values{"to": {in.To}, "date": {in.Date}}.Encode()))
	case "book_flight":
		return read(airline.Post(airlineURL+"/bookings", "application/json", strings.NewReader(arguments)))
	}
	return "", fmt.Errorf("there is no tool %q", name)
}

// airline obeys HTTP_PROXY even for this example's airline, which is on localhost. Go's default client would not.
var airline = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
	Proxy: func(*http.Request) (*url.URL, error) {
		if proxy := os.Getenv("HTTP_PROXY"); proxy != "" {
			return url.Parse(proxy)
		}
		return nil, nil
	},
}}

func read(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	text := strings.TrimSpace(string(body))
	if err == nil && response.StatusCode >= 400 {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	return text, err
}
