package pace

import (
	"fmt"
	"os"
	"runtime/metrics"
	"strings"
	"sync"
)

// A Crowd decides when the next case starts. A fixed number of cases may be at
// work. One that waits for a model is not at work, so more can start beside it:
// one more for each prompt answer, while memory lasts. A nil Crowd counts nothing.
type Crowd struct {
	workers, most int
	// hasRoom reports whether memory allows a case beyond the workers.
	hasRoom func() bool

	mu      sync.Mutex
	changed sync.Cond
	// running counts the cases, and waiting their requests that are with a provider.
	running, waiting int
	// size is how many cases the providers have shown that they can serve at once.
	size int
}

// NewCrowd returns a Crowd of between workers and most cases.
func NewCrowd(workers, most int) *Crowd {
	c := &Crowd{workers: workers, most: max(workers, most), size: workers, hasRoom: memoryLasts}
	c.changed.L = &c.mu
	return c
}

// Enter returns when one more case may start.
func (c *Crowd) Enter() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.admits() {
		c.changed.Wait()
	}
	c.running++
}

func (c *Crowd) admits() bool {
	if c.running < c.workers {
		return true
	}
	atWork := c.running - c.waiting
	return atWork < c.workers && c.running < c.size && c.hasRoom()
}

// Leave says that a case has ended.
func (c *Crowd) Leave() { c.update(func() { c.running-- }) }

// Aside runs wait, and lets another case take this one's place meanwhile.
func (c *Crowd) Aside(wait func()) {
	c.Leave()
	defer c.Enter()
	wait()
}

// Sent says that a request is with a provider. Call Returned when it is back.
func (c *Crowd) Sent() { c.update(func() { c.waiting++ }) }

// A Load is what one request showed of its provider.
type Load int

// The loads.
const (
	Easy     Load = iota // it was answered promptly
	Busy                 // it took a while, as it does in a server's queue
	Strained             // it was refused, or came near its timeout
)

// Returned says that a request is back, and how its provider fared.
func (c *Crowd) Returned(load Load) {
	c.update(func() {
		c.waiting--
		switch load {
		case Easy:
			c.size = min(c.size+1, c.most)
		case Strained:
			c.size = max(c.size-1, c.workers)
		}
	})
}

func (c *Crowd) update(change func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

// memoryLasts reports whether Retake's own heap is small, and the machine has memory to spare for agents.
func memoryLasts() bool {
	const largestHeap = 96 << 20
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64() > largestHeap {
		return false
	}
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return true // only Linux has that file
	}
	kilobytes := func(field string) (n int64) {
		_, rest, _ := strings.Cut(string(info), field)
		_, _ = fmt.Sscan(rest, &n) // a missing field counts as 0
		return n
	}
	return kilobytes("MemAvailable:") >= kilobytes("MemTotal:")/4
}
