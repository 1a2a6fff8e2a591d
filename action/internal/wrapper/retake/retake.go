// Package retake keeps a tool from running when Retake replays an agent. It was
// written by "retake init --wrapper go".
//
//	var saveOrder = retake.Wrap("save_order", func(ctx context.Context, args Args) (string, error) { ... })
package retake

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"reflect"
	"time"
)

// Wrap returns fn itself outside Retake. While recording, fn runs and its
// results are kept as JSON. In a replay it does not run, and the caller gets the
// recorded results. name is the tool's name as the model knows it.
//
// A replayed error has the recorded text, and errors.Is still finds the standard
// library's common sentinels in it, and those given here. A function with no
// error among its results panics where it would have returned one.
func Wrap[F any](name string, fn F, sentinels ...error) F {
	gateway := os.Getenv("RETAKE_GATEWAY")
	if gateway == "" {
		return fn
	}
	t := &tool{gateway, name, reflect.ValueOf(fn), append([]error{
		context.Canceled, context.DeadlineExceeded, fs.ErrExist, fs.ErrNotExist, fs.ErrPermission,
		io.EOF, io.ErrUnexpectedEOF, sql.ErrNoRows,
	}, sentinels...)}
	return reflect.MakeFunc(t.fn.Type(), t.call).Interface().(F)
}

type tool struct {
	gateway, name string
	fn            reflect.Value
	sentinels     []error
}

// A message is a request to the gateway, or its reply.
type message struct {
	Name         string          `json:"name,omitempty"`
	Arguments    json.RawMessage `json:"arguments,omitempty"`
	Run          int             `json:"run,omitempty"`
	Result       json.RawMessage `json:"result,omitempty"`
	Error        *failure        `json:"error,omitempty"`
	Exact        bool            `json:"exact,omitempty"`
	Unrecordable string          `json:"unrecordable,omitempty"`
}

// A failure is a recorded error or panic.
type failure struct {
	Message string `json:"message"`
	// Sentinels are the texts of those that it matched.
	Sentinels []string `json:"is,omitempty"`
	Panic     bool     `json:"panic,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Is(target error) bool {
	for _, text := range f.Sentinels {
		if text == target.Error() {
			return true
		}
	}
	return false
}

// inside marks the context of a wrapped function. The wrapped functions that it calls are part of it.
type inside struct{}

var (
	contextType = reflect.TypeOf((*context.Context)(nil)).Elem()
	errorType   = reflect.TypeOf((*error)(nil)).Elem()
)

func (t *tool) call(in []reflect.Value) []reflect.Value {
	var data []any
	for i, arg := range in {
		switch ctx, isContext := arg.Interface().(context.Context); {
		case !isContext:
			data = append(data, arg.Interface())
		case ctx.Value(inside{}) != nil:
			return t.invoke(in)
		case arg.Type() == contextType:
			in[i] = reflect.ValueOf(context.WithValue(ctx, inside{}, true))
		}
	}
	reply, err := t.send("call", message{Name: t.name, Arguments: arguments(data)})
	switch {
	case err != nil:
		return t.results(nil, err)
	case reply.Run != 0:
		return t.record(reply.Run, in)
	case reply.Error != nil && reply.Error.Panic:
		panic(reply.Error.Message)
	case reply.Error != nil:
		return t.results(&reply, reply.Error)
	}
	return t.results(&reply, nil)
}

func (t *tool) invoke(in []reflect.Value) []reflect.Value {
	if t.fn.Type().IsVariadic() {
		return t.fn.CallSlice(in)
	}
	return t.fn.Call(in)
}

// arguments gives the fields of a lone struct or map by name, and other data by
// position. What has no JSON, such as a database handle, is left out.
func arguments(data []any) json.RawMessage {
	named := map[string]json.RawMessage{}
	var last json.RawMessage
	for i, arg := range data {
		if raw, err := json.Marshal(arg); err == nil && string(raw) != "{}" {
			named[fmt.Sprint("$", i+1)] = raw
			last = raw
		}
	}
	if len(named) == 1 && last[0] == '{' {
		return last
	}
	raw, _ := json.Marshal(named) // each value is JSON already
	return raw
}

func (t *tool) record(run int, in []reflect.Value) (out []reflect.Value) {
	report := message{Run: run}
	defer func() {
		cause := recover()
		if cause != nil {
			report.Error = &failure{Message: fmt.Sprint(cause), Panic: true}
		}
		_, err := t.send("return", report)
		if cause != nil {
			panic(cause)
		} else if err != nil {
			out = t.results(nil, err)
		}
	}()
	out = t.invoke(in)
	var values []any
	for i, value := range out {
		if t.fn.Type().Out(i) != errorType {
			values = append(values, value.Interface())
		} else if err, failed := value.Interface().(error); failed {
			report.Error = &failure{Message: err.Error()}
			for _, sentinel := range t.sentinels {
				if errors.Is(err, sentinel) {
					report.Error.Sentinels = append(report.Error.Sentinels, sentinel.Error())
				}
			}
		}
	}
	var err error
	if len(values) == 1 {
		report.Result, err = json.Marshal(values[0])
	} else {
		report.Result, err = json.Marshal(values)
	}
	if err == nil && report.Error == nil {
		_, err = t.decode(report.Result)
	}
	if err != nil && report.Error == nil {
		report.Unrecordable = err.Error()
	}
	return out
}

// decode returns the function's results, with a nil error. One that does not fit stays zero.
func (t *tool) decode(result json.RawMessage) (out []reflect.Value, err error) {
	var targets []any
	for i := 0; i < t.fn.Type().NumOut(); i++ {
		target := reflect.New(t.fn.Type().Out(i))
		out = append(out, target.Elem())
		if target.Elem().Type() != errorType {
			targets = append(targets, target.Interface())
		}
	}
	switch {
	case result == nil || len(targets) == 0:
	case len(targets) > 1:
		err = json.Unmarshal(result, &targets)
	default:
		err = json.Unmarshal(result, targets[0])
		if text, isText := targets[0].(*string); isText && err != nil {
			*text = string(result) // a stub or a stand-in
			err = nil
		}
	}
	return out, err
}

// results returns what the caller gets for a reply, which may be nil, and an error.
func (t *tool) results(reply *message, failed error) []reflect.Value {
	if reply == nil {
		reply = &message{}
	}
	out, err := t.decode(reply.Result)
	if err != nil && reply.Exact {
		failed = fmt.Errorf("%s: the recorded result does not fit: %w", t.name, err)
	}
	for _, value := range out {
		if failed != nil && value.Type() == errorType {
			value.Set(reflect.ValueOf(failed))
			return out
		}
	}
	if failed != nil {
		panic(failed)
	}
	return out
}

// client has a transport of its own, which no proxy setting reaches.
var client = &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}

func (t *tool) send(action string, request message) (reply message, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	response, err := client.Post(t.gateway+"/wrapper/"+action, "application/json", bytes.NewReader(body))
	if err != nil {
		return reply, fmt.Errorf("%s: Retake's gateway does not answer: %w", t.name, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return reply, fmt.Errorf("%s: Retake's gateway does not answer: %s", t.name, response.Status)
	}
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s: %s: %v", t.name, response.Status, reply.Error) //nolint:errorlint // it may be nil
	}
	return reply, nil
}
