package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/sandbox"
)

// A Shim stands between an MCP client and a server that speaks over stdio. It runs in the agent's process tree.
type Shim struct {
	// Name is what traces call the server. It is made from Argv if empty.
	Name           string
	Argv, Environ  []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ErrNoTake says that nothing is being recorded or replayed, so that the caller is to run the server itself.
var ErrNoTake = errors.New("not inside a take")

// Serve connects the client to the take that it runs in, and returns the
// server's exit code. It never starts the server: in a recording Retake does.
func (sh Shim) Serve(ctx context.Context) (code int, err error) {
	base, err := sh.gateway()
	if err != nil {
		return 0, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	server := Server{Name: cmp.Or(sh.Name, serverName(sh.Argv)), Argv: sh.Argv, Env: sh.Environ, Dir: dir}
	code, err = sh.relay(ctx, base, server)
	if err != nil && !errors.Is(err, ErrNoTake) && ctx.Err() == nil {
		err = fmt.Errorf("the gateway of this take does not answer, and the server is not started without it: %w", err)
	}
	return code, err
}

// gateway returns the base URL of the take that the shim runs in.
func (sh Shim) gateway() (string, error) {
	if base := FindGateway(environ.Of(sh.Environ)); base != "" {
		return base, nil
	}
	base, sealed, inside := sandbox.Enclosing(GatewayVariable)
	switch {
	case !inside:
		return "", ErrNoTake
	case base != "":
		return base, nil
	case sealed:
		return sandbox.SealedGateway, nil
	}
	return "", errors.New("this is inside a take, but its gateway cannot be found, so the server is not started; " +
		"pass PATH or RETAKE_GATEWAY on to this command")
}

// relay speaks HTTP itself, since it must not read stdin before the gateway has agreed to take it.
func (sh Shim) relay(ctx context.Context, base string, server Server) (int, error) {
	body, toGateway := io.Pipe()
	defer body.Close()
	request, err := http.NewRequest(http.MethodPost, base+"/"+ShimPath, body)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which holds a secret
	}
	request.Header.Set("Content-Type", "application/jsonl")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", request.URL.Host)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	// Whatever refuses the request must not first wait for its end.
	request.Close = true
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute)) // a closed connection fails the read too
	go request.Write(conn)                                //nolint:errcheck // reading the response fails too
	if err := json.NewEncoder(toGateway).Encode(server); err != nil {
		return 0, err
	}
	//nolint:bodyclose // closing the connection does that, without reading on
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	switch {
	case err != nil:
		return 0, err
	case response.StatusCode == http.StatusNoContent:
		return 0, ErrNoTake
	case response.StatusCode != http.StatusOK:
		return 0, errors.New(response.Status)
	}
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(toGateway, sh.Stdin) // either way the input has ended
		toGateway.Close()
	}()
	return sh.receive(ctx, bufio.NewReader(response.Body))
}

// receive passes the server's output to the client, and returns the server's exit code.
func (sh Shim) receive(ctx context.Context, lines *bufio.Reader) (int, error) {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return 0, errors.Join(ctx.Err(), err)
		}
		switch line[0] {
		case shimStdout:
			_, _ = sh.Stdout.Write(line[1:]) // a client that has stopped reading closes stdin too
		case shimStderr:
			_, _ = sh.Stderr.Write(line[1:])
		case shimExit:
			return strconv.Atoi(string(bytes.TrimSpace(line[1:])))
		}
	}
}
