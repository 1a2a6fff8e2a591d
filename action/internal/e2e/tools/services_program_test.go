//go:build linux

package tools

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const aYear = 365 * 24 * time.Hour

// agentNow is the agent's clock, which LAST_YEAR sets back.
func agentNow() time.Time {
	if os.Getenv("LAST_YEAR") != "" {
		return time.Now().Add(-aYear)
	}
	return time.Now()
}

func demand(holds bool, what string) {
	if !holds {
		log.Fatal("the client refuses: ", what)
	}
}

// A head is a response without its body.
type head struct {
	StatusCode int
	Header     http.Header
}

// exchange sends a request whose response is not decompressed for it.
func exchange(method, path string, body []byte, header ...string) (head, []byte) {
	request := must(http.NewRequest(method, "http://shop.test"+path, bytes.NewReader(body)))
	request.Header["User-Agent"] = nil
	request.Header.Set("Accept-Encoding", "identity")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	defer response.Body.Close()
	return head{response.StatusCode, response.Header}, must(io.ReadAll(response.Body))
}

func fetched(method, path, body string) string {
	return send(http.DefaultClient, method, "http://shop.test"+path, body)
}

// serviceTools check what they get, as the clients of real services do.
var serviceTools = map[string]func() string{
	"get_claims": func() string {
		token := gjson.Get(fetched("POST", "/token", "{}"), "access_token").Str
		parts := strings.Split(token, ".")
		demand(len(parts) == 3, "no JWT")
		must(base64.RawURLEncoding.Strict().DecodeString(parts[2]))
		claims := gjson.ParseBytes(must(base64.RawURLEncoding.DecodeString(parts[1])))
		demand(claims.Get("exp").Int() > agentNow().Unix(), "the token has expired")
		demand(claims.Get("iat").Int() <= agentNow().Unix(), "the token is from the future")
		return fetched("GET", "/users/"+claims.Get("sub").Str, "") + " with " + token
	},
	"get_quote": func() string {
		quote := fetched("GET", "/quote", "")
		until := gjson.Get(quote, "valid_until")
		demand(until.Time().After(agentNow()), "the quote has expired")
		return quote + fetched("POST", "/accept", fmt.Sprintf(`{"until":%s}`, until.Raw))
	},
	"get_region": func() string {
		browser := &http.Client{Jar: must(cookiejar.New(nil))}
		send(browser, "GET", "http://shop.test/cookies", "")
		cookies := browser.Jar.Cookies(must(url.Parse("http://shop.test")))
		demand(len(cookies) == 1, "the cookie is gone")
		return fetched("GET", "/regions/"+cookies[0].Value, "")
	},
	"get_item": func() string {
		response, body := exchange("GET", "/item", nil)
		demand(response.Header.Get("X-Amz-Crc32") == fmt.Sprint(crc32.ChecksumIEEE(body)), "a wrong checksum")
		return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(body))))))
	},
	"get_upload": func() string {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		fmt.Fprint(w, `{"n":1}`)
		w.Close()
		sum := fmt.Sprintf("%x", sha256.Sum256(zipped.Bytes()))
		_, body := exchange("POST", "/upload", zipped.Bytes(), "Content-Encoding", "gzip", "X-Content-Sha256", sum)
		demand(string(body) == "intact", string(body))
		return string(body)
	},
	"get_echo": func() string {
		id := rand.Text()
		response, body := exchange("GET", "/echo", nil, "X-Client-Request-Id", id)
		demand(response.Header.Get("X-Client-Request-Id") == id && string(body) == id, "another request's response")
		return "request " + id
	},
	"get_slow": func() string {
		_, err := (&http.Client{Timeout: 500 * time.Millisecond}).Get("http://shop.test/slow") //nolint:bodyclose // it fails
		demand(os.IsTimeout(err), fmt.Sprint("no timeout: ", err))
		return "timed out"
	},
	"get_file": func() string {
		if os.Getenv("CACHED") != "" {
			response, _ := exchange("GET", "/file", nil, "If-None-Match", `"v1"`)
			demand(response.StatusCode == http.StatusNotModified, "no 304")
			_, start := exchange("GET", "/file", nil, "Range", "bytes=0-3")
			return string(start) + "BBBB"
		}
		return fetched("GET", "/file", "")
	},
	"save_note": func() string {
		id := rand.Text()
		const format = `{"title":%q,"meta":{"sent_at":%d},"text":"Saved on %s by the agent"}`
		body := fmt.Sprintf(format, cmp.Or(os.Getenv("TITLE"), "hi"), time.Now().Unix(), time.Now().Format(time.DateOnly))
		fetched("PUT", "/notes/"+id, body)
		return "saved note " + id + ", receipt " + rand.Text()
	},
	"pay_any": func() string { return fetched("POST", "/pay", randomWords()) },
	"note_locally": func() string {
		log := must(os.OpenFile(os.Getenv("NOTES"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644))
		defer log.Close()
		fmt.Fprintln(log, "note")
		return "noted"
	},
}

// randomWords is new on each run, and looks like no id.
func randomWords() string { return strings.Join(strings.Split(rand.Text(), ""), " ") }

func serviceAgentProgram([]string) {
	converse(nil, func(name string, _ gjson.Result) string { return serviceTools[name]() })
}
