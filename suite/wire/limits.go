package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// An Allowance is what a response's headers say about one of the provider's rate limits.
type Allowance struct {
	Remaining int
	// Reset is how long the limit takes to be whole again.
	Reset time.Duration
}

// Allowances reads the limits on requests and on tokens, in OpenAI's headers or
// Anthropic's. Either is nil if the headers do not give it.
func Allowances(h http.Header) (requests, tokens *Allowance) {
	return allowance(h, "Requests"), allowance(h, "Tokens")
}

func allowance(h http.Header, of string) *Allowance {
	left := cmp.Or(h.Get("X-Ratelimit-Remaining-"+of), h.Get("Anthropic-Ratelimit-"+of+"-Remaining"))
	remaining, err := strconv.Atoi(left)
	if err != nil || remaining < 0 { // Azure sends -1 for no limit
		return nil
	}
	reset := cmp.Or(h.Get("X-Ratelimit-Reset-"+of), h.Get("Anthropic-Ratelimit-"+of+"-Reset"))
	if at, err := time.Parse(time.RFC3339, reset); err == nil {
		return &Allowance{remaining, max(0, time.Until(at))}
	}
	for _, unit := range []string{"", "s"} {
		if wait, err := time.ParseDuration(reset + unit); err == nil {
			return &Allowance{remaining, max(0, wait)}
		}
	}
	return &Allowance{Remaining: remaining}
}
