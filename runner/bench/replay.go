//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
)

// replay has one client send every request of the workload to each replayer.
func (b *bench) replay() error {
	runs := b.workload()
	if err := b.writeSuite(runs); err != nil {
		return err
	}
	floor, err := b.prepareFloor(runs)
	if err != nil {
		return err
	}
	names := []string{"Floor", "Retake"}
	works := []func() (cost, error){floor, b.gateway(runs)}
	if b.peers {
		for _, prepare := range []func([]*run) (string, func() (cost, error), error){b.prepareVCR, b.prepareAimock} {
			name, work, err := prepare(runs)
			if err != nil {
				return err
			}
			if work == nil {
				b.table.note("Replay: "+name, "not run")
				continue
			}
			names = append(names, name)
			works = append(works, work)
		}
	}
	costs, err := medians(b.repeats, works...)
	if err != nil {
		return err
	}
	b.floor = costs[0].wall
	for i, c := range costs {
		b.table.note(fmt.Sprintf("Replay of %d requests: %s", b.runs*requestsPerRun, names[i]),
			fmt.Sprintf("%s, %s of CPU, %s", elapsed(c.wall), elapsed(c.cpu), megabytes(c.peak)))
	}
	retake := costs[1]
	b.table.atMost("Replay: Retake / floor", retake.wall, b.floor, 1.5)
	if peers := costs[2:]; len(peers) > 0 {
		fastest := slices.MinFunc(peers, func(a, b cost) int { return int(a.wall - b.wall) }).wall
		times := ratio(fastest, retake.wall)
		b.table.check("Replay: fastest peer / Retake", quotient(fastest, retake.wall), "at least 3", times >= 3)
	}
	b.table.memory("Replay: Retake's peak memory", retake.peak, 64e6)
	return nil
}

func (b *bench) workload() []*run {
	runs := make([]*run, b.runs)
	for n := range runs {
		runs[n] = newRun(n, requestsPerRun)
	}
	return runs
}

// A client plays runs. It only joins bytes, so that it adds as little as it can to each figure.
type client struct {
	transport http.RoundTripper
	// right reports whether an answer is the turn's.
	right    func(answer []byte, t *turn) bool
	request  []byte
	response bytes.Buffer
}

func newClient() *client {
	return &client{
		transport: &http.Transport{},
		right:     func(answer []byte, t *turn) bool { return bytes.Equal(answer, t.answer) },
	}
}

func (c *client) play(r *run, url string) error {
	for body, t := range r.requests(c.request) {
		c.request = body
		if t == nil {
			break
		}
		answer, err := c.post(url, body)
		if err != nil {
			return err
		}
		if !c.right(answer, t) {
			return fmt.Errorf("%s gave a wrong answer: %.500s", url, answer)
		}
	}
	return nil
}

func (c *client) post(url string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + dummyKey}}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.response.Reset()
	_, err = c.response.ReadFrom(response.Body)
	return c.response.Bytes(), err
}

func (c *client) playAll(runs []*run, url func(n int) string) error {
	for n, r := range runs {
		if err := c.play(r, url(n)); err != nil {
			return err
		}
	}
	return nil
}

type floorAnswers map[[sha256.Size]byte][]byte

func (b *bench) prepareFloor(runs []*run) (func() (cost, error), error) {
	answers := floorAnswers{}
	for _, r := range runs {
		for body, t := range r.requests(nil) {
			if t != nil {
				answers[sha256.Sum256(body)] = t.answer
			}
		}
	}
	var file bytes.Buffer
	if err := gob.NewEncoder(&file).Encode(answers); err != nil {
		return nil, err
	}
	return func() (cost, error) {
		return serving(inRole("floor", b.path("floor.gob")), func(url string) error {
			return newClient().playAll(runs, func(int) string { return url + chatPath })
		})
	}, writeFile(b.path("floor.gob"), file.Bytes())
}

// serveFloor is the least that a replaying server can do: it hashes the raw
// body and answers from a map, which it loads before the clock starts.
func serveFloor(args []string) error {
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	var answers floorAnswers
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&answers); err != nil {
		return err
	}
	return listen(func(w http.ResponseWriter, r *http.Request) {
		hash := sha256.New()
		_, _ = io.Copy(hash, r.Body) // a cut body finds no answer
		answer := answers[[sha256.Size]byte(hash.Sum(nil))]
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		_, _ = w.Write(answer)
	})
}

func listen(handler http.HandlerFunc) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return http.Serve(listener, handler)
}
