package main

import (
	"bufio"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/check"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestTerminalGetsTheFirstFindingsAndACount(t *testing.T) {
	for _, tc := range []struct {
		name     string
		terminal bool
		lines    int
		last     string
	}{
		{"terminal", true, 12, "... and 2990 more warnings [trailer]"},
		{"pipe", false, 3001, "a: offset 0: error: m [date]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var shown strings.Builder
			a := &app{out: bufio.NewWriter(&shown), terminal: tc.terminal}
			a.report.out = a.out
			p := &checkPrinter{app: a, counts: map[string]int{}}
			for range 3000 {
				p.finding(check.Finding{File: "a", Rule: "trailer", Severity: check.Warning, Message: "m"})
			}
			p.finding(check.Finding{File: "a", Rule: "date", Severity: check.Error, Message: "m"})
			p.countUnshown()
			Equal(t, "Flush", a.out.Flush(), nil)
			lines := strings.Split(strings.TrimSpace(shown.String()), "\n")
			Equal(t, "lines", len(lines), tc.lines)
			Equal(t, "last line", lines[len(lines)-1], tc.last)
		})
	}
}
