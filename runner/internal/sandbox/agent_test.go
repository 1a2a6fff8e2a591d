package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// agentArgument makes the test binary act as an agent. Each further argument is a step, "verb operand...", that
// prints one line.
const agentArgument = "agent"

func runAgent(steps []string) {
	for _, step := range steps {
		words := append(strings.Fields(os.ExpandEnv(step)), "", "")
		line, err := agentStep(words[0], words[1], words[2])
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", step, err)
			line = "failed"
		}
		fmt.Println(strings.TrimSpace(line))
	}
}

func agentStep(verb, a, b string) (string, error) {
	switch verb {
	case "get", "get1", "distrust":
		return agentGet(verb, a)
	case "stream": // reads one line of the answer, says so with a second request, and reads the rest
		response, err := agentClient(b).Get(a)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		reader := bufio.NewReader(response.Body)
		first, _ := reader.ReadString('\n')
		_, _ = agentGet("get", os.Getenv("GATEWAY"))
		rest, err := io.ReadAll(reader)
		return strings.TrimSpace(first) + string(rest), err
	case "say", "listen", "touch", "forget", "upgrade", "tls":
		return agentTalk(verb, a, b)
	case "udp": // with a second operand, waits for an answer
		conn, err := net.Dial("udp", a)
		if err != nil {
			return "", err
		}
		if _, err = fmt.Fprintln(conn, "sent"); err != nil || b == "" {
			return "sent", err
		}
		return bufio.NewReader(conn).ReadString('\n')
	case "serve":
		listener, err := net.Listen("tcp", a)
		if err != nil {
			return "", err
		}
		os.Setenv("PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { //nolint:errcheck // until exit
			fmt.Fprint(w, "own server")
		}))
		return "serving", nil
	case "serve-udp":
		conn, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		os.Setenv("PORT", strconv.Itoa(conn.LocalAddr().(*net.UDPAddr).Port))
		go func() {
			_, from, _ := conn.ReadFrom(make([]byte, 64))
			_, _ = conn.WriteTo([]byte("own server\n"), from)
		}()
		return "serving", nil
	case "srv":
		_, services, err := net.LookupSRV("", "", a)
		if err != nil {
			return "", err
		}
		return hostPort(services[0].Target, int(services[0].Port)), nil
	case "resolve": // asks the DNS server b
		resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return net.Dial("udp", b) }}
		addresses, err := resolver.LookupHost(context.Background(), a)
		return strings.Join(addresses, " "), err
	case "probe":
		ca, err := NewCA()
		if err != nil {
			return "", err
		}
		defer ca.Close()
		return "can seal", Probe(ca, nil)
	case "burst": // opens many connections at once, and counts the answers that name the right URL
		var right atomic.Int32
		var all sync.WaitGroup
		n, _ := strconv.Atoi(a)
		for i := range n {
			all.Go(func() {
				address := fmt.Sprintf("http://host%d.test:%d/", i%7, 1000+i)
				if answer, _ := agentGet("get", address); answer == address {
					right.Add(1)
				}
			})
		}
		all.Wait()
		return fmt.Sprint(right.Load()), nil
	case "echo":
		return a, nil
	case "port":
		return os.Getenv("PORT"), nil
	case "read":
		return bufio.NewReader(os.Stdin).ReadString('\n')
	case "child": // leaves behind a process that holds stdout
		child := exec.Command(os.Args[0], agentArgument, "deaf", "hang")
		child.Stderr = os.Stdout
		ready, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			return "", err
		}
		return bufio.NewReader(ready).ReadString('\n')
	case "deaf":
		signal.Notify(make(chan os.Signal, 1))
		return "deaf", nil
	case "hang":
		time.Sleep(10 * time.Minute)
	case "exit":
		code, _ := strconv.Atoi(a)
		os.Exit(code)
	}
	return "", errors.New("unknown step")
}

var agentRoots = sync.OnceValue(func() *x509.CertPool {
	roots := x509.NewCertPool() // on macOS and Windows, Go ignores the variable
	bundle, _ := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	roots.AppendCertsFromPEM(bundle)
	return roots
})

// agentClient sends everything through HTTP_PROXY, loopback too, as curl and Python's clients do.
func agentClient(verb string) *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: agentRoots()}, ForceAttemptHTTP2: verb != "get1"}
	if verb == "distrust" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
	}
	if proxy, _ := url.Parse(os.Getenv("HTTP_PROXY")); proxy.Host != "" {
		transport.Proxy = http.ProxyURL(proxy)
	}
	return &http.Client{Transport: transport}
}

func agentGet(verb, address string) (string, error) {
	response, err := agentClient(verb).Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// agentTalk opens a TCP connection, through CONNECT if there is a proxy.
func agentTalk(verb, address, operand string) (string, error) {
	proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
	first := address
	if proxy.Host != "" {
		first = proxy.Host
	}
	conn, err := net.Dial("tcp", first)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reader := bufio.NewReader(conn)
	skipHeader := func() string {
		status, _ := reader.ReadString('\n')
		for line := status; len(line) > 2; line, _ = reader.ReadString('\n') {
		}
		return status
	}
	if proxy.Host != "" {
		request := http.Request{Header: http.Header{}}
		password, _ := proxy.User.Password()
		request.SetBasicAuth(proxy.User.Username(), password)
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\nProxy-Authorization: %s\r\n\r\n", address, request.Header.Get("Authorization"))
		skipHeader()
	}
	switch verb {
	case "touch":
		return "connected", nil
	case "forget":
		_, err := fmt.Fprintf(conn, "POST /forgotten HTTP/1.1\r\nHost: %s\r\nContent-Length: 2\r\n\r\n{}", address)
		return "sent", err
	case "upgrade":
		fmt.Fprintf(conn, "GET /socket HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", address, operand)
		if status := skipHeader(); !strings.Contains(status, " 101 ") {
			return status, nil
		}
	case "tls":
		host, _, _ := net.SplitHostPort(address)
		conn = tls.Client(conn, &tls.Config{ServerName: host, RootCAs: agentRoots(), NextProtos: strings.Fields(operand)})
		reader = bufio.NewReader(conn)
	}
	if verb != "listen" {
		fmt.Fprint(conn, "PING\r\n")
	}
	return reader.ReadString('\n')
}
