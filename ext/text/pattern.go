package text

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// maxPattern is the length of the longest pattern. Its literals, in any case, fit a quarter of searchWindow.
const maxPattern = 64 << 10

// PatternOptions say how patterns are read.
type PatternOptions struct {
	IgnoreCase bool // by Unicode's simple case folding
	Fixed      bool // the patterns are plain strings, not regular expressions
}

// Package regexp reads tens of megabytes a second, so it is shown as little as possible. Most patterns require
// one of a few literals, which can be found at the speed of memory. And every match lies within a run of the bytes
// that the pattern is able to match: for `\d+\.\d+`, digits and dots. So a search finds a literal, widens it to
// its run, and gives the regexp that run if it may hold a match. Plain strings need no regexp at all.

// A Pattern finds the lines that match any of some regular expressions. Many goroutines may use one.
// A search is quickest if every match must hold some literal text.
type Pattern struct {
	re           *regexp.Regexp
	literals     *finder // if not nil, every match holds one of them
	isPlain      bool    // and every one of them is a match
	moreLiterals *finder // if not nil, every match holds one of these too
	shape        shape
}

// Compile returns a Pattern that matches where any of the given ones does. They have the syntax of package regexp.
// As for grep, one with several lines is as many patterns.
func (o PatternOptions) Compile(patterns ...string) (*Pattern, error) {
	flags := syntax.Perl
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	if o.Fixed {
		flags |= syntax.Literal
	}
	either := &syntax.Regexp{Op: syntax.OpAlternate}
	for _, pattern := range patterns {
		for line := range strings.SplitSeq(strings.ReplaceAll(pattern, "\r\n", "\n"), "\n") {
			if len(line) > maxPattern {
				return nil, fmt.Errorf("a pattern has %d bytes, and the limit is %d", len(line), maxPattern)
			}
			tree, err := syntax.Parse(line, flags)
			if err != nil {
				return nil, err
			}
			either.Sub = append(either.Sub, tree)
		}
	}
	if len(either.Sub) == 0 {
		either.Op = syntax.OpNoMatch
	}
	return newPattern(either)
}

func newPattern(either *syntax.Regexp) (*Pattern, error) {
	re, err := regexp.Compile(either.String())
	if err != nil {
		return nil, err
	}
	p := &Pattern{re: re}
	sets := requirements(either)
	if len(sets) > 0 {
		p.literals, p.isPlain = newFinder(sets[0]), isPlain(either)
	}
	if len(sets) > 1 {
		p.moreLiterals = newFinder(sets[1])
	}
	p.shape.shortest, p.shape.longest = p.shape.measure(either)
	p.shape.alphabet['\n'] = false
	return p, nil
}

// isPlain reports whether re is nothing but a choice of literals, none of which could reach into a line's end.
func isPlain(re *syntax.Regexp) bool {
	if re.Op == syntax.OpAlternate {
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isPlain(sub) })
	}
	return re.Op == syntax.OpLiteral && !strings.ContainsAny(string(re.Rune), "\r\n")
}

// A span is the bytes from start up to end.
type span struct{ start, end int }

// A scanner finds a Pattern's matches in one buffer.
type scanner struct {
	*Pattern
	buf []byte
}

// find returns the first match in the lines of buf[from:].
func (s *scanner) find(from int) (span, bool) {
	for from < len(s.buf) {
		candidate, ok := s.candidate(from)
		if !ok || s.isPlain {
			return candidate, ok
		}
		if match, ok := s.matchIn(candidate); ok {
			return match, true
		}
		from = candidate.end + 1
	}
	return span{}, false
}

// candidate returns the next stretch of a line that may hold a match.
func (s *scanner) candidate(from int) (span, bool) {
	if s.shape.shortest == 0 {
		return span{from, lineEnd(s.buf, from)}, true
	}
	for from < len(s.buf) {
		inside, ok := s.nextSign(from)
		if !ok || s.isPlain {
			return inside, ok
		}
		run := s.shape.runAt(s.buf, inside.start)
		if s.mayHoldMatch(s.buf[run.start:run.end]) {
			return run, true
		}
		from = run.end + 1
	}
	return span{}, false
}

func (p *Pattern) mayHoldMatch(run []byte) bool {
	if len(run) < p.shape.shortest {
		return false
	}
	if p.moreLiterals == nil {
		return true
	}
	_, found := p.moreLiterals.find(run)
	return found
}

// nextSign returns the next place that is worth a look: a literal, or without any, a byte that may be in a match.
func (s *scanner) nextSign(from int) (span, bool) {
	if s.literals == nil {
		start := s.shape.skipShortRuns(s.buf, from)
		return span{start, start}, start < len(s.buf)
	}
	found, ok := s.literals.find(s.buf[from:])
	return span{from + found.start, from + found.end}, ok
}

// matchIn runs the regexp on a run. It adds the line's byte on each side, which cannot be a part of a match,
// but tells ^, $ and \b the truth.
func (s *scanner) matchIn(run span) (span, bool) {
	start, end := run.start, min(run.end+2, len(s.buf)) // The second byte tells whether a CR ends the line.
	if start > 0 && s.buf[start-1] != '\n' {
		start--
	}
	end = lineEnd(s.buf[:end], run.end)
	if end == run.end+2 {
		end--
	} else {
		end = start + len(trimCR(s.buf[start:end]))
	}
	found := s.re.FindIndex(s.buf[start:end])
	if found == nil {
		return span{}, false
	}
	return span{start + found[0], start + found[1]}, true
}

// lineEnd returns the place of the first LF from b[i] on, or len(b).
func lineEnd(b []byte, i int) int {
	if n := bytes.IndexByte(b[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(b)
}

// trimCR removes the first half of a CRLF.
func trimCR(line []byte) []byte { return bytes.TrimSuffix(line, []byte("\r")) }
