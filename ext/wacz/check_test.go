package wacz_test

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/ext/wacz"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

// findings returns the names of this package's rules that a check finds broken.
func findings(t *testing.T, name string) (rules []string, summaries []check.Summary) {
	t.Helper()
	o := check.Options{Hash: true}
	o.OnSummary = func(_ *source.File, s check.Summary) { summaries = append(summaries, s) }
	o.OnFinding = func(f check.Finding) {
		if strings.HasPrefix(f.Rule, "wacz-") {
			t.Logf("%s: %s [%s]", f.File, f.Message, f.Rule)
			rules = append(rules, f.Rule)
		}
	}
	if err := wacz.Check(t.Context(), &capture.Collection{Source: open(t, name)}, o); err != nil {
		t.Fatal(err)
	}
	return rules, summaries
}

func TestCheck(t *testing.T) {
	const archiveName, indexName, pagesName = "archive/a.warc.gz", "indexes/index.cdx", "pages/pages.jsonl"
	parts := partsOf(t, first, second)
	sound := listed("", parts...)
	archive, index, manifest := dataOf(parts, archiveName), dataOf(parts, indexName), dataOf(sound, "datapackage.json")
	hash := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(archive)))
	withIndex := func(old, replacement string) []part {
		return listed("", with(parts, stored(indexName, strings.Replace(index, old, replacement, 1)))...)
	}
	withManifest := func(old, replacement string) []part {
		return with(sound, stored("datapackage.json", strings.Replace(manifest, old, replacement, 1)))
	}
	withDigest := func(of, more string) []part {
		text := fmt.Sprintf(`{"path": "datapackage.json", "hash": "sha256:%x"%s}`, sha256.Sum256([]byte(of)), more)
		return with(sound, stored("datapackage-digest.json", text))
	}
	rows := []struct {
		name  string
		parts []part
		want  string
	}{
		{"sound", withDigest(manifest, ""), ""},
		{"a bare MD5", withManifest(hash, fmt.Sprintf("%x", md5.Sum([]byte(archive)))), ""},
		{"a byte order mark", withManifest("{", "\ufeff{"), ""},
		{"no manifest", parts, "wacz-manifest"},
		{"a malformed manifest", withManifest("{", "["), "wacz-manifest"},
		{"a changed manifest", withDigest("another", ""), "wacz-hash"},
		{"a signature", withDigest(manifest, `, "signedData": {"signature": "x"}`), "wacz-signature"},
		{"a changed archive", with(sound, stored(archiveName, archive[:9]+"\x01"+archive[10:])), "wacz-hash"},
		{"a changed list", with(sound, stored(pagesName, pagesHeader+"\n")), "wacz-size wacz-hash"},
		{"js-wacz's hash", withManifest(hash, fmt.Sprintf("%x", sha256.Sum256([]byte(archive+archive)))),
			"wacz-doubled-hash"},
		{"no hash", withManifest(hash, ""), "wacz-no-hash"},
		{"a missing member", without(sound, pagesName), "wacz-missing wacz-layout"},
		{"an unlisted member", with(sound, stored("notes.txt", "")), "wacz-unlisted"},
		{"a deflated archive", with(sound, deflated(archiveName, archive)), "wacz-layout"},
		{"malformed pages", listed("", with(parts, stored(pagesName, "{"))...), "wacz-pages"},
		{"no index", listed("", without(parts, indexName)...), "wacz-missing"},
		{"an empty index", withIndex(index, ""), "wacz-index wacz-index"},
		{"a malformed index", withIndex("{", "?"), "wacz-index"},
		{"a capture without a line", withIndex(index[:strings.Index(index, "\n")+1], ""), "wacz-index"},
		{"a line with another URL", withIndex("http://a.test/", "http://c.test/"), "wacz-index"},
		{"a line with another date", withIndex(" 2026", " 2025"), "wacz-index"},
		{"a line with another length", withIndex(`"length": "`, `"length": "1`), "wacz-index"},
		{"a line with another offset", withIndex(`"offset": "0`, `"offset": "1`), "wacz-index wacz-index"},
		{"a line with another file", withIndex("a.warc.gz", "b.warc.gz"), "wacz-index wacz-index"},
		{"nested", listed("", stored("one.wacz", zipOf(sound...)), stored("two.wacz", zipOf(sound...))), ""},
		{"a nested flaw", listed("", stored("one.wacz", zipOf(parts...))), "wacz-manifest"},
		{"another nested package", with(listed("", stored("one.wacz", "")), stored("one.wacz", zipOf(sound...))),
			"wacz-size wacz-hash"},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			data := zipOf(row.parts...)
			rules, summaries := findings(t, saved(t, data))
			Equal(t, "findings", strings.Join(rules, " "), row.want)
			Equal(t, "summaries", len(summaries), 1)
			Equal(t, "findings counted", summaries[0].Errors+summaries[0].Warnings, len(rules))
			Equal(t, "SHA-256", summaries[0].SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(data))))
		})
	}
	t.Run("each package has its own findings", func(t *testing.T) {
		dir := t.TempDir()
		pastTheEnd := `test,c)/ 2026 {"url": "http://c.test/", "offset": 9999, "length": 9, "filename": "a.warc.gz"}`
		WriteFile(t, dir, "1.wacz", zipOf(withIndex(index, index+pastTheEnd)...))
		WriteFile(t, dir, "2.wacz", zipOf(sound...))
		_, summaries := findings(t, dir)
		Equal(t, "errors of the first", summaries[0].Errors, 1)
		Equal(t, "errors of the second", summaries[1].Errors, 0)
	})
	cut := zipOf(sound...)[:1000]
	for name, data := range map[string]string{
		"a cut package":        cut,
		"a cut nested package": zipOf(listed("", stored("one.wacz", cut))...),
	} {
		t.Run(name, func(t *testing.T) {
			rules, summaries := findings(t, saved(t, data))
			Equal(t, "findings", rules, []string{"wacz-format"})
			Equal(t, "errors", summaries[0].Errors, 1)
			Equal(t, "size", summaries[0].Size, int64(len(data)))
			Equal(t, "SHA-256", summaries[0].SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(data))))
		})
	}
	t.Run("a flipped bit", func(t *testing.T) {
		data := zipOf(listed("", with(parts, stored("notes.txt", "a note"))...)...)
		rules, _ := findings(t, saved(t, strings.Replace(data, "a note", "a nose", 1)))
		Equal(t, "findings", rules, []string{"wacz-member"})
	})
}

// A brokenAt is a package of which one byte cannot be had.
type brokenAt struct {
	data string
	hole int64
}

func (b brokenAt) ReadAt(p []byte, offset int64) (int, error) {
	if offset <= b.hole && b.hole < offset+int64(len(p)) {
		return 0, &fs.PathError{Op: "GET", Path: "x.wacz", Err: remote.ErrConnection}
	}
	return strings.NewReader(b.data).ReadAt(p, offset)
}

func TestFailureToReadIsNoFaultOfThePackage(t *testing.T) {
	parts := partsOf(t, first, second)
	var apart []part // so that each is read by itself
	for i, p := range append(parts, stored("last", "")) {
		apart = append(apart, padding(fmt.Sprint("logs/a", i)), padding(fmt.Sprint("logs/b", i)))
		apart = append(apart, stored(p.name, p.data))
	}
	data := zipOf(listed("", apart...)...)
	for _, name := range []string{"archive/a.warc.gz", "indexes/index.cdx", "pages/pages.jsonl"} {
		t.Run(name, func(t *testing.T) {
			broken := brokenAt{data, int64(strings.Index(data, dataOf(parts, name)) + 10)}
			f := &source.File{Name: "x.wacz", Opener: func(context.Context, string) (*source.Handle, error) {
				return source.NewHandle(broken, int64(len(data)), nil), nil
			}}
			src := &source.Source{Files: Must(wacz.Open(t.Context(), f)).Archives()}
			defer src.Close()
			var rules []string
			o := check.Options{OnFinding: func(f check.Finding) { rules = append(rules, f.Rule) }}
			Equal(t, "error", wacz.Check(t.Context(), &capture.Collection{Source: src}, o), nil)
			Equal(t, "findings", rules, []string{"unreadable"})
		})
	}
}

func TestRulesAreInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/wacz.md")
	if err != nil {
		t.Skip("the docs are not in this module")
	}
	for _, r := range wacz.Rules() {
		row := fmt.Sprintf("| `%s` | %s | %s |", r.Name, r.Severity, r.Summary)
		if !slices.Contains(strings.Split(string(manual), "\n"), row) {
			t.Errorf("docs/wacz.md lacks the row %s", row)
		}
	}
}
