// Standin runs a command while it serves the world that the example was recorded in: an airline, and a script that
// stands in for a model. OPENAI_BASE_URL points the command at the script, unless FLIGHTS_MODEL names a real model.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
)

const address = "127.0.0.1:8612"

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./standin COMMAND [ARG...]")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /flights", searchFlights)
	http.HandleFunc("POST /bookings", bookFlight)
	http.HandleFunc("POST /v1/chat/completions", complete)
	go func() { log.Fatal(http.Serve(listener, nil)) }()

	command := exec.Command(os.Args[1], os.Args[2:]...)
	if os.Getenv("FLIGHTS_MODEL") == "" {
		command.Env = append(os.Environ(), "OPENAI_BASE_URL=http://"+address+"/v1", "OPENAI_API_KEY=")
	}
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal(err)
	}
}

type object = map[string]any

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}
