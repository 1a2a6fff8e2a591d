//go:build sdks

// Package sdktest reads what Retake serves with the providers' own SDKs. It is a
// package of its own, behind the build tag "sdks", because they are slow to compile.
package sdktest

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/wire"
)

// An exchange is a model request with the provider's own bytes for its answer.
type exchange struct {
	protocol        *wire.Protocol
	path            string
	request, answer []byte
}

// fixtures returns the conversation of the wire package's tests.
func fixtures(t *testing.T) map[string][]exchange {
	all := map[string][]exchange{}
	for _, name := range wire.Names() {
		archive, err := txtar.ParseFile("../testdata/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		p, _ := wire.Lookup(name)
		path, request := strings.TrimSpace(string(archive.Files[0].Data)), archive.Files[1].Data
		all[name] = []exchange{{p, path, request, archive.Files[2].Data}}
	}
	return all
}

// A message is one side of an exchange, as vcrpy, go-vcr or Ruby's VCR writes it.
type message struct {
	Method, URI, URL string
	Code             int
	Headers          map[string][]string
	Status, Body     any
	Parsed           any `yaml:"parsed_body"`
}

func (m message) bytes(t *testing.T) []byte {
	if m.Parsed != nil {
		data, err := json.Marshal(m.Parsed)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	if wrapped, ok := m.Body.(map[string]any); ok {
		m.Body = wrapped["string"]
	}
	text, _ := m.Body.(string)
	if data, err := base64.StdEncoding.DecodeString(text); err == nil { // Ruby's !binary
		return data
	}
	return []byte(text)
}

// cassettes returns the corpus's successful model exchanges, by file.
func cassettes(t *testing.T) map[string][]exchange {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("set RETAKE_CORPUS to a folder that has cassettes/*/*.yaml")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "cassettes", "*", "*.yaml"))
	if len(files) == 0 {
		t.Fatalf("%s has no cassettes", corpus)
	}
	all := map[string][]exchange{}
	for _, file := range files {
		type interaction struct{ Request, Response message }
		var cassette struct {
			Interactions []interaction
			Ruby         []interaction `yaml:"http_interactions"`
		}
		data, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, &cassette)
		}
		if err != nil {
			t.Fatal(file, err)
		}
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		for _, i := range append(cassette.Interactions, cassette.Ruby...) {
			u, err := url.Parse(i.Request.URI + i.Request.URL)
			if err != nil {
				t.Fatal(file, err)
			}
			status, _ := i.Response.Status.(map[string]any)
			if p := wire.Route(strings.ToUpper(i.Request.Method), u.Path); p != nil && (i.Response.Code == 200 || status["code"] == 200) {
				all[name] = append(all[name], exchange{p, u.RequestURI(), i.Request.bytes(t), i.Response.bytes(t)})
			}
		}
	}
	return all
}
