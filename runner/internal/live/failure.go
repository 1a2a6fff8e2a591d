package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/wire"
)

// A failure says why a question got no reply.
type failure struct {
	*doubt.Doubt
	// message is the provider's own, if it gave one.
	message string
}

func (f *failure) retired() bool { return f != nil && f.Kind == doubt.Retired }

// A failedTry is how one attempt went wrong.
type failedTry struct {
	wire.Failure
	// status is the response's, or 0 where there was no whole response.
	status int
}

// NoModel is the doubt about a provider for which there is neither a key nor a base URL.
func NoModel(provider *wire.Provider) *doubt.Doubt {
	var names []string
	for _, variables := range [][]string{provider.KeyVars, provider.URLVars} {
		if len(variables) > 0 {
			names = append(names, variables[0])
		}
	}
	next := "set " + strings.Join(names, " or ") + ", and run it again"
	return &doubt.Doubt{Kind: doubt.NoModel, Reason: "there is no live model to ask", Next: next}
}

// refusal reads a response whose status is no success.
func refusal(response *http.Response, body []byte) *failedTry {
	read := wire.ReadFailure(response.StatusCode, response.Header, body)
	read.Message = fmt.Sprintf("HTTP %d: %s", response.StatusCode, read.Message)
	return &failedTry{Failure: read, status: response.StatusCode}
}

// broken describes an attempt that got no whole response. ctx is that attempt's.
func broken(ctx context.Context, err error) *failedTry {
	if slow, ok := errors.AsType[Slow](context.Cause(ctx)); ok {
		return &failedTry{Failure: wire.Failure{Message: slow.Error()}}
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL may hold the key
	}
	return &failedTry{Failure: wire.Failure{Message: err.Error(), Retry: ctx.Err() == nil}}
}

// explain turns the last attempt into the failure of its question.
func (f *failedTry) explain(provider *wire.Provider) *failure {
	d := &doubt.Doubt{
		Kind:   doubt.Outage,
		Reason: "the live model failed: " + f.Message,
		Next:   "run it again once the provider answers",
	}
	switch {
	case f.Denied && len(provider.KeyVars) > 0:
		d.Next = "check " + provider.KeyVars[0] + " and its account's credit"
	case !f.Retry && f.status/100 == 4:
		d.Kind = doubt.Refused
		d.Reason = "the live model refused the request: " + f.Message
		d.Next = "check what the change sends, and that the provider accepts it"
	}
	switch {
	case f.Retired:
		d.Kind = doubt.Retired
	case f.State:
		d.Kind = doubt.StaleState
	}
	return &failure{Doubt: d, message: f.Message}
}
