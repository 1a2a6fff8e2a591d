package runner

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by 20 MB between collections, or by half if
// that is more. Go's own rule is that it may double. A replay keeps little and
// reads much, so by that rule it would collect every few takes, and spend a
// third of its time on it. A GOGC of the user's stands.
func paceCollector() {
	const (
		headroom = 20 << 20
		// Go reckons with a heap of at least this size.
		smallest = 4 << 20
		usual    = 100
	)
	percent := func(live uint64) int { return max(usual/2, int(usual*headroom/max(live, smallest))) }
	if before := debug.SetGCPercent(percent(0)); before != usual {
		debug.SetGCPercent(before)
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(int)
	// The cleanup of an object that nothing holds runs after the next collection.
	again := func(now int) { runtime.AddCleanup(new([32]byte), adjust, now) }
	adjust = func(before int) {
		metrics.Read(live)
		now := percent(live[0].Value.Uint64())
		if now != before {
			debug.SetGCPercent(now)
		}
		again(now)
	}
	again(percent(0))
}
