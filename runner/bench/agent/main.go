// Agent is the least agent in Go: it sends request.json to the model.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	body, err := os.ReadFile("request.json")
	if err != nil {
		log.Fatal(err)
	}
	url := os.Getenv("OPENAI_BASE_URL") + "/chat/completions"
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(os.Stdout, response.Body)
}
