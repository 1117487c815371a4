package uri

import "testing"

func TestMend(t *testing.T) {
	for in, want := range map[string]string{
		"http://u:p@example.org:80/a;b/%20c?d=/?#e": "",
		"http://[2001:db8::1]:8/":                   "",
		"dns:example.org":                           "",
		"file:///a":                                 "",
		"http://a/b c\xe9|%zz?[x]#a#b":              "http://a/b%20c%E9%7C%25zz?%5Bx%5D#a%23b",
		"http://example.com%3Fa=b:c:d,0":            "http://example.com%3Fa=b%3Ac%3Ad,0",
		"http://example.net]example.net/":           "http://example.net%5Dexample.net/",
		"http://[nonsense]/":                        "http://%5Bnonsense%5D/",
		"no scheme":                                 "urn:x-invalid-uri:no%20scheme",
	} {
		if want == "" {
			want = in
		}
		if got := Mend(in); got != want {
			t.Errorf("Mend(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestHost(t *testing.T) {
	for in, want := range map[string]string{
		"http://u@WWW.Example.org.:8/x": "www.example.org",
		"dns:a.b":                       "a.b",
		"urn:x":                         "",
		"http://[::1]/":                 "[::1]",
	} {
		if got := Host(in); got != want {
			t.Errorf("Host(%q) = %q, want %q", in, got, want)
		}
	}
	if !InDomain("a.b.c", "b.c") || InDomain("ab.c", "b.c") {
		t.Error("InDomain does not go by labels")
	}
}

func FuzzMend(f *testing.F) {
	f.Add("http://a@b@[::1]:x/ %4?#[")
	f.Fuzz(func(t *testing.T, s string) {
		if once := Mend(s); Mend(once) != once || Word(once) != once {
			t.Errorf("Mend(%q) = %q, which needs mending", s, once)
		}
	})
}
