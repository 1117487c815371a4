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
	prefix, large := filepath.Join(t.TempDir(), "c"), Noise(rand.New(rand.NewPCG(1, 1)), 1<<20)
	w := Must(crawl.Create(prefix))
	Equal(t, "before", []error{w.Add(resource("http://a/", "1")), w.Sync()}, []error{nil, nil})

	var usual syscall.Rlimit
	Must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 19, Max: usual.Max}))
	record := resource("http://b/", large)
	err := w.Add(record)
	Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	Equal(t, "full", []any{errors.Is(err, syscall.EFBIG), blocks(ReadFile(t, prefix+"--0000.warc.gz.open"))[1:]}, []any{true, []string{"1"}})

	Equal(t, "with room again", []error{w.Add(record), w.Close()}, []error{nil, nil})
	Equal(t, "records", blocks(ReadFile(t, prefix+"--0000.warc.gz"))[1:], []string{"1", large})
}
