// Package shop is what every Go agent in the matrix shares: the tools, the prompt and the user's turns.
package shop

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
)

// Stream is whether to ask for streamed answers.
var Stream = slices.Contains(os.Args, "--stream")

// A Tool is a name and the JSON Schema properties of its arguments.
type Tool struct {
	Name       string
	Properties map[string]any
}

// Schema returns the JSON Schema of the arguments.
func (t Tool) Schema() map[string]any {
	return map[string]any{"type": "object", "properties": t.Properties}
}

var text, integer = map[string]any{"type": "string"}, map[string]any{"type": "integer"}

// Tools are the tools that Call runs.
var Tools = []Tool{
	{"get_order", map[string]any{"order": text}},
	{"get_stock", map[string]any{"item": text}},
	{"refund", map[string]any{"order": text, "euros": integer}},
}

// Call runs a tool, and returns its result or an error as text for the model.
func Call(tool string, arguments []byte) string {
	var in struct {
		Order, Item string
		Euros       int
	}
	if err := json.Unmarshal(arguments, &in); err != nil {
		return "Error: " + err.Error()
	}
	switch tool {
	case "get_order":
		return fmt.Sprintf("Order %s: a kettle from Tromsø, 40 EUR, arrived broken.", in.Order)
	case "get_stock":
		return in.Item + ": " + read("stock.txt")
	case "refund":
		return fmt.Sprintf("Refunded %d EUR for order %s.", in.Euros, in.Order)
	}
	return "Error: no tool " + tool
}

// Prompt returns the instructions.
func Prompt() string { return read("prompt.md") }

func read(file string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	return string(data)
}

// Converse prints the answer to each line of standard input, and ends the program on an error.
func Converse(answer func(ctx context.Context, turn string) (string, error)) {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		reply, err := answer(context.Background(), lines.Text())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reply)
	}
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
}
