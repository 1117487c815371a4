package text

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// unbounded stands for any length that is too great to be of use.
const unbounded = 1 << 20

// A shape is what all the matches of a pattern have in common.
type shape struct {
	alphabet          [256]bool // the bytes that may be in a match; those beyond ASCII count as one
	shortest, longest int       // bounds on its length in bytes
	looksAround       bool      // whether it depends on what is beside it, by ^, $ or \b
}

// measure adds re to the shape, and returns bounds on the length of its matches.
func (s *shape) measure(re *syntax.Regexp) (shortest, longest int) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			for _, variant := range casesOf(r, re.Flags) {
				s.allow(variant, variant)
			}
		}
		shortest, longest = len(re.Rune), len(re.Rune)*utf8.UTFMax
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			s.allow(re.Rune[i], re.Rune[i+1])
		}
		shortest, longest = 1, utf8.UTFMax
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.allow(0, unicode.MaxRune)
		shortest, longest = 1, utf8.UTFMax
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			least, most := s.measure(sub)
			shortest, longest = min(shortest+least, unbounded), min(longest+most, unbounded)
		}
	case syntax.OpAlternate:
		shortest = unbounded
		for _, sub := range re.Sub {
			least, most := s.measure(sub)
			shortest, longest = min(shortest, least), max(longest, most)
		}
	case syntax.OpQuest:
		_, longest = s.measure(re.Sub[0])
	case syntax.OpStar:
		s.measure(re.Sub[0])
		longest = unbounded
	case syntax.OpPlus:
		shortest, _ = s.measure(re.Sub[0])
		longest = unbounded
	case syntax.OpRepeat: // Its counts are at most 1000.
		least, most := s.measure(re.Sub[0])
		shortest, longest = least*re.Min, most*re.Max
		if re.Max < 0 {
			longest = unbounded
		}
	case syntax.OpEmptyMatch, syntax.OpNoMatch:
	default:
		s.looksAround = true
	}
	return min(shortest, unbounded), min(longest, unbounded)
}

// allow adds the characters from first to last to the alphabet.
func (s *shape) allow(first, last rune) {
	for c := first; c <= last && c < utf8.RuneSelf; c++ {
		s.alphabet[c] = true
	}
	if last >= utf8.RuneSelf {
		for c := utf8.RuneSelf; c < len(s.alphabet); c++ {
			s.alphabet[c] = true
		}
	}
}

// runAt returns the longest stretch around b[i] that has only bytes of the alphabet.
func (s *shape) runAt(b []byte, i int) span {
	run := span{i, i}
	for run.start > 0 && s.alphabet[b[run.start-1]] {
		run.start--
	}
	for run.end < len(b) && s.alphabet[b[run.end]] {
		run.end++
	}
	return run
}

// skipShortRuns returns a place, from i on, in the first run that may be long enough for a match, or len(b).
// Such a run has one of every s.shortest bytes, so only those are looked at.
func (s *shape) skipShortRuns(b []byte, i int) int {
	for i += s.shortest - 1; i < len(b); i += s.shortest {
		if s.alphabet[b[i]] {
			return i
		}
	}
	return len(b)
}

// casesOf returns the characters that r matches in a literal with the given flags.
func casesOf(r rune, flags syntax.Flags) []rune {
	cases := []rune{r}
	if flags&syntax.FoldCase != 0 {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
	}
	return cases
}
