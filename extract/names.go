package extract

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

const (
	maxName  = 200 // bytes, which leaves room for a suffix under the usual limit of 255
	maxDepth = 32
	maxPath  = 700 // bytes of folders; macOS allows 1024 in all
)

// place returns the folders and the file name that a capture would like to have.
func place(e Entry) (dirs []string, name string) {
	p := uri.Split(e.URI)
	host, port := p.HostPort()
	if port != "" {
		host += "_" + port
	}
	if host == "" {
		host = "_" + p.Scheme
	}
	dirs = []string{clean(strings.ToLower(host))}
	segments, length := strings.Split(p.Path, "/"), len(dirs[0])
	for len(segments) > 1 && len(dirs) < maxDepth && length < maxPath-maxName {
		if segments[0] != "" {
			dirs = append(dirs, clean(uri.Unescape(segments[0])))
			length += len(dirs[len(dirs)-1]) + 1
		}
		segments = segments[1:]
	}

	name = uri.Unescape(strings.Join(segments, "/"))
	isHTML := strings.EqualFold(e.Type, "text/html")
	if name == "" {
		name = "index"
	}
	stem, ext := splitExt(name)
	if isHTML && !slices.Contains([]string{".html", ".htm", ".xhtml", ".shtml"}, strings.ToLower(ext)) {
		stem, ext = name, ".html" // or a browser would not open it
	}
	if p.HasQuery {
		stem += "@" + uri.Unescape(p.Query)
	}
	if e.Status != "" && e.Status[0] != '2' || e.Status == "206" && e.Incomplete != "" {
		stem += "~http" + e.Status // an error page, a redirect or a fragment must not take the page's name
	}
	return dirs, clean(stem + ext)
}

func splitExt(name string) (stem, ext string) {
	if ext = path.Ext(name); len(ext) > 12 || ext == name {
		return name, ""
	}
	return strings.TrimSuffix(name, ext), ext
}

// clean makes a name that Linux, macOS and Windows all take as it stands.
func clean(name string) string {
	valid := utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return r >= 0x80 && !unicode.IsGraphic(r) })
	device, _, _ := strings.Cut(strings.ToUpper(name), ".")
	reserved := isDevice(strings.TrimRight(device, " "))
	safe := uri.Escape(name, func(i int) bool {
		c := name[i]
		return c < ' ' || c == 0x7f || c >= 0x80 && !valid || strings.IndexByte(`/\:*?"<>|`, c) >= 0 ||
			i == len(name)-1 && (c == '.' || c == ' ') || i == 0 && reserved
	})
	if strings.EqualFold(safe, ".git") {
		return "%2E" + safe[1:] // or running git in the tree would obey an archived config
	}
	if len(safe) <= maxName {
		return safe
	}
	stem, ext := splitExt(safe)
	return fmt.Sprintf("%s~%.6x%s", strings.ToValidUTF8(stem[:maxName-13-len(ext)], ""), sha256.Sum256([]byte(safe)), ext)
}

func isDevice(name string) bool {
	if number, ok := strings.CutPrefix(strings.Replace(name, "LPT", "COM", 1), "COM"); ok {
		return utf8.RuneCountInString(number) == 1 && strings.Contains("0123456789¹²³", number)
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, name)
}

// numbered returns the nth name to try, from 1.
func numbered(name string, n int) string {
	if n == 1 {
		return name
	}
	stem, ext := splitExt(name)
	return fmt.Sprint(stem, "~", n, ext)
}
