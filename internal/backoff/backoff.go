// Package backoff says how long to wait before asking a server again.
package backoff

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// MaxRetryAfter is the longest wait that a server may ask for. Past it, a client gives up.
const MaxRetryAfter = 5 * time.Minute

const maxDelay = 30 * time.Second

// Delay returns the pause after an attempt, counted from 1. It starts at first,
// and doubles up to 30 s. Up to half as much again is added at random, so that
// clients who failed together do not return together.
func Delay(first time.Duration, attempt int) time.Duration {
	delay := first
	for i := 1; i < attempt && delay < maxDelay; i++ {
		delay = min(2*delay, maxDelay)
	}
	return delay + rand.N(max(delay/2, 1))
}

// RetryAfter returns the wait that the header of a response asks for, or 0.
func RetryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if t, err := http.ParseTime(value); err == nil {
		return time.Until(t)
	}
	return 0
}
