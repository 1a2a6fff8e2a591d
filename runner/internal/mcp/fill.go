package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Fill returns the channel of a take that "retake fill" repeats. It is Replay's, but each read that the world lets
// through goes to the real server, in a session of its own that gets nothing else and lasts at most patience.
func Fill(w *world.Filling, forward Forward, start Starter, patience time.Duration) Channel {
	f := &filler{forward: forward, start: start, patience: patience}
	decide := func(sent *trace.RPC, m message, from origin) (world.RPCAnswer, bool) {
		return w.RPC(sent, func(c *trace.RPC) error { return f.perform(c, m, from) })
	}
	return &replayer{world: w.Replay, decide: decide}
}

type filler struct {
	forward  Forward
	start    Starter
	patience time.Duration
}

// A connection sends a message to a server. For a request, it returns the response.
type connection func(m message) (message, error)

var errNoResponse = errors.New("the server sent no response")

// perform puts the request m to its server, and fills in c's answer.
func (f *filler) perform(c *trace.RPC, m message, from origin) error {
	ctx, cancel := context.WithTimeout(from.ctx, f.patience)
	defer cancel()
	connect := f.overHTTP
	if from.request == nil {
		connect = f.overStdio
	}
	send, hangUp, err := connect(ctx, from)
	if err != nil {
		return err
	}
	defer hangUp()
	var got message
	for _, next := range append(handshakeFor(m, from), m) {
		got, err = send(next)
		if err != nil {
			return err
		}
	}
	c.Result = got.field("result")
	c.Error = got.field("error")
	return nil
}

// handshakeFor returns the messages that a server needs ahead of m. They offer no capability, so that the server asks
// nothing back.
func handshakeFor(m message, from origin) []message {
	if m.Get(versionPath).Exists() {
		return nil
	}
	version := lastWithSessions
	if from.request != nil {
		version = cmp.Or(from.request.Header.Get("Mcp-Protocol-Version"), version)
	}
	const format = `[{"jsonrpc":"2.0","id":"retake","method":"initialize","params":{"protocolVersion":%s,` +
		`"capabilities":{},"clientInfo":{"name":"retake","version":"0"}}},` +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}]`
	return parseMessages(fmt.Appendf(nil, format, trace.String(version)))
}

// responseTo returns the response to m among the messages in data, and reports whether there is one.
func responseTo(m message, data []byte) (message, bool) {
	for _, got := range parseMessages(data) {
		if got.isResponse() && sameID(got.id, m.id) {
			return got, true
		}
	}
	return message{}, false
}

func (f *filler) overStdio(ctx context.Context, from origin) (send connection, hangUp func(), err error) {
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	server := from.server
	server.Stdin = stdin
	server.Stdout = stdout
	server.Stderr = io.Discard
	process, err := f.start(ctx, server)
	if err != nil {
		return nil, nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_, _ = process.Wait() // a server that dies too early sends no response
		stdin.Close()
		stdout.Close()
	}()
	lines := newScanner(fromServer)
	send = func(m message) (message, error) {
		if _, err := toServer.Write(append(pretty.Ugly([]byte(m.Raw)), '\n')); err != nil || !m.isRequest() {
			return message{}, err
		}
		for lines.Scan() {
			if got, found := responseTo(m, lines.Bytes()); found {
				return got, nil
			}
		}
		return message{}, errNoResponse
	}
	hangUp = func() {
		toServer.Close()
		fromServer.Close()
		process.Stop()
		<-exited
	}
	return send, hangUp, nil
}

func (f *filler) overHTTP(ctx context.Context, from origin) (send connection, hangUp func(), err error) {
	r := from.request.Clone(ctx)
	r.Header.Del(sessionHeader) // the agent's is one that Retake made up
	send = func(m message) (message, error) {
		response, err := f.forward.following(r, []byte(m.Raw))
		if err != nil {
			return message{}, err
		}
		defer response.Body.Close()
		if id := response.Header.Get(sessionHeader); id != "" {
			r.Header.Set(sessionHeader, id)
		}
		switch {
		case response.StatusCode >= http.StatusMultipleChoices:
			return message{}, fmt.Errorf("HTTP %d", response.StatusCode)
		case !m.isRequest():
			return message{}, nil
		}
		return readResponse(m, response)
	}
	hangUp = func() {
		if r.Header.Get(sessionHeader) == "" {
			return
		}
		r.Method = http.MethodDelete
		if response, err := f.forward(r, nil); err == nil { // else the session expires by itself
			response.Body.Close()
		}
	}
	return send, hangUp, nil
}

// readResponse finds the response to m in a plain body or in a stream, which the server ends after it.
func readResponse(m message, response *http.Response) (message, error) {
	body, err := httpio.ReadBody(response.Body, response.ContentLength, response.Header)
	if err != nil {
		return message{}, err
	}
	parts := [][]byte{body}
	if strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		parts = nil
		collect := func(data []byte) { parts = append(parts, slices.Clone(data)) }
		_, _ = wire.Events(collect).Write(body) // events cannot be malformed
	}
	for _, part := range parts {
		if got, found := responseTo(m, part); found {
			return got, nil
		}
	}
	return message{}, errNoResponse
}
