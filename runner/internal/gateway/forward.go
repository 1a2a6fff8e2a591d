package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/world"
)

// A Forwarder sends an agent's requests to where they are meant to go. Only recording and filling have one.
type Forwarder struct {
	Live    *live.Client
	Journal *world.Journal
}

var errNoModel = errors.New("no live model")

// forward sends on a request whose response Retake reads as it arrives. The transport chooses and undoes its coding.
func (f *Forwarder) forward(r *request) (*http.Response, error) {
	header := httpio.Forwarded(r.Header)
	if r.Header.Get("Accept-Encoding") == "identity" {
		header.Set("Accept-Encoding", "identity") // AWS's clients sign it
	}
	return f.send(r, header)
}

// forwardUnaltered is forward for a response that goes to the agent byte for byte, in a coding of the agent's choice.
func (f *Forwarder) forwardUnaltered(r *request) (*http.Response, error) {
	header := httpio.Forwarded(r.Header)
	// Without the header, the transport would ask for gzip.
	header.Set("Accept-Encoding", cmp.Or(r.Header.Get("Accept-Encoding"), "identity"))
	return f.send(r, header)
}

// send sends a request as the agent wrote it, but with the real key.
func (f *Forwarder) send(r *request, header http.Header) (*http.Response, error) {
	if header["User-Agent"] == nil {
		header["User-Agent"] = nil // Go would add its own
	}
	if r.direct {
		for _, values := range header {
			for i, value := range values {
				values[i] = f.withRealKeys(value)
			}
		}
	}
	if f.goesToUpstream(r) {
		return f.toUpstream(r, header)
	}
	return f.toNamedHost(r, header)
}

// goesToUpstream reports whether Retake's own environment says where a request goes. It does if the agent used
// Retake's base URL, or if it named a provider for which the user has set another address.
func (f *Forwarder) goesToUpstream(r *request) bool {
	if r.provider == nil {
		return false
	}
	upstream, _ := f.Live.Upstream(r.provider)
	return !r.direct || upstream.URL != ""
}

func (f *Forwarder) toNamedHost(r *request, header http.Header) (*http.Response, error) {
	target := f.withRealKeys(r.URL.String())
	out, err := http.NewRequestWithContext(r.Context(), r.Method, target, bytes.NewReader(r.raw))
	if err != nil {
		return nil, err
	}
	out.Header = header
	if err := f.Live.Cloud.ReplaceDummy(out, r.body); err != nil {
		return nil, err
	}
	return f.Live.Transport.RoundTrip(out)
}

func (f *Forwarder) toUpstream(r *request, header http.Header) (*http.Response, error) {
	upstream, found := f.Live.Upstream(r.provider)
	if !found {
		return nil, f.stopWithoutModel(r)
	}
	out, err := f.Live.Request(r.Context(), live.Outgoing{
		Provider: r.provider, Upstream: upstream,
		Method: r.Method, Path: r.path, Host: r.host(), Header: header, Body: r.body,
	})
	if errors.Is(err, cloud.ErrMissing) {
		return nil, f.stopWithoutModel(r)
	}
	if err != nil {
		return nil, err
	}
	return f.Live.Transport.RoundTrip(out)
}

func (f *Forwarder) stopWithoutModel(r *request) error {
	f.Journal.Stop(*live.NoModel(r.provider))
	return errNoModel
}

func (f *Forwarder) withRealKeys(text string) string {
	for name, upstream := range f.Live.Upstreams {
		text = strings.ReplaceAll(text, live.DummyKey(name), upstream.Key)
	}
	return text
}

// unreachable tells the agent that forward failed.
func (f *Forwarder) unreachable(w http.ResponseWriter, err error) {
	if !errors.Is(err, errNoModel) {
		httpio.Abort()
	}
	httpio.Refuse(w, f.Journal.Refusal())
}

// Unrecorded returns the handler for an MCP server's own requests while it is recorded, those to its base URLs
// under prefix too. They go out with the real keys and leave no step.
func (f *Forwarder) Unrecorded(prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if in.URL.IsAbs() {
			f.passUnrecorded(w, directRequest(in))
			return
		}
		rest, ours := strings.CutPrefix(in.URL.RequestURI(), prefix+"/")
		switch r := baseRequest(in, rest); {
		case ours && rest == mcp.ShimPath:
			mcp.DeclineShim(w)
		case ours && r.provider != nil:
			f.passUnrecorded(w, r)
		default:
			http.NotFound(w, in)
		}
	})
}

func (f *Forwarder) passUnrecorded(w http.ResponseWriter, r *request) {
	if err := r.read(new(bytes.Buffer), f.Journal.Redactor); err != nil {
		http.Error(w, "retake: "+err.Error(), http.StatusBadRequest)
		return
	}
	got, err := f.forwardUnaltered(r)
	if err != nil {
		f.unreachable(w, err)
		return
	}
	defer got.Body.Close()
	httpio.PassHeader(w, got.Header)
	w.WriteHeader(got.StatusCode)
	if httpio.Stream(w, got.Body) != nil {
		httpio.Abort()
	}
}
