package mockmodel

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

// An Embedder is a Server with OpenAI's embeddings endpoint added. A text's vector counts its words, so that texts
// with words in common are near.
type Embedder struct {
	*httptest.Server

	mu       sync.Mutex
	revision string
	texts    []string
}

// StartEmbedder serves embeddings on a free loopback port until Close, and leaves every other request to chat.
func StartEmbedder(chat *Server) *Embedder {
	e := &Embedder{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/embeddings") {
			e.embed(w, r)
		} else {
			chat.serve(w, r)
		}
	}))
	return e
}

// Env returns the NAME=value pair that points OpenAI's clients, or Retake, at the server.
func (e *Embedder) Env() []string { return []string{"OPENAI_BASE_URL=" + e.URL + "/v1"} }

// Revise makes the server say that another revision of the model answers, whose name has this ending.
func (e *Embedder) Revise(ending string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.revision = ending
}

// Embedded returns the texts that the server has embedded since the last call.
func (e *Embedder) Embedded() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	texts := e.texts
	e.texts = nil
	return texts
}

func (e *Embedder) embed(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if err != nil || request.Get("model").Str == "" || request.Get("messages").Exists() {
		sendJSON(w, http.StatusBadRequest, openAIFailure(http.StatusBadRequest, "this is no embedding request"), false)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var data []object
	for i, input := range request.Get("input").Array() {
		e.texts = append(e.texts, input.Str)
		var vector any = countWords(input.Str)
		if request.Get("encoding_format").Str == "base64" {
			vector = packed(countWords(input.Str))
		}
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
	}
	sendJSON(w, http.StatusOK, object{
		"object": "list", "model": request.Get("model").Str + e.revision, "data": data,
		"usage": object{"prompt_tokens": len(data), "total_tokens": len(data)},
	}, false)
}

func countWords(text string) []float32 {
	const dimensions = 128
	vector := make([]float32, dimensions)
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
	}
	return vector
}

func packed(vector []float32) string {
	var data []byte
	for _, x := range vector {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
	}
	return base64.StdEncoding.EncodeToString(data)
}
