package crawl_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestFullDisk(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "c")
	large := Noise(rand.New(rand.NewPCG(1, 1)), 1<<20)
	w := Must(crawl.Create(prefix))
	add(t, w, "http://a/", "1")

	var usual syscall.Rlimit
	Must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 19, Max: usual.Max}))
	record := resource("http://b/", large)
	err := w.Add(record)
	Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if !errors.Is(err, syscall.EFBIG) {
		t.Fatalf("Add gives %v, want EFBIG", err)
	}
	Equal(t, "blocks after the failure", added(t, prefix+"--0000.warc.gz.open"), []string{"1"})

	Equal(t, "error of Add with room again", w.Add(record), nil)
	Equal(t, "error of Close", w.Close(), nil)
	Equal(t, "blocks", added(t, prefix+"--0000.warc.gz"), []string{"1", large})
}
