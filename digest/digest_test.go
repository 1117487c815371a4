package digest

import (
	"errors"
	"testing"
)

// The values are those of "abc", from RFC 1321 and FIPS 180.
func TestEveryNotation(t *testing.T) {
	for _, text := range []string{
		"sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5", "SHA-1:vgmt4nsha2awvor6evyxqugcnsonbwe5",
		"sha1:a9993e364706816aba3e25717850c26c9cd0d89d",
		"sha1:qZk+NkcGgWq6PiVxeFDCbJzQ2J0=", "sha1:qZk-NkcGgWq6PiVxeFDCbJzQ2J0",
		"md5:900150983cd24fb0d6963f7d28e17f72",
		"md5:SAAVBGB42JH3BVUWH56SRYL7OI======", "md5:SAAVBGB42JH3BVUWH56SRYL7OI",
		"sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
		"sha512:3a81oZNherrMQXNJriBBMRLm+k6JqX6iCp7u5ktV05ohkpkqJ0/BqDa6PCOj/uu9RU1EI2Q86A4qmslPpUyknw==",
	} {
		d, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		h := d.Hasher()
		_, _ = h.Write([]byte("abc"))
		if !d.Equal(h.Digest()) || d.Equal(d.Hasher().Digest()) {
			t.Errorf("%s is not the digest of abc alone, which is %s", text, h.Digest())
		}
	}
}

func TestBadDigests(t *testing.T) {
	for text, unknown := range map[string]bool{
		"blake3:AAAA": true, "AAAA": false, "sha1:": false, "sha1:!GMT4NSHA2AWVOR6EVYXQUGCNSONBWE5": false,
	} {
		if _, err := Parse(text); err == nil || errors.Is(err, ErrUnknown) != unknown {
			t.Errorf("Parse(%q): got %v, want an error; of an unknown algorithm: %v", text, err, unknown)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("md5:900150983cd24fb0d6963f7d28e17f72")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Parse(text); err == nil {
			if again, _ := Parse(d.String()); !again.Equal(d) {
				t.Errorf("%q does not survive as %s", text, d)
			}
		}
	})
}

func TestIsOfNothing(t *testing.T) {
	for text, want := range map[string]bool{
		"sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ": true,
		"md5:d41d8cd98f00b204e9800998ecf8427e":  true,
		"md5:9dd4e461268c8034f5c8564e155c67a6":  false,
		"not a digest":                          false,
	} {
		d, _ := Parse(text) // the zero Digest, if it is none
		if got := d.IsOfNothing(); got != want {
			t.Errorf("IsOfNothing of %q = %v, want %v", text, got, want)
		}
	}
}
