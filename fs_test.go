package warc_test

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	filesystem "github.com/go-filesystems/interface"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func open(archive string) *warc.FS {
	return Must(warc.Open(strings.NewReader(archive), int64(len(archive))))
}

func TestFSShowsEveryLayoutAlike(t *testing.T) {
	names := []string{"00000-warcinfo", "00001-response-one.html", "00002-request-one.html", "00003-resource-blob.bin"}
	splitAnywhere := Gzip(warcio[:700], "", warcio[700:])
	for _, archive := range []string{warcio, Gzip(split(warcio)...), Gzip(warcio), splitAnywhere} {
		f := Must(warc.Open(strings.NewReader(archive), -1))
		Equal(t, "names", f.Names(), names)
		Equal(t, "fstest", fstest.TestFS(f.IOFS(), names...), nil)
		for i, want := range strict(warcio).records {
			Equal(t, "record", Must(f.Record(names[i])), want)
			Equal(t, "header", Must(f.Header("./"+names[i])), want.Header)
			Equal(t, "block", Must(f.ReadFile("/"+names[i])), want.Block)
			entry, stat := Must(f.ListDir("/"))[i], Must(f.Stat(names[i]))
			Equal(t, "name", entry.Name(), names[i])
			Equal(t, "inode of the entry", entry.Inode(), uint64(i+2))
			Equal(t, "file type", entry.FileType(), uint8(8))
			Equal(t, "mode", stat.Mode(), uint16(0o100444))
			Equal(t, "size", stat.Size(), uint64(len(want.Block)))
			Equal(t, "inode", stat.Inode(), uint64(i+2))
			Equal(t, "time", stat.(interface{ ModTime() int64 }).ModTime(), Must(want.Date()).Unix())
		}
	}
}

func TestEntryNames(t *testing.T) {
	long := strings.Repeat("x", 47)
	for uri, tail := range map[string]string{
		"http://example.org/":      "-example.org",
		"<http://example.org/>":    "-example.org",
		"http://example.org:8080":  "-example.org_8080",
		"http://h/a/b/?q=1/2#x/y":  "-b",
		"http://h/a%20b.html":      "-a_20b.html",
		"http://h/x/..":            "",
		"dns:example.org":          "-dns_example.org",
		`http://h/..\é\x`:          "-x",
		"http://h/" + long + "._y": "-" + long,
		"file:///":                 "",
		"":                         "",
	} {
		Equal(t, uri, open(Resource(uri, "")).Names(), []string{"00000-resource" + tail})
	}
	oddTypes := Record("X/Own Type", "") + Record("../", "")
	Equal(t, "types", open(oddTypes).Names(), []string{"00000-x_own_type", "00001-record"})
}

func TestFSErrors(t *testing.T) {
	f, name := open(warcio), "00000-warcinfo"
	for _, root := range []string{"", ".", "/"} {
		stat := Must(f.Stat(root))
		Equal(t, "mode of the root", stat.Mode(), uint16(0o040555))
		Equal(t, "inode of the root", stat.Inode(), uint64(1))
	}
	for _, path := range []string{"nothing", "00000-WARCINFO", "0-warcinfo", "00009-warcinfo", "-1", name + "/x"} {
		_, err := f.Stat(path)
		wantError(t, path, err, fs.ErrNotExist)
	}
	_, err := f.ListDir(name)
	wantError(t, "ListDir", err, fs.ErrInvalid, "not a directory")
	_, err = f.ReadFile("/")
	wantError(t, "ReadFile", err, fs.ErrInvalid, "is a directory")
	_, err = f.ReadLink(name)
	wantError(t, "ReadLink", err, fs.ErrInvalid, "not a symbolic link")
	for method, err := range map[string]error{
		"WriteFile": f.WriteFile(name, nil, 0), "MkDir": f.MkDir("d", 0), "DeleteFile": f.DeleteFile(name),
		"DeleteDir": f.DeleteDir("/"), "Rename": f.Rename(name, "x"),
	} {
		wantError(t, method, err, warc.ErrReadOnly)
		wantNoneOf(t, method, err, fs.ErrPermission)
	}
	driver, err := warc.OpenReader(strings.NewReader("junk"), 4)
	Equal(t, "failed OpenReader", driver == nil && err != nil, true)
	_, err = Must(warc.Options{MaxBlock: 1}.Open(strings.NewReader(warcio), -1)).ReadFile(name)
	wantError(t, "large block", err, warc.ErrTooLarge, "OpenFile")
}

func TestShrunkenSourceIsNotEOF(t *testing.T) {
	for _, archive := range []string{warcio, Gzip(warcio)} {
		src := strings.NewReader(archive)
		f := Must(warc.Open(src, -1))
		src.Reset(archive[:50])
		_, err := Must(f.OpenFile(f.Names()[3])).ReadAt(make([]byte, 9), 0)
		Equal(t, "error", err != nil && !errors.Is(err, io.EOF), true)
	}
}

func TestReadAtReadsLittle(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	block := Text(rng, 12<<20)
	plain := warcio + Record("resource", block) + warcio
	for archive, limit := range map[string]int64{plain: 100, GzipLevel(1, plain): 1 << 20} {
		m := &meter{Reader: strings.NewReader(archive)}
		f := Must(warc.OpenReader(m, m.Size())).(filesystem.Opener)
		if n := m.n.Swap(0); archive == plain && n > 32<<10 {
			t.Errorf("Open read %d bytes", n)
		}
		p := make([]byte, 100)
		for range 20 {
			offset := rng.IntN(len(block) - len(p))
			Must(Must(f.OpenFile("00004-resource")).ReadAt(p, int64(offset)))
			if n := m.n.Swap(0); string(p) != block[offset:][:len(p)] || n > limit {
				t.Fatalf("%q at %d, from reading %d bytes", p, offset, n)
			}
		}
		p = make([]byte, 32<<10)
		for offset := 0; offset < len(block); offset += len(p) { // as NFS does
			Must(Must(f.OpenFile("00004-resource")).ReadAt(p, int64(offset)))
		}
		if n := m.n.Load(); n > 2*m.Size() {
			t.Errorf("reading the block in order read %d bytes of %d", n, m.Size())
		}
	}
}

func TestFSIsConcurrent(t *testing.T) {
	archive := awkward(rand.New(rand.NewPCG(7, 7)))
	f, want := open(archive), strict(archive).blocks()
	var wg sync.WaitGroup
	for worker := range 12 {
		wg.Go(func() {
			for i, name := range f.Names() {
				if i%12 != worker {
					continue
				}
				if block, err := f.ReadFile(name); err != nil || string(block) != want[i] {
					t.Errorf("%s: %d bytes, %v", name, len(block), err)
				}
			}
		})
	}
	wg.Wait()
}

func TestManyRecords(t *testing.T) {
	const n = 100_001
	archive := strings.Repeat(Record("response", "", "WARC-Target-URI: http://a/"+strings.Repeat("x", 60)), n)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	f := open(archive)
	if each := (heap() - before) / n; each > 128 {
		t.Errorf("%d bytes for each record", each)
	}
	names := f.Names()
	Equal(t, "first name", names[0][:8], "000000-r")
	Equal(t, "last name", names[n-1][:8], "100000-r")
	Equal(t, "sorted", slices.IsSorted(names), true)
	Must(f.Stat(names[n-1]))
}
