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

// nameFor returns the folders and the file name that a capture would like to have.
// The method is that of its request, if it is one whose answer is not the document.
func nameFor(e Entry, method string) (folders []string, name string) {
	p := uri.Split(e.URI)
	folders, name = foldersFor(p)
	if name == "" {
		name = "index"
	}
	stem, ext := splitExt(name)
	opensAsHTML := slices.Contains([]string{".html", ".htm", ".xhtml", ".shtml"}, strings.ToLower(ext))
	if strings.EqualFold(e.Type, "text/html") && !opensAsHTML {
		stem, ext = name, ".html"
	}
	if p.HasQuery {
		stem += "@" + uri.Unescape(p.Query)
	}
	// An error page, a redirect, a fragment or an answer to HEAD must not take the page's name.
	isSuccess := e.Status == "" || e.Status[0] == '2'
	isFragment := e.Status == "206" && e.Incomplete != ""
	switch {
	case !isSuccess || isFragment:
		stem += "~http" + e.Status
	case method != "":
		stem += "~" + method
	}
	return folders, clean(stem + ext)
}

// foldersFor makes folders of the host and of as much of the path as the limits allow, and returns the rest too.
func foldersFor(p uri.Parts) (folders []string, rest string) {
	host, port := p.HostPort()
	if port != "" {
		host += "_" + port
	}
	if host == "" {
		host = "_" + p.Scheme
	}
	folders = []string{clean(strings.ToLower(host))}
	segments, length := strings.Split(p.Path, "/"), len(folders[0])
	for len(segments) > 1 && len(folders) < maxDepth && length < maxPath-maxName {
		if segments[0] != "" {
			folder := clean(uri.Unescape(segments[0]))
			folders = append(folders, folder)
			length += len(folder) + 1
		}
		segments = segments[1:]
	}
	return folders, uri.Unescape(strings.Join(segments, "/"))
}

func splitExt(name string) (stem, ext string) {
	ext = path.Ext(name)
	if len(ext) > 12 || ext == name {
		return name, ""
	}
	return strings.TrimSuffix(name, ext), ext
}

// clean makes a name that Linux, macOS and Windows all take as it stands.
func clean(name string) string {
	isUnseen := func(r rune) bool { return r >= utf8.RuneSelf && !unicode.IsGraphic(r) }
	readable := utf8.ValidString(name) && !strings.ContainsFunc(name, isUnseen)
	device, _, _ := strings.Cut(strings.ToUpper(name), ".")
	reserved := isDevice(strings.TrimRight(device, " "))
	safe := uri.Escape(name, func(i int) bool {
		switch c := name[i]; {
		case c >= utf8.RuneSelf:
			return !readable
		case c == '.' || c == ' ':
			return i == len(name)-1
		case c < ' ' || c == 0x7f || strings.IndexByte(`/\:*?"<>|`, c) >= 0:
			return true
		}
		return i == 0 && reserved
	})
	if strings.EqualFold(safe, ".git") {
		return "%2E" + safe[1:] // or running git in the tree would obey an archived config
	}
	if len(safe) <= maxName {
		return safe
	}
	stem, ext := splitExt(safe)
	suffix := fmt.Sprintf("~%.6x%s", sha256.Sum256([]byte(safe)), ext)
	return strings.ToValidUTF8(stem[:maxName-len(suffix)], "") + suffix
}

func isDevice(name string) bool {
	if number, ok := strings.CutPrefix(strings.Replace(name, "LPT", "COM", 1), "COM"); ok {
		return utf8.RuneCountInString(number) == 1 && strings.Contains("0123456789¹²³", number)
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, name)
}

// numbered returns the nth name to try, from 1.
func numbered(name string, n int32) string {
	if n == 1 {
		return name
	}
	stem, ext := splitExt(name)
	return fmt.Sprint(stem, "~", n, ext)
}
