//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

// size compares a trace with the request that holds each of its messages once.
func (b *bench) size() error {
	for _, turns := range b.turns {
		r := newRun(0, turns)
		plain, err := r.record(false)
		if err != nil {
			return err
		}
		streamed, err := r.record(true)
		if err != nil {
			return err
		}
		unique := float64(len(r.whole()))
		plainRatio := float64(len(plain)) / unique
		streamedRatio := float64(len(streamed)) / unique
		b.table.check(fmt.Sprintf("Trace of %d turns / its %.0f KB of unique content", turns, unique/1000),
			fmt.Sprintf("%.2f, streamed %.2f", plainRatio, streamedRatio),
			"at most 1.5", max(plainRatio, streamedRatio) <= 1.5)
	}
	return nil
}

// diff compares two long runs. In the second, a tenth each of the calls are
// changed, gone and new.
func (b *bench) diff() error {
	turns := b.diffSteps/2 + 1
	old := newRun(0, turns)
	other := newRun(1, turns)
	edited := &run{question: old.question}
	for i, t := range old.turns[:turns-1] {
		switch i % 10 {
		case 2:
			result := records(rand.New(rand.NewPCG(4, uint64(i))))
			edited.turns = append(edited.turns, callTurn(t.id, t.tool, other.turns[i].args, result))
		case 5:
		case 8:
			edited.turns = append(edited.turns, t, other.turns[i])
		default:
			edited.turns = append(edited.turns, t)
		}
	}
	edited.turns = append(edited.turns, old.turns[turns-1])
	for name, r := range map[string]*run{"old.jsonl": old, "new.jsonl": edited} {
		data, err := r.record(false)
		if err := errors.Join(err, writeFile(b.path("diff", name), data)); err != nil {
			return err
		}
	}
	costs, err := medians(b.repeats, func() (cost, error) {
		return finish(command(b.path("diff"), b.retake, "diff", "old.jsonl", "new.jsonl"), 1)
	})
	if err != nil {
		return err
	}
	what := fmt.Sprintf("`retake diff` of two %d-step runs", b.diffSteps)
	b.table.check(what, elapsed(costs[0].wall), "at most 1 s", costs[0].wall <= time.Second)
	return nil
}

// bigImport imports the workload as JSON Lines, a message list a line.
func (b *bench) bigImport() error {
	if b.importBytes == 0 {
		b.table.note("Import of 1 GB", "not run: it needs -import")
		return nil
	}
	dir := b.path("import")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	file, err := os.Create(b.path("import", "export.jsonl"))
	if err != nil {
		return err
	}
	export := bufio.NewWriter(file)
	runs := 0
	for size := 0; size < b.importBytes; runs++ {
		line := append(newRun(runs, requestsPerRun).whole(), '\n')
		size += len(line)
		_, _ = export.Write(line) // Flush reports it
	}
	if err := errors.Join(export.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	c, err := weigh(command(dir, b.retake, "import", "export.jsonl", "--out", "traces"), 0)
	if err != nil {
		return err
	}
	written, err := os.ReadDir(b.path("import", "traces"))
	written = slices.DeleteFunc(written, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".jsonl") })
	if err != nil || len(written) != runs {
		return errors.Join(err, fmt.Errorf("%d runs gave %d traces", runs, len(written)))
	}
	what := fmt.Sprintf("Import of %s of JSON Lines (%d runs)", megabytes(int64(b.importBytes)), runs)
	b.table.note(what, fmt.Sprintf("%s, %s of CPU", elapsed(c.wall), elapsed(c.cpu)))
	b.table.memory("Import: peak memory", c.peak, 200e6)
	return nil
}
