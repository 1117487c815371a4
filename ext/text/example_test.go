package text_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/source"
)

func ExampleOf() {
	ctx := context.Background()
	src := &source.Source{Files: source.Files("testdata/menu.warc")}
	defer src.Close()
	err := capture.Map(ctx, &capture.Collection{Source: src}, text.Of, func(page text.Page) error {
		fmt.Printf("%s\n%s", page.Title, page.Text)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// Café menu
	// Lunch
	// Smørrebrød with herring
}

func ExamplePattern_InBody() {
	ctx := context.Background()
	src := &source.Source{Files: source.Files("testdata/menu.warc")}
	defer src.Close()
	pattern, err := text.PatternOptions{IgnoreCase: true}.Compile("SMØR")
	if err != nil {
		log.Fatal(err)
	}
	show := func(matches *text.Matches) error {
		return matches.Each(func(m text.Match) error {
			fmt.Printf("%s\n", m.Line)
			return nil
		})
	}
	if err := capture.Map(ctx, &capture.Collection{Source: src}, pattern.InBody, show); err != nil {
		log.Fatal(err)
	}
	// Output: <p><b>Smør</b>rebrød with herring
}

func ExampleFromHTML() {
	page := text.FromHTML([]byte("<title>Caf\xe9</title><p>one<script>two</script><p>th<i>ree</i>"), "text/html")
	fmt.Printf("%q %q\n", page.Title, page.Text)
	// Output: "Café" "one\nthree\n"
}
