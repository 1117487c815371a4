package cdx_test

import (
	"strings"
	"testing"

	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestKey(t *testing.T) {
	const session = "0123456789abcdef01234567"
	tests := []struct{ name, url, want string }{
		{"everything", "HTTPS://WWW3.Example.org:443/A/./b/../c/?Z=1&a=2#x", "org,example)/a/c?a=2&z=1"},
		{"no scheme", "example.org", "org,example)/"},
		{"escapes", "http://example.org/%2525%20é", "org,example)/%25%20%c3%a9"},
		{"arguments by name", "http://example.org/?a-b=1&a=2", "org,example)/?a=2&a-b=1"},
		{"an octal address", "http://0300.0.513/", "1,2,0,192)/"},
		{"a session in the path", "http://a/(S(" + session + "))/B.aspx", "a)/b.aspx"},
		{"breaks", "http://a\t.b/x\ty\r\nz", "b,a)/xyz"},
		{"escaped breaks", "http://a/x%09y%0D%0Az", "a)/x%09y%0d%0az"},
		{"a bad port", "http://example.com%3Fa=b:c:d,0", "http://example.com%3Fa=b:c:d,0"},
		{"a lone bracket", "http://example.net]example.net/", "http://example.net]example.net/"},
		{"a bad port, a space and a tab", "http://a:b/c d\te", "http://a:b/c%20de"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { Equal(t, tt.url, cdx.Key(tt.url), tt.want) })
	}
}

func TestKeyOfSamples(t *testing.T) {
	for _, row := range Table(t, "surt.tsv") {
		Equal(t, row[0], cdx.Key(row[0]), row[1])
	}
}

func TestOrdinaryKeyAllocatesNothing(t *testing.T) {
	key := make([]byte, 0, 100)
	for _, url := range []string{"https://www.example.org/A/b.html?z=1&a=2", "http://127.0.0.1:8080/"} {
		Equal(t, url, testing.AllocsPerRun(10, func() { key = cdx.AppendTargetKey(key[:0], url) }), 0.0)
	}
}

func TestPrefix(t *testing.T) {
	tests := []struct{ prefix, takes, leaves string }{
		{"a.org", "a.org/ https://www.a.org/x", "a.org.uk/ sub.a.org/ a.org:81/"},
		{"a.org/about", "a.org/about a.org/About-us a.org/about/x", "a.org/abou"},
		{"a.org/about/", "a.org/about a.org/about/ a.org/about?x a.org/about/x", "a.org/about-us a.org/about.html"},
		{"a.org/x?", "a.org/x?y", "a.org/xy"},
		{"a.org/x?u=/", "a.org/x?u=/y", "a.org/x?u=y"},
	}
	for _, tt := range tests {
		t.Run(tt.prefix, func(t *testing.T) {
			p := cdx.NewPrefix(tt.prefix)
			for want, list := range map[bool]string{true: tt.takes, false: tt.leaves} {
				for _, url := range strings.Fields(list) {
					url = "http://" + strings.TrimPrefix(url, "https://")
					Equal(t, "Matches "+url, p.Matches(cdx.Key(url)), want)
					Equal(t, "MatchesBytes "+url, p.MatchesBytes(cdx.AppendTargetKey(nil, url)), want)
				}
			}
		})
	}
}

// The wanted keys are those that pywb 2.10 looks up for these requests.
func TestRequestKey(t *testing.T) {
	const (
		form, json = "application/x-www-form-urlencoded", "application/json"
		post       = "?__wb_method=post"
		part       = "--x\r\nContent-Disposition: form-data; name="
		parts      = part + "b\r\n\r\n1 2\r\n" + part + "a; filename=f\r\n\r\n\xff\r\n" +
			part + "c\r\n\r\n\xff\r\n--x--\r\n"
	)
	tests := []struct{ name, method, contentType, body, want string }{
		{"a form", "POST", form, "b=1+2&a=%41", post + "&a=a&b=1%202"},
		{"a closing &", "POST", form, "a=1&", "?&__wb_method=post&a=1"},
		{"an empty body", "POST", "text/plain", "", post},
		{"Latin-1", "POST", form, "a=\xe9", post + "&__wb_post_data=yt3p"},
		{"escaped Latin-1", "POST", form, "a=%e9%e9%c3%a9%e2%82", post + "&a=%ef%bf%bd%ef%bf%bd%c3%a9%ef%bf%bd"},
		{"breaks", "POST", form, "a=x%0D%0Ay%09z", post + "&a=xyz"},
		{"a long form", "POST", form, "a=" + strings.Repeat("é", 5000), post + "&a=" + strings.Repeat("%c3%a9", 4094)},
		{"JSON", "POST", json, `{"a":[1,{"b":2.50},true],"c":null}`, post + "&a=1&a.2_=true&b=2.5&c=null"},
		{"numbers", "POST", json, `{"a":44.0,"b":1e3,"c":1e-7,"d":-0.0}`, post + "&a=44&b=1000&c=1e-07&d=0"},
		{"a large number", "POST", json, `{"a":1e23}`, post + "&a=99999999999999991611392"},
		{"a repeated name", "POST", json, `{"a":1,"b":5,"a":2}`, post + "&a=2&b=5"},
		{"leaves without a name", "POST", json, `[{"a":1},3,[{"a":[4,5]}]]`, post + "&a=1&a.2_=4&a.3_=5"},
		{"a byte order mark", "POST", json, "\ufeff{\"a\":1}", post + "&a=1"},
		{"JSON Lines", "POST", json, "{\"a\":1}\n{\"a\":2}", post},
		{"text", "POST", "text/plain", "abc", post + "&__wb_post_data=ywjj"},
		{"JSON as text", "POST", "text/plain", `{"a":1}`, post + "&a=1"},
		{"parts", "POST", "multipart/form-data; boundary=x", parts, post + "&a=%ff&b=1+2&c=%ef%bf%bd"},
		{"parts of another boundary", "POST", "multipart/form-data; boundary=y", parts, post},
		{"PUT", "put", form, "a=1", "?__wb_method=put&a=1"},
		{"PATCH", "PATCH", form, "a=1", "?__wb_method=patch"},
		{"OPTIONS", "OPTIONS", "", "", "?__wb_method=options"},
		{"HEAD", "HEAD", "", "", ""},
		{"GET", "GET", form, "a=1", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := cdx.RequestKey(tt.method, "http://a/", tt.contentType, []byte(tt.body))
			Equal(t, "RequestKey", got, "a)/"+tt.want)
		})
	}
}
