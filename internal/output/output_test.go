package output_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/internal/output"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// contents returns every file under dir, hidden ones too, by its relative name.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	Must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[name] = ReadFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func add(set *output.Set, dir, name, text string) {
	Must(Must(set.Create(filepath.Join(dir, name))).WriteString(text))
}

func TestAFileThatAppearsMeanwhileIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	f := Must(output.Create(filepath.Join(dir, "a"), false))
	WriteFile(t, dir, "a", "theirs")
	Equal(t, "Commit gives ErrExist", errors.Is(f.Commit(), fs.ErrExist), true)
	f.Discard()
	Equal(t, "files", contents(t, dir), map[string]string{"a": "theirs"})
}

func TestAFileThatFailedToFinishIsNeverCommitted(t *testing.T) {
	dir := t.TempDir()
	f := Must(output.Create(filepath.Join(dir, "a"), false))
	Must(0, f.Close())
	Equal(t, "Finish fails", f.Finish() != nil, true)
	Equal(t, "Commit fails", f.Commit() != nil, true)
}

func TestASetReplacesOlderFiles(t *testing.T) {
	dir := t.TempDir()
	WriteFile(t, dir, "a", "old")
	stale := WriteFile(t, dir, "c", "old")
	_, err := new(output.Set).Obsolete(stale)
	Equal(t, "Obsolete without Replace gives ErrExist", errors.Is(err, fs.ErrExist), true)

	set := output.Set{Replace: true}
	add(&set, dir, "a", "new a")
	Must(0, set.MkdirAll(filepath.Join(dir, "sub")))
	add(&set, dir, "sub/b", "new b")
	Must(set.Obsolete(stale))
	Equal(t, "a before Commit", ReadFile(t, filepath.Join(dir, "a")), "old")
	Must(set.Commit())
	set.Discard()
	Equal(t, "files", contents(t, dir), map[string]string{"a": "new a", "sub/b": "new b"})
}

func TestASetThatCannotAppearPutsTheOlderFilesBack(t *testing.T) {
	dir := t.TempDir()
	old := map[string]string{"a": "old a", "b": "old b", "c": "old c"}
	for name, text := range old {
		WriteFile(t, dir, name, text)
	}
	set := output.Set{Replace: true}
	add(&set, dir, "a", "new")
	add(&set, dir, "b", "new")
	Must(0, set.MkdirAll(filepath.Join(dir, "x", "y")))
	Must(set.Obsolete(filepath.Join(dir, "c")))
	first := set.Files()[0]
	Must(0, first.Finish())
	Must(0, os.Remove(first.Name()))

	_, err := set.Commit()
	set.Discard()
	Equal(t, "Commit gives ErrNotExist", errors.Is(err, fs.ErrNotExist), true)
	Equal(t, "files", contents(t, dir), old)
	Equal(t, "entries, folders included", len(Must(os.ReadDir(dir))), len(old))
}

func TestASetRefusesTwoFilesOfOneName(t *testing.T) {
	dir := t.TempDir()
	set := output.Set{Replace: true}
	add(&set, dir, "a", "one")
	add(&set, dir, "a", "two")
	_, err := set.Commit()
	set.Discard()
	Equal(t, "Commit gives ErrExist", errors.Is(err, fs.ErrExist), true)
	Equal(t, "files", contents(t, dir), map[string]string{})
}

func TestSeries(t *testing.T) {
	dir, number := t.TempDir(), 0
	series := output.Series{
		MaxSize: 8,
		Start: func() (*output.File, []byte, error) {
			number++
			f, err := output.Create(filepath.Join(dir, fmt.Sprint(number)), false)
			return f, []byte("H:"), err
		},
		Done: (*output.File).Commit,
	}
	for _, group := range []string{"far too long", "aaa", "bbb", "c"} {
		Must(0, series.Reserve(int64(len(group))))
		Must(io.WriteString(&series, group))
		Must(0, series.Flush())
		Must(series.Write(make([]byte, 2*output.BufferSize)))
		series.Undo()
	}
	Must(0, series.EndFile())
	Equal(t, "files", contents(t, dir), map[string]string{"1": "H:far too long", "2": "H:aaabbb", "3": "H:c"})
}

// describer is a Packer that writes down what it was given.
type describer struct{}

func (describer) Pack(dst []byte, p output.Part) []byte {
	return fmt.Appendf(dst, "[%t %t %d %x %x]", p.First, p.Last, p.Size, p.CRC, crc32.ChecksumIEEE(p.Data))
}

func TestPartsOfALongRecord(t *testing.T) {
	record := []byte(Noise(rand.New(rand.NewPCG(1, 1)), 512<<10+1))
	sum := crc32.ChecksumIEEE
	want := fmt.Sprintf("[true false 524288 %x %[1]x][false true 524289 %x %x]",
		sum(record[:512<<10]), sum(record), sum(record[512<<10:]))
	Equal(t, "parts", string(output.Pack(nil, describer{}, record)), want)
}

func TestEveryWayPacksAlike(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var records []string
	for _, size := range []int{1, 512 << 10, 300, 2 << 20, 200 << 10, 100 << 10, 512<<10 + 1, 7} {
		records = append(records, Noise(rng, size))
	}
	for _, packer := range []output.Packer{nil, describer{}} {
		var want []byte
		for _, record := range records {
			want = output.Pack(want, packer, []byte(record))
		}
		for _, workers := range []int{1, 4} {
			t.Run(fmt.Sprintf("Pipeline of %T with %d workers", packer, workers), func(t *testing.T) {
				var got bytes.Buffer
				p := output.NewPipeline(packer, &got, workers)
				for _, record := range records {
					Must(io.CopyBuffer(p, struct{ io.Reader }{strings.NewReader(record)}, make([]byte, 70_000)))
					Must(0, p.EndRecord())
				}
				Must(0, p.Flush())
				Equal(t, "the output is that of Pack", bytes.Equal(got.Bytes(), want), true)
			})
		}
	}
	c := output.Compressor{Packer: describer{}}
	for _, record := range records {
		var got strings.Builder
		c.Reset(&got)
		Must(io.WriteString(&c, record))
		Must(0, c.Close())
		Equal(t, "Compressor", got.String(), string(output.Pack(nil, describer{}, []byte(record))))
	}
}

func TestAPipelineKeepsItsError(t *testing.T) {
	cause := errors.New("disk full")
	r, w := io.Pipe()
	_ = r.CloseWithError(cause)
	p := output.NewPipeline(describer{}, w, 2)
	Must(io.WriteString(p, "record"))
	Must(0, p.EndRecord())
	Equal(t, "Flush gives the cause", errors.Is(p.Flush(), cause), true)
	_, err := io.WriteString(p, "another")
	Equal(t, "the next Write gives the cause", errors.Is(err, cause), true)
}
