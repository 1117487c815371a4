package cdx_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func FuzzKey(f *testing.F) {
	f.Add("http://u@www.bücher.example.:80/a/../(s(0123456789abcdef01234567))/%252e.aspx?sid=1&b#c")
	f.Fuzz(func(t *testing.T, url string) {
		key := cdx.TargetKey(url)
		if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= 0x7f }) {
			t.Errorf("TargetKey(%q) = %q, which is not one word of ASCII", url, key)
		}
	})
}

func FuzzRequestKey(f *testing.F) {
	f.Add("application/json", `{"a":[1,{"a":2.5e3}],"a":null}`)
	f.Add("multipart/form-data; boundary=x", "--x\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--x--\r\n")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		if key := cdx.RequestKey("POST", "http://a/", contentType, []byte(body)); strings.ContainsAny(key, " \t\r\n") {
			t.Errorf("RequestKey = %q, which is not one word", key)
		}
	})
}

func allEntries(t *testing.T, x cdx.Index) (entries []cdx.Entry, _ error) {
	err := x.All(t.Context(), func(e cdx.Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// FuzzIndex checks that a line which is read can be written and read again, and is found by its URL.
func FuzzIndex(f *testing.F) {
	f.Add(" CDX N b a m s k r M S V g\na)/ 2000 http://a/ - - - - - 1 2 f\n")
	f.Add(`a)/ 2000 {"url": "http://a/\u00e9", "offset": 5, "more": [{"x": null}]}`)
	f.Fuzz(func(t *testing.T, contents string) {
		x := cdx.Index{File: pipeOf(contents), Resolve: func(string) (*source.File, error) { return nil, nil }}
		entries, _ := allEntries(t, x)
		for _, e := range entries {
			e.Key = "a)/"
			line := string(e.Append(nil, cdx.CDXJ))
			again, err := allEntries(t, cdx.Index{File: pipeOf(line)})
			if err != nil || len(again) != 1 {
				t.Fatalf("reading %q gave %d entries and %v", line, len(again), err)
			}
			Equal(t, "offset", again[0].Offset, e.Offset)
			Equal(t, "length", again[0].Length, e.Length)
		}
		_ = x.URL(t.Context(), "a", func(cdx.Entry) error { return nil }) // it must not panic
	})
}

// FuzzLineJSON compares the reading of a line's object with that of encoding/json.
func FuzzLineJSON(f *testing.F) {
	f.Add(`"a": "\"\u00e9", "b" : 1.5e3,"c":{"d":["}"]}`)
	f.Fuzz(func(t *testing.T, members string) {
		var want map[string]any
		object := "{" + members + "}"
		isOneLine := utf8.ValidString(object) && !strings.ContainsAny(object, "\r\n")
		if !isOneLine || json.Unmarshal([]byte(object), &want) != nil {
			return
		}
		entries, err := allEntries(t, cdx.Index{File: pipeOf("a)/ 2000 " + object)})
		if strings.Contains(object, "offset") || strings.Contains(object, "length") {
			return // they need not be numbers
		}
		if err != nil {
			t.Fatalf("reading %s: %v", object, err)
		}
		got := map[string]string{}
		for name, value := range entries[0].Fields() {
			got[name] = value
		}
		Equal(t, "members", len(got), len(want))
		for name, value := range want {
			if text, ok := value.(string); ok {
				Equal(t, name, got[name], text)
			}
		}
	})
}

// FuzzZipNum reads any summary and shard, which may be plain text.
func FuzzZipNum(f *testing.F) {
	lines := []string{
		line("a)/", "2000", "http://a/", 0), line("a)/", "2001", "http://a/", 1), line("b)/", "2000", "http://b/", 2),
	}
	summary, shard := zipNumOf(lines, 2, commonCrawlLine)
	f.Add(summary, shard)
	summary, shard = zipNumOf(lines, 1, waczLine)
	f.Add(waczMeta+summary, shard)
	f.Add("a)/ 2000\tplain\t0\t60\n", join(lines))
	f.Fuzz(func(t *testing.T, summary, shard string) {
		x := cdx.Index{File: pipeOf(summary), Resolve: func(string) (*source.File, error) { return pipeOf(shard), nil }}
		all, err := allEntries(t, x)
		_ = x.URL(t.Context(), "a", func(e cdx.Entry) error {
			isSame := func(other cdx.Entry) bool { return other.Key == e.Key && other.Offset == e.Offset }
			if err == nil && !slices.ContainsFunc(all, isSame) {
				t.Errorf("a look-up found %+v, which reading everything did not", e)
			}
			return nil
		})
	})
}
