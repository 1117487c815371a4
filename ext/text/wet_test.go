package text

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestWET(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	for _, tc := range []struct{ name, text, truncated string }{
		{"small", "x", ""},
		{"small and truncated", "x", "time"},
		{"large", long, ""},
		{"large and truncated", long, "time"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var fields []string
			if tc.truncated != "" {
				fields = append(fields, "WARC-Truncated: "+tc.truncated)
			}
			c := collect(t, response("Content-Type: text/html", "<title>T</title>"+tc.text, fields...))
			warned := false
			c.Source.OnFailure = func(e *source.Error) { warned = errors.Is(e, capture.ErrIncomplete) }
			path := filepath.Join(t.TempDir(), "a.wet")
			warctest.Must(convert.Options{Transform: WET(t.Context(), c, "test")}.ToWARC(t.Context(), c.Source, path))

			r := warctest.Must(warc.NewReader(strings.NewReader(warctest.ReadFile(t, path))))
			warctest.Must(r.Next()) // the warcinfo
			rec, want := warctest.Must(r.Next()), "T\n"+tc.text+"\n"
			warctest.Equal(t, "the block is the title and the text", string(rec.Block) == want, true)
			warctest.Equal(t, "the digest", rec.Header.Get(warc.HeaderBlockDigest), warctest.Digest(want))
			warctest.Equal(t, "WARC-Truncated", rec.Header.Get(warc.HeaderTruncated), tc.truncated)
			warctest.Equal(t, "there was a warning", warned, tc.truncated != "")
		})
	}
}
