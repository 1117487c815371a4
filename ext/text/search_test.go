package text

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func compile(t *testing.T, o PatternOptions, patterns ...string) *Pattern {
	t.Helper()
	p, err := o.Compile(patterns...)
	if err != nil {
		t.Fatalf("Compile(%q): %v", patterns, err)
	}
	return p
}

// marked collects matching lines, with brackets around the match and dots where they were clipped.
type marked []string

func (lines *marked) add(m Match) error {
	line := string(m.Line[:m.Start]) + "[" + string(m.Line[m.Start:m.End]) + "]" + string(m.Line[m.End:])
	if m.MoreBefore {
		line = "..." + line
	}
	if m.MoreAfter {
		line += "..."
	}
	*lines = append(*lines, line)
	return nil
}

func TestSearch(t *testing.T) {
	fold, fixed, plain := PatternOptions{IgnoreCase: true}, PatternOptions{Fixed: true}, PatternOptions{}
	long, context := strings.Repeat("é", 600), strings.Repeat("é", clipContext/2)
	tests := []struct {
		name    string
		options PatternOptions
		pattern string
		body    string
		want    marked
	}{
		{"once a line", plain, "ab", "ab ab\nb\r\nxab", marked{"[ab] ab", "x[ab]"}},
		{"fixed", fixed, "a.(", "ab(\na.(", marked{"[a.(]"}},
		{"several lines", fixed, "b\nc", "a\nc\nb\n", marked{"[c]", "[b]"}},
		{"case", fold, "smørrebrød", "SMØRREBRØD\nsmorrebrod", marked{"[SMØRREBRØD]"}},
		{"case of another length", fold, "kiss", "\u212aI\u017fs", marked{"[\u212aI\u017fs]"}},
		{"case in part", plain, "(?i:a)b", "AB\nAb", marked{"[Ab]"}},
		{"anchors and CRLF", plain, "^a$", "a\r\nba\nab\na", marked{"[a]", "[a]"}},
		{"word", plain, `\bcat\b`, "concat\na cat.", marked{"a [cat]."}},
		{"no literal", plain, `\d{3}`, "12 3\nx1234", marked{"x[123]4"}},
		{"not across lines", plain, `a\sb|c\nd`, "a\nb\nc\nd", nil},
		{"empty lines", plain, "^$", "a\n\nb\n", marked{"[]"}},
		{"empty pattern", plain, "", "a\nb\n", marked{"[]a", "[]b"}},
		{"clipped", plain, "x", long + "x" + long, marked{"..." + context + "[x]" + context + "..."}},
		{"clipped on one side", plain, "x", "x" + long, marked{"[x]" + context + "..."}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var got marked
			if err := compile(t, tt.options, tt.pattern).SearchBytes([]byte(tt.body), got.add); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("search for %q = %q, want %q", tt.pattern, got, tt.want)
			}
		})
	}
}

// compareWithRegexp checks both searches against package regexp on each line. The stream's window is small.
func compareWithRegexp(t *testing.T, pattern string, body []byte) {
	t.Helper()
	re, p := regexp.MustCompile(pattern), compile(t, PatternOptions{}, pattern)
	var want []Match
	for line := range bytes.Lines(body) {
		line = trimCR(bytes.TrimSuffix(line, []byte("\n")))
		place := re.FindIndex(line)
		switch {
		case place == nil:
		case len(line) > maxLine:
			want = append(want, clip(line, span{place[0], place[1]}))
		default:
			want = append(want, Match{Line: line, Start: place[0]})
		}
	}
	var got []Match
	add := func(m Match) error {
		m.Line = bytes.Clone(m.Line)
		got = append(got, m)
		return nil
	}
	sameStart := func(a, b Match) bool { return a.Start == b.Start && bytes.Equal(a.Line[:a.Start], b.Line[:b.Start]) }
	if err := p.SearchBytes(body, add); err != nil || !slices.EqualFunc(got, want, sameStart) {
		t.Fatalf("SearchBytes for %q in %q: %d lines, %v; regexp has other lines, %d",
			pattern, body, len(got), err, len(want))
	}
	got = nil
	err := p.search(&window{r: bytes.NewReader(body), buf: make([]byte, 0, 4096)}, add)
	if err != nil || len(got) != len(want) {
		t.Fatalf("Search for %q in %q: %d lines, %v; want %d", pattern, body, len(got), err, len(want))
	}
}

func TestSearchAgreesWithRegexp(t *testing.T) {
	atoms := strings.Fields(`a b k ab é 日 . .* \s \w+ \d [^a] [ab]{2} (ab|ké) a? b* ^ $ \b \B | (?i) \r x{3,}`)
	pieces := []string{"a", "b", "k", "K", "\u212a", "é", "É", "日", "1", " ", "\r", "\n", "\r\n", "\xe9", "ab"}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var pattern string
		for range 1 + rng.IntN(4) {
			pattern += atoms[rng.IntN(len(atoms))]
		}
		var body []byte
		for range rng.IntN(30) {
			body = append(body, pieces[rng.IntN(len(pieces))]...)
			if rng.IntN(20) == 0 { // What follows falls near a cut between two pieces.
				filler := []string{"x", "-", "日"}[rng.IntN(3)]
				size := []int{4096, 4096 - margin, 6900}[rng.IntN(3)] - rng.IntN(12)
				body = append(body, strings.Repeat(filler, size/len(filler))...)
			}
		}
		compareWithRegexp(t, pattern, body)
	}
}

func TestLiteralsAgreeWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	letters := []rune("abkKs\u212a\u017féÉ日")
	random := func(n int) string {
		word := make([]rune, n)
		for i := range word {
			word[i] = letters[rng.IntN(len(letters))]
		}
		return string(word)
	}
	for range 500 {
		words := make([]string, 1+rng.IntN(2)*rng.IntN(5))
		var body []byte
		for i := range words {
			words[i] = random(1 + rng.IntN(2+rng.IntN(80)))
			for _, spelling := range []string{words[i], strings.ToUpper(words[i]), words[i][1:]} {
				body = append(body, strings.Repeat("-", rng.IntN(300))+random(rng.IntN(4))+spelling+"\n"...)
			}
		}
		compareWithRegexp(t, strings.Join(words, "|"), body)
		compareWithRegexp(t, "(?i)"+strings.Join(words, "|"), body)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)\bk.*é$|\d{2}`, []byte("K é\r\n12"), uint16(4090))
	f.Add("\r", []byte("no such byte"), uint16(0))
	f.Fuzz(func(t *testing.T, pattern string, body []byte, padding uint16) {
		if _, err := regexp.Compile(pattern); err != nil || len(pattern) > 100 || strings.Contains(pattern, "\n") {
			t.Skip()
		}
		compareWithRegexp(t, pattern, append(bytes.Repeat([]byte("x"), int(padding%9000)), body...))
	})
}

// filler is an endless line.
type filler struct{}

func (filler) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'a'
	}
	return len(p), nil
}

func TestHugeLineTakesLittleMemory(t *testing.T) {
	const size = 32 << 20
	tests := map[string]int{"needle": 1, "(?i)NEE+DLE$": 1, "n.edle": 1, "start.*absent": 0}
	for pattern, want := range tests {
		t.Run(pattern, func(t *testing.T) {
			body := io.MultiReader(io.LimitReader(filler{}, size), strings.NewReader("needle\nnext"))
			var before, after runtime.MemStats
			var got marked
			runtime.ReadMemStats(&before)
			err := compile(t, PatternOptions{}, pattern).Search(body, got.add)
			runtime.ReadMemStats(&after)
			if err != nil || len(got) != want {
				t.Errorf("found %q, %v; want %d lines", got, err, want)
			}
			if used := after.TotalAlloc - before.TotalAlloc; used > size/4 {
				t.Errorf("allocated %d bytes for a line of %d", used, size)
			}
		})
	}
}

func TestSearchGivesMatchesBeforeAnError(t *testing.T) {
	var got marked
	err := compile(t, PatternOptions{}, "b").Search(iotest.TimeoutReader(strings.NewReader("a\nb")), got.add)
	if !errors.Is(err, iotest.ErrTimeout) || !slices.Equal(got, marked{"[b]"}) {
		t.Errorf("found %q, %v; want one line and %v", got, err, iotest.ErrTimeout)
	}
}
