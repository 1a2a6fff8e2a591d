package runner

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tape"
)

// A Shim stands between an MCP client and a server that speaks over stdio.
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
// server's exit code. It never starts the server: in a recording the gateway does.
func (sh Shim) Serve(ctx context.Context) (code int, err error) {
	base, inside := findGateway(environMap(sh.Environ))
	if base == "" {
		var sealed bool
		if base, sealed, inside = sandbox.Enclosing(gatewayVariable); base == "" && sealed {
			base = sandbox.SealedGateway
		}
	}
	switch {
	case !inside:
		return 0, ErrNoTake
	case base == "":
		return 0, errors.New("this is inside a take, but its gateway cannot be found, so the server is not started; pass PATH or RETAKE_GATEWAY on to this command")
	}
	server := gateway.Server{Name: sh.Name, Argv: sh.Argv, Env: sh.Environ}
	if server.Name == "" {
		server.Name = serverName(sh.Argv)
	}
	if server.Dir, err = os.Getwd(); err != nil {
		return 0, err
	}
	code, err = sh.relay(ctx, base, server)
	if err != nil && !errors.Is(err, ErrNoTake) && ctx.Err() == nil {
		err = fmt.Errorf("the gateway of this take does not answer, and the server is not started without it: %w", err)
	}
	return code, err
}

// findGateway looks in the environment.
func findGateway(env map[string]string) (base string, found bool) {
	if base = env[gatewayVariable]; base != "" {
		return base, true
	}
	for _, entry := range filepath.SplitList(env[pathVariable(env)]) {
		if base = gatewayIn(entry); base != "" {
			return base, true
		}
	}
	return "", false
}

// relay speaks HTTP itself, since it must not read stdin before the gateway has agreed to take it.
func (sh Shim) relay(ctx context.Context, base string, server gateway.Server) (int, error) {
	body, toGateway := io.Pipe()
	defer body.Close()
	request, err := http.NewRequest(http.MethodPost, base+"/"+gateway.ShimPath, body)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which holds a secret
	}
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
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // closing the connection does that, without reading on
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
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return 0, errors.Join(ctx.Err(), err)
		}
		switch line[0] {
		case gateway.ShimStdout:
			_, _ = sh.Stdout.Write(line[1:]) // a client that has stopped reading closes stdin too
		case gateway.ShimStderr:
			_, _ = sh.Stderr.Write(line[1:])
		case gateway.ShimExit:
			return strconv.Atoi(string(bytes.TrimSpace(line[1:])))
		}
	}
}

var (
	secretFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(-H$|-.*(key|token|secret|passw|auth|bearer|header|credential))`)
	})
	versioned = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.+?)(@(latest|next|[v^~]?\d[\w.+-]*)|==\d[\w.+-]*)$`)
	})
	absolute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(/|~/|[A-Za-z]:/)`) })
)

// serverName is a command line without what differs between machines and
// releases, and without what may be a secret.
func serverName(argv []string) string {
	var words []string
	for i, arg := range argv {
		arg = versioned().ReplaceAllString(strings.ReplaceAll(arg, `\`, "/"), "$1")
		name, _, assigns := strings.Cut(arg, "=")
		switch address, err := url.Parse(arg); {
		case i == 0:
			arg = strings.TrimSuffix(strings.TrimSuffix(path.Base(arg), ".exe"), ".cmd")
			if strings.HasPrefix(arg, "python") {
				arg = strings.TrimRight(arg, "0123456789.")
			}
		case secretFlag().MatchString(argv[i-1]) && !strings.Contains(argv[i-1], "=") && !strings.HasPrefix(arg, "-"):
			continue
		case absolute().MatchString(arg):
			arg = tape.Elided + strings.Join(strings.Fields(path.Base(arg)), "_")
		case err == nil && address.Host != "":
			arg = address.Scheme + "://" + address.Host + address.Path
		case assigns:
			arg = name
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
