//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"gopkg.in/dnaeon/go-vcr.v4/pkg/recorder"
)

const (
	vcrName       = "go-vcr 4.0.8" // as in go.mod
	vcrURL        = "http://model.test" + chatPath
	aimockVersion = "1.44.0"
)

// scripted answers a run's requests in order, without a network.
type scripted struct{ turns []turn }

func (s *scripted) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := s.turns[0].answer
	s.turns = s.turns[1:]
	_, err := io.Copy(io.Discard, r.Body)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(answer)), ContentLength: int64(len(answer)),
	}, err
}

// playCassette plays a run through go-vcr, which takes the place of the client's transport.
func playCassette(c *client, dir string, n int, r *run, options ...recorder.Option) error {
	vcr, err := recorder.New(filepath.Join(dir, strconv.Itoa(n)), options...)
	if err != nil {
		return err
	}
	c.transport = vcr
	if err := c.play(r, vcrURL); err != nil {
		return err
	}
	return vcr.Stop()
}

func (b *bench) prepareVCR(runs []*run) (string, func() (cost, error), error) {
	for n, r := range runs {
		err := playCassette(newClient(), b.path("cassettes"), n, r,
			recorder.WithMode(recorder.ModeRecordOnce), recorder.WithRealTransport(&scripted{r.turns}))
		if err != nil {
			return "", nil, err
		}
	}
	return vcrName + ", in the client's process", func() (cost, error) {
		var figures bytes.Buffer
		cmd := inRole("vcr", b.path("cassettes"), strconv.Itoa(len(runs)))
		cmd.Stdout = &figures
		c, err := finish(cmd, 0)
		if err == nil {
			_, err = fmt.Fscan(&figures, &c.wall, &c.peak)
		}
		return c, err
	}, nil
}

// replayVCR prints its time, without that of making up the runs, and its peak memory.
func replayVCR(args []string) error {
	runs, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	var wall time.Duration
	c := newClient()
	for n := range runs {
		r := newRun(n, requestsPerRun)
		started := time.Now()
		err := playCassette(c, args[0], n, r,
			recorder.WithMode(recorder.ModeReplayOnly), recorder.WithSkipRequestLatency(true))
		if err != nil {
			return err
		}
		wall += time.Since(started)
	}
	peak, err := peakOf("self")
	fmt.Println(int64(wall), peak)
	return err
}

// prepareAimock returns no work where Node is absent. The fixtures match on
// what aimock's own recorder writes down. It has no upstream, so it only replays.
func (b *bench) prepareAimock(runs []*run) (string, func() (cost, error), error) {
	const name = "aimock " + aimockVersion
	if _, err := exec.LookPath("npm"); err != nil {
		return name + ", which needs Node", nil, nil //nolint:nilerr // the table says so
	}
	install := exec.Command("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund",
		"--prefix", b.path("aimock"), "@copilotkit/aimock@"+aimockVersion)
	if _, err := finish(install, 0); err != nil {
		return "", nil, fmt.Errorf("cannot install %s; -peers=false does without: %w", name, err)
	}
	type object = map[string]any
	var fixtures []object
	for _, r := range runs {
		for i, t := range r.turns {
			response := object{"content": t.reply}
			if t.tool != "" {
				response = object{"toolCalls": []object{{"id": t.id, "name": t.tool, "arguments": t.args}}}
			}
			match := object{"userMessage": r.question, "model": model, "turnIndex": i, "hasToolResult": i > 0}
			fixtures = append(fixtures, object{"match": match, "response": response})
		}
	}
	data, err := json.Marshal(object{"fixtures": fixtures})
	if err == nil {
		err = os.WriteFile(b.path("aimock", "fixtures.json"), data, 0o644)
	}
	return name, func() (cost, error) {
		c := newClient()
		c.right = func(answer []byte, t *turn) bool { // it writes an answer of its own around the fixture
			if t.tool != "" {
				return bytes.Contains(answer, []byte(t.id))
			}
			return bytes.Contains(answer, t.said[bytes.LastIndex(t.said, []byte(`"content":`)):len(t.said)-1])
		}
		cmd := command(b.path("aimock"), "node", "node_modules/@copilotkit/aimock/dist/cli.js",
			"--host", "127.0.0.1", "--port", "0", "--fixtures", "fixtures.json")
		return serving(cmd, func(url string) error {
			return c.playAll(runs, func(int) string { return url + chatPath })
		})
	}, err
}
