package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/check"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func readDoc(t *testing.T, name string) string {
	if _, err := os.Stat("../../docs"); err != nil {
		t.Skip("the docs are not in this module")
	}
	return ReadFile(t, "../../"+name)
}

func TestLibraryPageQuotesExamplesThatRun(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := squeeze(readDoc(t, "example_test.go") + readDoc(t, "crawl/crawl_test.go"))
	quotes := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readDoc(t, "docs/library.md"), -1)
	Equal(t, "there are some", len(quotes) > 0, true)
	for _, quote := range quotes {
		Equal(t, quote[1], strings.Contains(examples, squeeze(quote[1])), true)
	}
}

func TestRulesPageIsCurrent(t *testing.T) {
	var table string
	for _, r := range check.Rules() {
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", r.Name, r.Severity, r.Section, r.Summary)
	}
	if !strings.HasSuffix(readDoc(t, "docs/rules.md"), "|---|\n"+table) {
		t.Errorf("the table should be:\n%s", table)
	}
}
