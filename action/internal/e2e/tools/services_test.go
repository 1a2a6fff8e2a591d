//go:build linux

package tools

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// calling returns a project whose model calls these tools of the service agent.
func calling(t *testing.T, tools ...string) *project {
	script := "start -> call " + strings.Join(tools, " {} call ") + " {}\n-> say Done."
	return newProject(t, script, self(), "service-agent")
}

func TestWhatExpiresStillHoldsAYearLater(t *testing.T) {
	p := calling(t, "get_claims", "get_quote", "get_region").unsealed()
	then := time.Now().Add(-aYear).UTC().Truncate(time.Second)
	p.shop.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) {
		part := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"ada","iat":%d,"exp":%d}`, then.Unix(), then.Add(time.Hour).Unix())
		fmt.Fprintf(w, `{"access_token":"%s.%s.canary-signature"}`, part([]byte(`{"alg":"HS256"}`)), part(claims))
	})
	p.shop.HandleFunc("/quote", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"price":12,"valid_until":%q}`, then.Add(time.Hour).Format(time.RFC3339))
	})
	p.shop.HandleFunc("/cookies", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "region", Value: "eu", Expires: time.Now().Add(time.Hour)})
	})
	p.record("LAST_YEAR=1")
	p.hides("canary-")

	// A cookie jar reads the real clock, so the cookie too is aged only now.
	recorded := p.trace()
	recorded.Time = then
	for _, step := range recorded.Steps {
		if step.HTTP != nil && step.HTTP.Header["Set-Cookie"] != nil {
			step.HTTP.Header["Set-Cookie"][0] = "region=eu; Expires=" + then.Add(time.Hour).Format(http.TimeFormat)
		}
	}
	p.check(trace.Write(p.path("traces/case.jsonl"), recorded, nil))
	p.replay(verdict.Same)
}

func TestBytesPassUnalteredAndChecksumsFitInAReplay(t *testing.T) {
	p := calling(t, "get_upload", "get_item").unsealed()
	p.shop.HandleFunc("/upload", func(w http.ResponseWriter, r *http.Request) {
		sum := fmt.Sprintf("%x", sha256.Sum256(must(io.ReadAll(r.Body))))
		if sum == r.Header.Get("X-Content-Sha256") && r.Header.Get("Content-Encoding") == "gzip" && r.UserAgent() == "" {
			fmt.Fprint(w, "intact")
		}
	})
	p.shop.HandleFunc("/item", func(w http.ResponseWriter, _ *http.Request) {
		var stored bytes.Buffer
		zipped := gzip.NewWriter(&stored)
		fmt.Fprint(zipped, `{"plan":"gold","api_key":"canary-k3Pq81"}`)
		zipped.Close()
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(stored.Bytes())))
		must(w.Write(stored.Bytes()))
	})
	p.record()
	p.contains(p.read("traces/case.jsonl"), `"body":"{\"n\":1}"`)
	p.replay(verdict.Same)
	p.hides("canary-")
}

func TestAnEchoedIDATimeoutAndAWarmCacheReplay(t *testing.T) {
	p := calling(t, "get_echo", "get_slow", "get_file").unsealed()
	p.shop.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Client-Request-Id", r.Header.Get("X-Client-Request-Id"))
		fmt.Fprint(w, r.Header.Get("X-Client-Request-Id"))
	})
	p.shop.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p.shop.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Etag", `"v1"`)
		fmt.Fprint(w, "AAAABBBB")
	})
	p.record()
	p.replay(verdict.Same)
	p.replay(verdict.Changed, "CACHED=1")
}
