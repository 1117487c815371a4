package text

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A literal is a string to find. For each of its characters it has the cases that match.
type literal [][]rune

// requirements returns sets of literals. Every match of re holds one literal of each set.
// The set that a page is least likely to have comes first.
func requirements(re *syntax.Regexp) (sets [][]literal) {
	switch re.Op {
	case syntax.OpLiteral:
		if len(re.Rune) > 0 && !slices.ContainsFunc(re.Rune, isInvalid) {
			return [][]literal{{newLiteral(string(re.Rune), re.Flags)}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requirements(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requirements(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			sets = append(sets, requirements(sub)...)
		}
		slices.SortStableFunc(sets, func(a, b []literal) int { return cmp.Compare(chance(a), chance(b)) })
	case syntax.OpAlternate:
		return requirementsOfAny(re.Sub)
	}
	return sets
}

// requirementsOfAny joins the best requirement of each alternative, if each has one.
func requirementsOfAny(alternatives []*syntax.Regexp) [][]literal {
	var joined []literal
	for _, re := range alternatives {
		sets := requirements(re)
		if len(sets) == 0 || len(alternatives) == 1 {
			return sets
		}
		joined = append(joined, sets[0]...)
	}
	return [][]literal{joined}
}

// isInvalid reports whether r has no UTF-8 of its own. To a regexp, U+FFFD is also any invalid byte.
func isInvalid(r rune) bool { return r == utf8.RuneError || !utf8.ValidRune(r) }

func newLiteral(s string, flags syntax.Flags) (l literal) {
	for _, r := range s {
		l = append(l, casesOf(r, flags))
	}
	return l
}

// isASCII reports whether the literal is that in every case.
func (l literal) isASCII() bool {
	return !slices.ContainsFunc(l, func(cases []rune) bool { return slices.Max(cases) >= utf8.RuneSelf })
}

// chance estimates how likely it is that one of the literals starts at a given place in a page.
// A bad guess only makes a search slower.
func chance(literals []literal) (sum float64) {
	for _, l := range literals {
		product := 1.0
		for _, cases := range l {
			product *= frequency(cases)
		}
		sum += product
	}
	return sum
}

// byFrequency has the commonest characters of web pages, markup included, from the most common down.
const byFrequency = " etasinlr\"ocp<>d/hmf=u-\n.g_bv0y1,k2xw:;)(#&"

// frequency returns a rough share of the characters of web pages that are one of the given ones.
func frequency(cases []rune) (share float64) {
	for _, r := range cases {
		if rank := strings.IndexRune(byFrequency, r); rank >= 0 {
			share += 0.3 / float64(rank+4)
		} else {
			share += 0.002
		}
	}
	return share
}

// minSize returns the fewest bytes that the literal takes.
func (l literal) minSize() (size int) {
	for _, cases := range l {
		size += utf8.RuneLen(slices.Min(cases))
	}
	return size
}

// spellings returns all that the first n bytes of the literal can be. Where it is shorter, they are too.
func (l literal) spellings(n int) []string {
	if n <= 0 || len(l) == 0 {
		return []string{""}
	}
	var all []string
	for _, r := range l[0] {
		for _, rest := range l[1:].spellings(n - utf8.RuneLen(r)) {
			spelling := string(r) + rest
			all = append(all, spelling[:min(len(spelling), n)])
		}
	}
	return all
}

// at returns the place of the literal in b, if its character l[index] starts at b[i].
func (l literal) at(b []byte, i, index int) (span, bool) {
	found := span{i, i}
	for _, cases := range l[index:] {
		r, size := utf8.DecodeRune(b[found.end:])
		if !slices.Contains(cases, r) {
			return span{}, false
		}
		found.end += size
	}
	for _, cases := range slices.Backward(l[:index]) {
		r, size := utf8.DecodeLastRune(b[:found.start])
		if !slices.Contains(cases, r) {
			return span{}, false
		}
		found.start -= size
	}
	return found, true
}
