package main

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/go-filesystems/warc/check"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func readDoc(t *testing.T, name string) string {
	if _, err := os.Stat("../../docs"); err != nil {
		t.Skip("the docs are not in this module")
	}
	return ReadFile(t, "../../"+name)
}

// pages returns the text of the README and of the docs, by name.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{"README.md": readDoc(t, "README.md")}
	for _, path := range Must(filepath.Glob("../../docs/*.md")) {
		texts["docs/"+filepath.Base(path)] = ReadFile(t, path)
	}
	return texts
}

func TestDocsQuoteExamplesThatRun(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples strings.Builder
	for _, folder := range []string{".", "*", "ext/*"} {
		for _, path := range Must(filepath.Glob("../../" + folder + "/*_test.go")) {
			if code := ReadFile(t, path); strings.Contains(code, "\nfunc Example") {
				examples.WriteString(squeeze(code))
			}
		}
	}
	quotes := 0
	for name, text := range pages(t) {
		for _, quote := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			quotes++
			isProgram := strings.HasPrefix(quote[1], "package main") // which scripts/check-install runs
			if !isProgram && !strings.Contains(examples.String(), squeeze(quote[1])) {
				t.Errorf("%s quotes code that is in no example:\n%s", name, quote[1])
			}
		}
	}
	if quotes == 0 {
		t.Error("the docs quote no code")
	}
}

func TestLinksInDocsLeadSomewhere(t *testing.T) {
	texts := pages(t)
	anchorOf := func(heading string) string {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
		return strings.ReplaceAll(words, " ", "-")
	}
	for name, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			_, err := os.Stat("../../" + target)
			found := err == nil && link[2] == ""
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(texts[target], -1) {
				found = found || anchorOf(heading[1]) == link[2]
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", name, link[0][1:])
			}
		}
	}
}

// preparations are the commands that make what an example needs, by a text in the example.
var preparations = map[string]string{
	"--index crawl.cdxj": "index crawl.warc.gz -o crawl.cdxj",
	"/crawl.cdxj":        "index crawl.warc.gz -o crawl.cdxj",
	"old.cdxj":           "index crawl.warc -o old.cdxj",
	"--index site.idx":   "convert --by-domain crawl.warc -o site.warc.gz",
	"zipnum/cluster.idx": "index --format zipnum crawl.warc.gz -o zipnum/",
	"$CC_INDEX":          "index --format zipnum crawl.warc.gz -o zipnum/",
	"crawl.wacz":         "convert crawl.warc -o crawl.wacz",
	"new.warc.gz -o":     "convert old.arc.gz -o new.warc.gz",
	"new--0000":          "convert --max-size 1GB old -o new.warc.gz",
}

// TestExamples runs each command that the help and the docs show, on its own copy of the fixtures.
func TestExamples(t *testing.T) {
	root := new(app).rootCommand()
	texts := append(slices.Collect(maps.Values(pages(t))), root.Example)
	for _, cmd := range root.Commands() {
		texts = append(texts, cmd.Example)
	}
	example := regexp.MustCompile("(?m)^ *(warc [a-z]+ .*)$|\\| `(warc [a-z]+ [^`]*)` \\|$")
	dir := t.TempDir()
	for _, match := range example.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		line := strings.ReplaceAll(match[1]+match[2], "https://archive.example", "$URL")
		runsUntilInterrupted := strings.HasPrefix(line, "warc mount") || strings.HasPrefix(line, "warc serve")
		if !runsUntilInterrupted {
			WriteFile(t, dir, fmt.Sprintf("%08x.txtar", crc32.ChecksumIEEE([]byte(line))), scriptFor(line))
		}
	}
	testscript.Run(t, testscript.Params{Dir: dir, Setup: setup})
}

func scriptFor(example string) string {
	script := "[!exec:bash] skip\n[!exec:jq] skip\n"
	for text, command := range preparations {
		if strings.Contains(example, text) {
			script += "exec warc " + command + "\n"
		}
	}
	if strings.Contains(example, "broken") {
		example += "; test $? = 1"
	}
	return script + "exec bash -o pipefail example\n-- example --\n" + example + "\n-- paths.txt --\ncrawl.warc.gz\n"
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
