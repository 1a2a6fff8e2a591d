package suite

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
)

// Shard returns part index, from 1, of count parts whose sizes differ by at
// most one. The split depends on the cases' names alone, and a new case moves
// few others. The value of is equal for the parts of one selection.
func Shard(cases []*Case, index, count int) (part []*Case, of string) {
	names := make([]string, len(cases))
	for i, c := range cases {
		names[i] = c.Name
	}
	slices.Sort(names)
	digest := sha256.New()
	for _, name := range names {
		fmt.Fprintf(digest, "%s\x00", name)
	}
	partOf := place(names, min(count, len(names)))
	part = slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return count < 1 || partOf[c.Name] != index-1 })
	return part, fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// place is rendezvous hashing with bounded loads: each name in turn takes the
// part that it scores highest with, among those that have room.
func place(names []string, parts int) map[string]int {
	partOf := make(map[string]int, len(names))
	if parts < 1 {
		return partOf
	}
	sizes := make([]int, parts)
	least := len(names) / parts
	spare := len(names) % parts // how many parts may still grow to one more than least
	for _, name := range names {
		best := -1
		var bestScore [sha256.Size]byte
		for i, size := range sizes {
			hasRoom := size < least || (size == least && spare > 0)
			if !hasRoom {
				continue
			}
			score := sha256.Sum256([]byte(strconv.Itoa(i) + " " + name))
			if best < 0 || bytes.Compare(score[:], bestScore[:]) > 0 {
				best = i
				bestScore = score
			}
		}
		if sizes[best] == least {
			spare--
		}
		sizes[best]++
		partOf[name] = best
	}
	return partOf
}
