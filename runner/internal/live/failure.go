package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/wire"
)

// A failure says why a question got no reply.
type failure struct {
	*doubt.Doubt
	// message is the provider's own, if it gave one.
	message string
	// forbidden says that the account may not make this request, though it may make others.
	forbidden bool
}

func (f *failure) retired() bool { return f != nil && f.Kind == doubt.Retired }

// A failedTry is how one attempt went wrong.
type failedTry struct {
	wire.Failure
	// status is the response's, or the one that an error inside it stands for. It is 0 if there is neither.
	status int
	// anonymous says that there were no credentials to send it with.
	anonymous bool
}

func (f *failedTry) limited() bool { return f.Retry && f.status == http.StatusTooManyRequests }

// NoModel is the doubt about a provider for which there is neither a key nor a base URL.
func NoModel(provider *wire.Provider) *doubt.Doubt {
	var names []string
	for _, variables := range [][]string{provider.KeyVars, provider.URLVars} {
		if len(variables) > 0 {
			names = append(names, variables[0])
		}
	}
	switch provider {
	case cloud.Bedrock:
		names = []string{"AWS credentials", provider.KeyVars[0]}
	case cloud.Vertex:
		names = []string{"GOOGLE_APPLICATION_CREDENTIALS", provider.TokenVars[0]}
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

// unreadable describes a response with a success status and no answer.
func unreadable(response *http.Response, body []byte, err error) *failedTry {
	read := wire.ReadFailure(response.StatusCode, response.Header, body)
	read.Message = err.Error()
	return &failedTry{Failure: read, status: wire.ErrorStatus(body)}
}

// unsent describes a request that could not be addressed or signed.
func unsent(err error) *failedTry {
	return &failedTry{
		Failure:   wire.Failure{Message: err.Error(), Denied: !errors.Is(err, errBadURL)},
		anonymous: errors.Is(err, cloud.ErrMissing),
	}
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
	case f.anonymous:
		d = NoModel(provider)
	case f.Denied && provider.Cloud():
		d.Next = "check the credentials for " + provider.Name + ", and their permissions and quota"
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
	return &failure{Doubt: d, message: f.Message, forbidden: f.status == http.StatusForbidden}
}
