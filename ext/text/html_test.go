package text

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestVisibleText(t *testing.T) {
	tests := []struct{ name, page, want string }{
		{"empty", "", ""},
		{"blocks", "<h1>One</h1>two<div><p>three<br>four</div>", "One\ntwo\nthree\nfour\n"},
		{"inline tags", "un<b>believ</b><x-y>able</x-y> <i>in</i><!-- c -->deed", "unbelievable indeed\n"},
		{"white space", "<p>\n a \t\r\n b  c </p> <p> </p> d", "a b c\nd\n"},
		{"references", "&lt;p&gt; &amp;amp; &eacute &#x65E5; &#150; &nope; AT&T", "<p> &amp; é 日 – &nope; AT&T\n"},
		{"references that grow", "&nGt;&nGt;a&notit;&;&#;&", "≫⃒≫⃒a¬it;&;&#;&\n"},
		{"upper case", "<P>a</P ><SCRIPT>b</SCRIPT>c<BR/>d", "a\nc\nd\n"},
		{"script and style", "a<script>if (1<2) w('<p>x')</script><style>p{}</style><script></script>b", "ab\n"},
		{"script in a script", "<script><!-- <script></script> x --></script>a", "a\n"},
		{"templates", "a<template><p>b<template>c</template>d</template>e", "ae\n"},
		{"fallbacks", "<iframe><p>a</iframe><noframes>b</noframes><noscript><p>c</noscript>", "c\n"},
		{"table", "<table><tr><th>a<th> b <tr><td>c</td> <td>d</table>", "a\tb\nc\td\n"},
		{"form", "<button>a</button><button>b</button><select><option>c<option>d</select>", "a b\nc\nd\n"},
		{"pre", "a<pre>\n  b  <i>c</i>\r\n\r\n&lt;d\n</pre>e  f", "a\n  b  c\n\n<d\ne f\n"},
		{"textarea", "<textarea><b>&amp;</textarea>a<xmp><b>&amp;</xmp>", "<b>&\na\n<b>&amp;\n"},
		{"attribute with a bracket", `<a title="a > b">c</a>`, "c\n"},
		{"brackets in text", "1 < 2 <3 > 0", "1 < 2 <3 > 0\n"},
		{"odd tags", "a<br/ >b</p class=c>d", "a\nb\nd\n"},
		{"empty end tag", "a</>b", "ab\n"},
		{"empty comments", "a<!-->b<!--->c<!---->d", "abcd\n"},
		{"unclosed comment", "a<!-- b<p>c", "a\n"},
		{"unclosed tag", `a<p class="b`, "a\n"},
		{"unclosed title", "<title>t<body><p>a", "a\n"},
		{"NUL", "a\x00b <svg>\x00</svg>c", "ab c\n"},
		{"svg", "<svg><title>t</title><desc>d</desc><style>s</style><text>a</text><text>b</text></svg>", "a b\n"},
		{"empty svg", `<svg class="i"/><svg><title/></svg><p>a`, "a\n"},
		{"unclosed svg", "<svg><desc>d<p>a", "a\n"},
		{"quote in svg", `<svg><text>5"</text></svg><p>a<script>b</script>`, "5\"\na\n"},
		{"math", "<math><mi>x</mi><annotation>tex</annotation></math>!", "x!\n"},
		{"xml island", "<xml><p>a", "a\n"},
		{"long CDATA", "<svg><![CDATA[0123456789012345678901234567890]]>a", "0123456789012345678901234567890a\n"},
		{"CDATA", "a<![CDATA[b>c <svg><text><![CDATA[<d>&amp;]]></text></svg>e", "ac <d>&amp; e\n"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := FromHTML([]byte(tt.page), "text/html").Text; string(got) != tt.want {
				t.Errorf("text of %q = %q, want %q", tt.page, got, tt.want)
			}
		})
	}
}

func TestXHTMLHasEmptyElements(t *testing.T) {
	page := `<head><title/><script src="s.js"/></head><p>a<![CDATA[<b>]]></p>`
	if got, want := FromHTML([]byte(page), "application/xhtml+xml").Text, "a<b>\n"; string(got) != want {
		t.Errorf("text = %q, want %q", got, want)
	}
}

func TestTitle(t *testing.T) {
	tests := []struct{ name, contentType, page, want string }{
		{"none", "text/html", "<h1>a</h1>", ""},
		{"on one line", "text/html", "<title>\n a &amp;\n <b> </title>", "a & <b>"},
		{"the first", "text/html", "<title>a</title><title>b</title>", "a"},
		{"not a picture's", "text/html", "<svg><title>a</title></svg><title>b</title>", "b"},
		{"unclosed", "text/html", "<title>a</head><p>b", "a"},
		{"charset of the header", "text/html;charset=sjis", "<title>" + nihongoShiftJIS + "</title>", "日本語"},
		{"no Content-Type", "", "<meta charset=koi8-r><title>" + mirKOI8 + "</title>", "мир"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := Title([]byte(tt.page), tt.contentType); got != tt.want {
				t.Errorf("Title(%q) = %q, want %q", tt.page, got, tt.want)
			}
		})
	}
}

// Each of these would outlast the test's time-out if it took quadratic time.
func TestHostilePages(t *testing.T) {
	const n = 1_000_000
	tests := []struct{ name, start, repeated, end, want string }{
		{"nested tags", "", "<div>", "a", "a\n"},
		{"nested svg", "", "<svg>", "a", "a\n"},
		{"unclosed comment", "a<!--", "<!--", "", "a\n"},
		{"huge attribute", `<a b="`, "cccc", `">a`, "a\n"},
		{"many attributes", "<a", " b=c", ">a", "a\n"},
		{"unclosed titles", "a", "<title>", "", "a\n"},
		{"unclosed CDATA", "<svg><desc>", "<![CDATA[", "", ""},
		{"references that grow", "", "&nGt;<b>", "", strings.Repeat("≫⃒", n) + "\n"},
		{"the same, with nothing between", "", "&nGt;", "<p>a", strings.Repeat("≫⃒", n) + "\na\n"},
		{"charsets", "", "<meta charset>", "a", "a\n"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			page := tt.start + strings.Repeat(tt.repeated, n) + tt.end
			if got := FromHTML([]byte(page), "text/html").Text; string(got) != tt.want {
				t.Errorf("text ends in %q, want %q", tail(string(got)), tail(tt.want))
			}
		})
	}
}

func FuzzHTML(f *testing.F) {
	f.Add([]byte("<title>a</title><pre>b&amp;\r\n</pre><svg><![CDATA[c]]></svg><!--><script>d</script>"), false)
	f.Add([]byte("<title/><textarea>é</textarea></><table><td>a<math/>"), true)
	f.Fuzz(func(t *testing.T, body []byte, isXML bool) {
		contentType := "text/html"
		if isXML {
			contentType = "application/xhtml+xml"
		}
		before := bytes.Clone(body)
		page := FromHTML(body, contentType)
		if !bytes.Equal(body, before) {
			t.Errorf("FromHTML changed its input to %q", body)
		}
		if !utf8.Valid(page.Text) || !utf8.ValidString(page.Title) {
			t.Errorf("FromHTML = %q, which is not valid UTF-8", page)
		}
		if title := Title(body, contentType); title != page.Title {
			t.Errorf("Title = %q, but FromHTML has %q", title, page.Title)
		}
	})
}
