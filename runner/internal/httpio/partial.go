package httpio

import (
	"bytes"
	"maps"
	"net/http"
)

// A Response is a whole one, in memory.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Narrow returns what a server that holds the whole resource answers to a GET with these ranges and conditions.
func Narrow(whole Response, requestHeader map[string]string) Response {
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}}
	for name, value := range requestHeader {
		request.Header.Set(name, value)
	}
	w := &collector{Response{Header: http.Header{}}}
	maps.Copy(w.Header(), whole.Header)
	modified, _ := http.ParseTime(whole.Header.Get("Last-Modified")) // the zero time stands for none
	http.ServeContent(w, request, "", modified, bytes.NewReader(whole.Body))
	if w.Status != http.StatusOK {
		maps.DeleteFunc(w.Header(), func(name string, _ []string) bool { return sumsResource(name) })
	}
	return w.Response
}

// A collector is an http.ResponseWriter that keeps the response.
type collector struct{ Response }

func (c *collector) Header() http.Header { return c.Response.Header }

func (c *collector) WriteHeader(status int) { c.Status = status }

func (c *collector) Write(data []byte) (int, error) {
	c.Body = append(c.Body, data...)
	return len(data), nil
}
