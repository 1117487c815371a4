package digest_test

import (
	"fmt"
	"io"
	"log"

	"github.com/go-filesystems/warc/digest"
)

func ExampleParse() {
	want, err := digest.Parse("SHA-1:a9993e364706816aba3e25717850c26c9cd0d89d")
	if err != nil {
		log.Fatal(err)
	}
	h := want.Hasher()
	_, _ = io.WriteString(h, "abc")
	fmt.Println(h.Digest(), want.Equal(h.Digest()))
	// Output: sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5 true
}
