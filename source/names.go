package source

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// IsURL reports whether name is a URL, such as https://host/a.warc or s3://bucket/key, and not a path.
func IsURL(name string) bool {
	if !strings.Contains(name, "://") {
		return false
	}
	p := uri.Split(name)
	return len(p.Scheme) > 1 && p.HasAuthority // one letter is a Windows drive
}

// isHTTP tells the URLs that have escapes and a query from those of object stores, whose keys are taken as they are.
func isHTTP(name string) bool { return IsURL(name) && uri.Split(name).IsHTTP() }

// Join returns name, taken as relative to base, which is a folder or a URL.
// An absolute path or URL stays as it is.
func Join(base, name string) string {
	switch {
	case base == "" || IsURL(name) || filepath.IsAbs(name):
		return name
	case isHTTP(base):
		escaped := (&url.URL{Path: "/" + name}).EscapedPath()
		return withPath(base, func(old string) string { return path.Join("/", old, escaped) })
	case IsURL(base):
		return strings.TrimSuffix(base, "/") + "/" + path.Clean(name)
	}
	return filepath.Join(base, name)
}

// withPath changes the path of a URL as it is written, so that an escape such as %2F stays.
func withPath(rawURL string, change func(escaped string) string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL // whoever opens it reports that
	}
	u.RawPath = change(u.EscapedPath())
	u.Path = uri.Unescape(u.RawPath)
	return u.String()
}

// Dir returns the folder or URL that holds name.
func Dir(name string) string {
	switch {
	case isHTTP(name):
		return withPath(name, func(old string) string { return path.Dir("/" + strings.TrimPrefix(old, "/")) })
	case IsURL(name):
		scheme, key, _ := strings.Cut(name, "://")
		if i := strings.LastIndexByte(key, '/'); i >= 0 {
			return scheme + "://" + key[:i]
		}
		return name
	}
	return filepath.Dir(name)
}
