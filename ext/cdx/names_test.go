package cdx

import "testing"

func TestANameStaysWithinItsBase(t *testing.T) {
	for _, tc := range []struct{ name, want string }{ // "" for an error
		{"a/b c.warc", "a/b%20c.warc"},
		{"a?b#c", "a%3Fb%23c"},
		{"%2e%2e/x", "%252e%252e/x"},
		{"/etc/passwd", "passwd"},
		{`C:\crawls\a.warc`, "a.warc"},
		{"http://other/a.warc", "a.warc"},
		{"//other/a.warc", "a.warc"},
		{"../a", ""},
		{"a/../../b", ""},
		{`..\a`, ""},
		{"/", ""},
		{"/..", ""},
	} {
		got, err := within("https://host/base/?token=1", tc.name)
		if (err != nil) != (tc.want == "") || err == nil && got != "https://host/base/"+tc.want+"?token=1" {
			t.Errorf("within(%q) = %q, %v; want %q under the base, or an error for none", tc.name, got, err, tc.want)
		}
	}
}
