package fetch

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

var privateHosts = []string{
	"localhost", "intranet.test", "127.0.0.1", "127.8.9.1:8080", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1",
	"169.254.1.1", "100.64.0.1", "224.0.0.1", "[::1]", "[::]", "[fe80::1]", "[fd00::1]", "[::ffff:10.0.0.1]",
	"[64:ff9b::a00:1]", "[2002:a00:1::]",
}

// leadingTo returns pages on a public address that lead to target in each way there is.
func leadingTo(target string) map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"a.test/redirect": moved(target),
		"a.test/asset":    html(`<img src="%s">`, target),
		"a.test/both":     html(`<img src="//b.test/redirect">`),
		"b.test/redirect": moved(target),
		"a.test/frame":    html(`<iframe src="asset"></iframe>`),
		// A private page may name a public style sheet, which is then no more trusted than any other.
		"other.lan/page": html(`<link rel=stylesheet href="//a.test/css">`),
		"a.test/css":     file("text/css", fmt.Sprintf(`@import "%s"`, target)),
	}
}

var ways = []string{"a.test/redirect", "a.test/asset", "a.test/both", "a.test/frame", "other.lan/page"}

func wantOneRefusal(t *testing.T, w *web, out outcome) {
	t.Helper()
	if len(out.failures) != 1 || !errors.Is(out.failures[0], ErrPrivate) {
		t.Errorf("the failures are %q, want one of ErrPrivate", out.messages())
	}
	if slices.ContainsFunc(w.asked(), func(name string) bool { return strings.HasSuffix(name, "/secret") }) {
		t.Errorf("the requests are %q, want none for the secret", w.asked())
	}
}

func TestPublicPageCannotLeadToAPrivateAddress(t *testing.T) {
	for _, host := range privateHosts {
		for _, way := range ways {
			t.Run(host+" from "+way, func(t *testing.T) {
				w := newWeb(t, leadingTo("http://"+host+"/secret"))
				wantOneRefusal(t, w, w.record(t.Context(), t, Options{Assets: true}, "http://"+way))
				for _, address := range w.connected {
					if address != publicAddress && address != addresses["other.lan"] {
						t.Errorf("it has connected to %s", address)
					}
				}
			})
		}
	}
}

func TestNorThroughAProxy(t *testing.T) {
	proxy := http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.lan:3128"})
	for _, host := range append([]string{"2130706433", "0x7f.1", "127.1", "x.localhost."}, privateHosts...) {
		for _, way := range ways {
			t.Run(host+" from "+way, func(t *testing.T) {
				w := newWeb(t, leadingTo("http://"+host+"/secret"))
				wantOneRefusal(t, w, w.record(t.Context(), t, Options{Assets: true, Proxy: proxy}, "http://"+way))
			})
		}
	}
	t.Run("but a name that only the proxy knows is fetched", func(t *testing.T) {
		w := newWeb(t, leadingTo("http://unknown.example/x"))
		w.record(t.Context(), t, Options{Assets: true, Proxy: proxy}, "http://a.test/asset")
		Equal(t, "requests", w.asked(), []string{"a.test/asset", "unknown.example/x"})
	})
}

func TestNorOnAConnectionThatIsOpenAlready(t *testing.T) {
	pages := leadingTo("http://intranet.test/secret")
	pages["intranet.test/"] = html("mine")
	w := newWeb(t, pages)
	o := Options{Assets: true, Connections: 1}
	wantOneRefusal(t, w, w.record(t.Context(), t, o, "http://intranet.test/", "http://a.test/asset"))
}

func TestPrivatePageMayLeadAnywhere(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{
		"a.test/":        html(`<img src="//other.lan/logo">`),
		"localhost/":     moved("http://intranet.test/"),
		"intranet.test/": html(`<img src="//other.lan/logo"><img src="//b.test/logo">`),
		"*":              file("image/png", "logo"),
	})
	out := w.record(t.Context(), t, Options{Assets: true, Connections: 1}, "http://a.test/", "http://localhost/")
	want := []string{"a.test/", "b.test/logo", "intranet.test/", "localhost/", "other.lan/logo"}
	Equal(t, "requests", w.asked(), want)
	Equal(t, "failures", out.messages(), []string{"http://other.lan/logo (from http://a.test/): " + ErrPrivate.Error()})
}

func TestPublicAddresses(t *testing.T) {
	public := []string{"192.0.2.1", "172.32.0.1", "2001:db8::1", "64:ff9b::c000:201", "::ffff:192.0.2.1"}
	for _, address := range public {
		Equal(t, "isPrivate of "+address, isPrivate(netip.MustParseAddr(address)), false)
	}
}

// The real dialer keeps the contract that the fake one stands for.
func TestDialerAsksBeforeItConnects(t *testing.T) {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	var asked netip.Addr
	refusal := errors.New("no")
	_, err := dialTCP(t.Context(), listener.Addr().String(), func(address netip.Addr) error {
		asked = address
		return refusal
	})
	Equal(t, "the error is the refusal", errors.Is(err, refusal), true)
	Equal(t, "address", asked.String(), "127.0.0.1")
}
