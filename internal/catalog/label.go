package catalog

import (
	"bytes"
	"strings"
)

// The most bytes of each part of a name.
const (
	maxType = 32
	maxTail = 48
	maxName = len("9999999999--") + maxType + maxTail
)

// appendLabel appends <type>[-<tail>].
func appendLabel(b []byte, recordType, uri string) []byte {
	start := len(b)
	b = appendClean(b, recordType, maxType)
	if len(b) == start {
		b = append(b, "record"...)
	}
	for i, c := range b[start:] {
		if 'A' <= c && c <= 'Z' {
			b[start+i] = c + 'a' - 'A'
		}
	}
	withTail := appendClean(append(b, '-'), tail(uri), maxTail)
	if len(withTail) == len(b)+1 {
		return b
	}
	return withTail
}

// tail returns the last segment of a URI's path, or else its host.
func tail(uri string) string {
	uri, _, _ = strings.Cut(uri, "#")
	uri, _, _ = strings.Cut(uri, "?")
	if scheme, rest, ok := strings.Cut(uri, "://"); ok && !strings.Contains(scheme, "/") {
		uri = rest
	}
	uri = strings.TrimRight(uri, "/")
	return uri[strings.LastIndexByte(uri, '/')+1:]
}

// appendClean appends at most limit bytes of s, with an underscore for each run
// of those that are not safe in a file name on every system.
func appendClean(b []byte, s string, limit int) []byte {
	start, inRun := len(b), false
	for i := 0; i < len(s) && len(b)-start < limit; i++ {
		safe := isSafe(s[i])
		if safe {
			b = append(b, s[i])
		} else if !inRun {
			b = append(b, '_')
		}
		inRun = !safe
	}
	return append(b[:start], bytes.Trim(b[start:], "._-")...)
}

func isSafe(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_'
}
