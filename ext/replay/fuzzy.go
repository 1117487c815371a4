package replay

import (
	"bytes"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"

	"github.com/go-filesystems/warc/ext/cdx"
)

// Scripts add the time or a random number to a URL to defeat caches, so a replayed page asks for URLs that were never
// captured. After a miss, keys are therefore compared once more without such arguments.

// A likeness says how well a captured key answers for one that is not in the archive.
type likeness int

const (
	unlike       likeness = iota
	sameFile              // the queries differ, but a file of this kind hardly depends on its query
	sameQuestion          // only volatile arguments differ
)

// likenessOf compares two SURT keys.
func likenessOf(wanted, captured string) likeness {
	wantedPath, wantedQuery, _ := strings.Cut(wanted, "?")
	capturedPath, capturedQuery, _ := strings.Cut(captured, "?")
	switch {
	case wantedPath != capturedPath:
		return unlike
	case slices.Equal(stableArguments(wantedQuery), stableArguments(capturedQuery)):
		return sameQuestion
	case isStaticFile(wantedPath) && !cdx.HasMethod(wanted) && !cdx.HasMethod(captured):
		return sameFile
	}
	return unlike
}

func isStaticFile(key string) bool {
	_, file, _ := strings.Cut(key, ")")
	switch path.Ext(file) {
	case "", ".asp", ".aspx", ".jsp", ".php", ".pl", ".exe", ".dll", ".cgi", ".cfm", ".do", ".ashx", ".action":
		return false
	}
	return true
}

// stableArguments returns the arguments of a key's query that say what is asked for.
func stableArguments(query string) []string {
	var stable []string
	for argument := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(argument, "=")
		switch {
		case argument == "" || isVolatile(name, value):
		case isCallback(value):
			stable = append(stable, name+"=jsonp")
		default:
			stable = append(stable, argument)
		}
	}
	return stable
}

func isVolatile(name, value string) bool {
	isNumber := value != "" && uri.IsDigits(strings.Replace(value, ".", "", 1))
	isMilliseconds := len(value) == 13 && uri.IsDigits(value)
	switch {
	case strings.HasPrefix(name, "utm_") || name == "fbclid":
		return true
	case name == "_" || name == "cb" || name == "uncache":
		return isNumber
	}
	return isMilliseconds && (strings.Contains(name, "bust") || strings.Contains(name, "ts"))
}

// isCallback reports whether value is a name that a library made up for a JSONP callback, such as jQuery123_456.
func isCallback(value string) bool {
	value = strings.ToLower(value)
	serial, ok := strings.CutPrefix(value, "jquery")
	if !ok {
		serial, ok = strings.CutPrefix(value, "jsonp")
	}
	isName := strings.Trim(serial, "_0123456789abcdefghijklmnopqrstuvwxyz") == ""
	return ok && isName && strings.ContainsAny(serial, "0123456789")
}

// callbackOf returns the made-up callback that a URL names, or nothing.
func callbackOf(target string) string {
	for argument := range strings.SplitSeq(uri.Split(target).Query, "&") {
		_, value, _ := strings.Cut(argument, "=")
		if value, err := url.QueryUnescape(value); err == nil && isCallback(value) {
			return value
		}
	}
	return ""
}

// renameCallback makes a JSONP answer that was captured for one URL call the function that another names.
func renameCallback(script []byte, captured, wanted string) []byte {
	from, to := callbackOf(captured), callbackOf(wanted)
	if from == "" || to == "" || from == to {
		return script
	}
	return bytes.ReplaceAll(script, []byte(from), []byte(to))
}
