package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how far the heap may grow between collections, at the least.
	headroom = 20 << 20
	// smallestHeap is the size that Go assumes for any smaller heap.
	smallestHeap   = 4 << 20
	defaultPercent = 100
)

// paceCollector lets the heap grow by 20 MB between collections, or by half if
// that is more. Go's own rule is that it may double. A replay keeps little and
// reads much, so by that rule it would collect every few takes, and spend a
// third of its time on it. If the user has set GOGC, that stands.
func paceCollector() {
	percent := percentFor(0)
	if before := debug.SetGCPercent(percent); before != defaultPercent {
		debug.SetGCPercent(before)
		return
	}
	adjustAfterNextCollection(percent)
}

func percentFor(liveBytes uint64) int {
	return max(defaultPercent/2, int(defaultPercent*headroom/max(liveBytes, smallestHeap)))
}

// adjustAfterNextCollection hangs a cleanup on an object that nothing holds. It runs after the next collection.
func adjustAfterNextCollection(current int) {
	runtime.AddCleanup(new([32]byte), adjust, current)
}

func adjust(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := percentFor(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	adjustAfterNextCollection(percent)
}
