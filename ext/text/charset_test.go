package text

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

const (
	nihongoShiftJIS = "\x93\xfa\x96\x7b\x8c\xea"
	mirKOI8         = "\xcd\xc9\xd2"
)

func TestCharsets(t *testing.T) {
	far := strings.Repeat("a", 3*charsetWindow-1)
	late := "<!-- " + strings.Repeat("x", 2000) + ` --><script charset="utf-8"></script><meta charset="koi8-r">`
	pragma := `<META HTTP-EQUIV="Content-Type" CONTENT="text/html; CHARSET=Shift_JIS">`
	declaration := `<?xml version="1.0" encoding="KOI8-R"?>`
	tests := []struct{ name, contentType, body, want string }{
		{"empty", "text/html", "", ""},
		{"header", "text/html; charset=ISO-8859-1", "sm\xf8rrebr\xf8d", "smørrebrød"},
		{"header over meta", "text/html; charset=koi8-r", pragma + mirKOI8, pragma + "мир"},
		{"meta", "text/html", pragma + nihongoShiftJIS, pragma + "日本語"},
		{"meta after a kilobyte", "text/html", late + mirKOI8, late + "мир"},
		{"meta over valid UTF-8", "text/html", "<meta charset=latin1>é", "<meta charset=latin1>Ã©"},
		{"meta after one for a script", "text/html", "<script charset=utf-8></script><meta CHARSET=latin1>é",
			"<script charset=utf-8></script><meta CHARSET=latin1>Ã©"},
		{"meta in plain text", "text/plain", "<meta charset=latin1>é", "<meta charset=latin1>é"},
		{"XML declaration", "application/rss+xml", declaration + mirKOI8, declaration + "мир"},
		{"unknown label", "text/plain; charset=none", "é", "é"},
		{"label that browsers refuse", "text/plain; charset=iso-2022-kr", "plain", "plain"},
		{"seven bits", "text/plain; charset=iso-2022-jp", "\x1b$BF|K\\\x1b(B", "日本"},
		{"UTF-8 mark over header", "text/plain; charset=latin1", "\ufeffé", "é"},
		{"UTF-16LE mark", "text/plain", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"UTF-16BE mark", "application/json", "\xfe\xff\x001", "1"},
		{"invalid UTF-8", "text/plain; charset=utf-8", "a\xffb", "a\ufffdb"},
		{"undeclared UTF-8, far in", "text/html", far + "é日本", far + "é日本"},
		{"undeclared Latin-1, far in", "text/html", far + "\xe9a", far + "éa"},
		{"undeclared Latin-1 at the end", "text/plain", "caf\xe9", "café"},
		{"undeclared Latin-1, valid in part", "text/plain", "\x84gro\xdf\x93", "„groß“"},
		{"undeclared UTF-8, cut", "text/plain", "日本"[:5], "日\ufffd"},
		{"JSON whatever it declares", "application/ld+json; charset=latin1", `"é"`, `"é"`},
		{"JSON that is as it declares", "application/json; charset=latin1", "\"\xe9\"", `"é"`},
		{"broken JSON", "application/json", "\"\xe9\"", "\"\ufffd\""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := string(UTF8([]byte(tt.body), tt.contentType)); got != tt.want {
				t.Errorf("UTF8 ends in %q, want %q", tail(got), tail(tt.want))
			}
			got, err := io.ReadAll(NewReader(iotest.HalfReader(strings.NewReader(tt.body)), tt.contentType))
			if err != nil || string(got) != tt.want {
				t.Errorf("NewReader ends in %q, %v; want %q", tail(string(got)), err, tail(tt.want))
			}
		})
	}
}

func tail(s string) string { return s[max(len(s)-100, 0):] }

func TestReaderGivesWhatCameBeforeAnError(t *testing.T) {
	for _, contentType := range []string{"text/plain", "text/plain; charset=latin1"} {
		t.Run(contentType, func(t *testing.T) {
			got, err := io.ReadAll(NewReader(iotest.TimeoutReader(strings.NewReader("before")), contentType))
			if string(got) != "before" || !errors.Is(err, iotest.ErrTimeout) {
				t.Errorf("read %q, %v; want %q, %v", got, err, "before", iotest.ErrTimeout)
			}
		})
	}
}

func FuzzUTF8(f *testing.F) {
	f.Add([]byte("<meta charset=sjis>"+nihongoShiftJIS), "text/html")
	f.Add([]byte(`<?xml version="1.0" encoding="gbk"?>`+mirKOI8), "text/xml")
	f.Add([]byte("\xff\xfea\x00"), "application/json; charset=utf-16")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		whole := UTF8(body, contentType)
		if !utf8.Valid(whole) {
			t.Errorf("UTF8 = %q, which is not valid", whole)
		}
		streamed, err := io.ReadAll(NewReader(bytes.NewReader(body), contentType))
		if err != nil || !bytes.Equal(streamed, whole) {
			t.Errorf("NewReader gives %q, %v; UTF8 gives %q", streamed, err, whole)
		}
	})
}
