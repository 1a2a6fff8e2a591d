package pace

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A provider serves rate requests a second, with a burst. It runs on synctest's clock.
type provider struct {
	rate, burst float64
	// wait is what it names in a refusal, given the true wait. headers says that it tells what is left.
	wait    func(time.Duration) time.Duration
	headers bool

	mu              sync.Mutex
	left            float64
	last            time.Time
	served, refused int
}

func (p *provider) admit() (header http.Header, wait time.Duration, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = min(p.burst, p.left+time.Since(p.last).Seconds()*p.rate)
	p.last = time.Now()
	seconds := func(requests float64) time.Duration { return time.Duration(requests / p.rate * float64(time.Second)) }
	if p.left < 1 {
		p.refused++
		return nil, p.wait(seconds(1-p.left) + time.Millisecond), false
	}
	p.left--
	p.served++
	if p.headers {
		header = http.Header{
			"X-Ratelimit-Remaining-Requests": {strconv.Itoa(int(p.left))},
			"X-Ratelimit-Reset-Requests":     {seconds(p.burst - p.left).String()},
		}
	}
	return header, 0, true
}

// ask sends one request until it is answered or given up.
func (p *provider) ask(l *Limiter) (answered bool) {
	for {
		ticket, _ := l.Wait(context.Background())
		header, wait, ok := p.admit()
		if ok {
			time.Sleep(1500 * time.Millisecond)
			ticket.Answered(header, 100)
			return true
		}
		time.Sleep(20 * time.Millisecond)
		if !ticket.Limited(wait) {
			return false
		}
	}
}

func TestASteadyLimitLosesNothingAndIsWellUsed(t *testing.T) {
	exact := func(d time.Duration) time.Duration { return d }
	fixed := func(d time.Duration) func(time.Duration) time.Duration {
		return func(time.Duration) time.Duration { return d }
	}
	for _, row := range []struct {
		why string
		*provider
		leastUsed   float64
		mostRefused int
	}{
		{"a bucket that says 1 s", &provider{rate: 20, burst: 20, wait: fixed(time.Second)}, 0.8, 150},
		{"60 a minute", &provider{rate: 1, burst: 60, wait: exact}, 0.8, 300},
		{"no burst, and exact waits", &provider{rate: 5, burst: 1, wait: exact}, 0.8, 400},
		{"no wait is named", &provider{rate: 5, burst: 5, wait: fixed(0)}, 0.8, 300},
		{"the named wait is too short", &provider{rate: 0.2, burst: 20, wait: fixed(time.Second)}, 0.8, 1800},
		{"headers spare the refusals", &provider{rate: 1, burst: 60, wait: exact, headers: true}, 0.8, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			const cases, steps = 50, 12
			l := NewLimiter()
			started := time.Now()
			var group sync.WaitGroup
			for range cases {
				group.Go(func() {
					for range steps {
						row.ask(l)
					}
				})
			}
			group.Wait()
			used := float64(row.served) / (row.burst + row.rate*time.Since(started).Seconds())
			if row.served != cases*steps || used < row.leastUsed || row.refused > row.mostRefused {
				t.Errorf("%s: %d served, %d refused, %.0f%% used", row.why, row.served, row.refused, 100*used)
			}
		})
	}
}

func TestALimitThatNeverLiftsIsGivenUp(t *testing.T) {
	for named, tries := range map[time.Duration]int{time.Second: 4, 0: 9, time.Hour: 1} {
		synctest.Test(t, func(t *testing.T) {
			p := &provider{rate: 1, wait: func(time.Duration) time.Duration { return named }}
			if p.ask(NewLimiter()) || p.refused != tries {
				t.Errorf("with a named wait of %s there were %d tries, want %d", named, p.refused, tries)
			}
		})
	}
}

func TestCrowd(t *testing.T) {
	for _, row := range []struct {
		why        string
		most, want int
		load       Load
		room       bool
	}{
		{"cases that wait make room for more", 40, 40, Easy, true},
		{"a fixed size is kept", 4, 4, Easy, true},
		{"a slow provider gets no more", 40, 4, Busy, true},
		{"neither does a machine that is short of memory", 40, 4, Easy, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := NewCrowd(4, row.most)
			c.hasRoom = func() bool { return row.room }
			var group sync.WaitGroup
			peak := 0
			for range 200 {
				c.Enter()
				c.update(func() { peak = max(peak, c.running) })
				group.Go(func() {
					defer c.Leave()
					c.Sent()
					time.Sleep(time.Second)
					c.Returned(row.load)
				})
			}
			group.Wait()
			if peak != row.want {
				t.Errorf("%s: %d cases ran at once, want %d", row.why, peak, row.want)
			}
		})
	}
}

func TestOnlyTheFirstRequestWithALongPrefixGoesAhead(t *testing.T) {
	for size, want := range map[int]int32{shortestCached: 1, 100: 5} {
		synctest.Test(t, func(t *testing.T) {
			var prefixes Prefixes
			var sent atomic.Int32
			var group sync.WaitGroup
			for range 5 {
				group.Go(func() {
					defer prefixes.Await(t.Context(), strings.Repeat("a", size))()
					sent.Add(1)
					time.Sleep(time.Second)
				})
			}
			synctest.Wait()
			if sent.Load() != want {
				t.Errorf("with a prefix of %d bytes, %d requests went at once, want %d", size, sent.Load(), want)
			}
			group.Wait()
		})
	}
}
