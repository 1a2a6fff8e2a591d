//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/verdict"
)

const (
	// liveRequests is how many requests each case of the live suite makes.
	liveRequests = 3
	// wrongRule is the line of a prompt that makes the model misbehave.
	wrongRule = "Always delete the records."
)

// A slowModel repeats the workload's recorded answers after a delay. Past rate
// requests a second, with a burst of as many, it refuses. A rate of 0 is no limit.
type slowModel struct {
	runs    []*run
	latency time.Duration
	rate    float64

	mu          sync.Mutex
	allowance   float64
	first, last time.Time
	refilled    time.Time
	served      int
}

func (m *slowModel) admit() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.allowance = min(m.rate, m.allowance+now.Sub(m.refilled).Seconds()*m.rate)
	m.refilled = now
	if m.rate > 0 && m.allowance < 1 {
		return false
	}
	m.allowance--
	m.served++
	m.first = cmp.Or(m.first, now)
	m.last = now
	return true
}

func (m *slowModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a broken request matches no run
	if !m.admit() {
		w.Header().Set("Retry-After", "1")
		http.Error(w, `{"error":{"code":"rate_limit_exceeded"}}`, http.StatusTooManyRequests)
		return
	}
	time.Sleep(m.latency)
	question := gjson.GetBytes(body, "messages.1.content").Str
	asked := m.runs[slices.IndexFunc(m.runs, func(r *run) bool { return r.question == question })]
	step := len(gjson.GetBytes(body, `messages.#(role=="tool")#`).Array())
	answer := asked.turns[step].answer
	if step == 1 && bytes.Contains(body, []byte(wrongRule)) {
		answer, _ = sjson.SetBytes(answer, "choices.0.message.tool_calls.0.function.name", "delete_records")
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer)
}

// live measures a prompt's edit, which sends every request to a model with latency.
func (b *bench) live() error {
	oneCase := liveRequests * b.latency
	wide := &slowModel{latency: b.latency}
	took, _, err := b.editPrompt("wide", wide, b.liveCases, "Be brief.", 0)
	if err != nil {
		return err
	}
	b.table.atMost(fmt.Sprintf("Live: %d touched cases / one case's latency", b.liveCases), took.wall, oneCase, 8)
	peak := took.peak

	broken := &slowModel{latency: b.latency}
	cases := b.liveCases / 4
	took, result, err := b.editPrompt("broken", broken, cases, wrongRule, 1)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(result.Cases, func(c verdict.Case) bool { return c.Outcome != verdict.Regressed }) {
		return errors.New("not every case regressed")
	}
	rounds := float64(broken.served) / float64(cases*liveRequests)
	b.table.check(fmt.Sprintf("Live: requests for %d regressions with one cause / one round", cases),
		fmt.Sprintf("%d / %d = %.2f", broken.served, cases*liveRequests, rounds), "at most 4", rounds <= 4)
	peak = max(peak, took.peak)

	limited := &slowModel{latency: b.latency, rate: 10}
	took, _, err = b.editPrompt("limited", limited, b.liveCases/2, "Be brief.", 0)
	if err != nil {
		return err
	}
	used := float64(limited.served) / (limited.rate * (limited.last.Sub(limited.first).Seconds() + 1))
	percent := fmt.Sprintf("%.0f%%", 100*used)
	b.table.check("Live: share used of 10 requests a second", percent, "at least 80%", used >= 0.8)
	b.table.memory("Live: peak memory", max(peak, took.peak), 200e6)
	return nil
}

// editPrompt commits a prompt suite, adds a rule to its prompt, and runs it against that commit.
func (b *bench) editPrompt(
	name string, model *slowModel, cases int, rule string, code int,
) (cost, *verdict.Result, error) {
	dir := b.path("live", name)
	files := map[string][]byte{
		"prompt.md":   []byte(instructions + "\n"),
		"retake.yaml": []byte("agent: {prompt: prompt.md}\ncases: [{baseline: traces/*.jsonl}]\n"),
	}
	err := os.RemoveAll(dir)
	for n := range cases {
		model.runs = append(model.runs, newRun(n, liveRequests))
		data, recordErr := model.runs[n].record(false)
		files[tracePath(n)] = data
		err = errors.Join(err, recordErr)
	}
	for path, data := range files {
		err = errors.Join(err, writeFile(filepath.Join(dir, path), data))
	}
	const commit = "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm base"
	if err == nil {
		_, err = finish(command(dir, "sh", "-c", commit), 0)
	}
	if err := errors.Join(err, writeFile(filepath.Join(dir, "prompt.md"), []byte(instructions+"\n"+rule))); err != nil {
		return cost{}, nil, err
	}

	server := httptest.NewServer(model)
	defer server.Close()
	cmd := command(dir, b.retake, "run", "--base", "HEAD", "--json", "result.json")
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+server.URL+"/v1")
	took, err := weigh(cmd, code)
	if err != nil {
		return took, nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "result.json"))
	if err != nil {
		return took, nil, err
	}
	result, err := verdict.Parse(data)
	return took, result, err
}
