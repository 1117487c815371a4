package codecs_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/httpmsg"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

var (
	rng     = rand.New(rand.NewPCG(1, 1))
	records = append(Crawl(rng, 200, 3000),
		Resource("http://a/big", Text(rng, 3<<20)), Resource("http://a/zeros", strings.Repeat("\x00", 1<<20)))
	plain   = strings.Join(records, "")
	options = warc.Options{Codecs: codecs.All()}
)

func program(t *testing.T, stdin string, args ...string) string {
	if _, err := exec.LookPath("zstd"); err != nil {
		t.Skip("zstd is not installed")
	}
	cmd := exec.Command("zstd", append(args, "-q")...)
	cmd.Stdin = strings.NewReader(stdin)
	return string(Must(cmd.Output()))
}

func pack(t *testing.T, packer convert.Packer) string {
	dir := t.TempDir()
	src := &source.Source{Files: source.Files(WriteFile(t, dir, "in", plain))}
	out := filepath.Join(dir, "out")
	Must(convert.Options{Packer: packer}.ToWARC(t.Context(), src, out))
	return ReadFile(t, out)
}

// readsBack reads in order, by offset and as an FS.
func readsBack(t *testing.T, archive string) {
	t.Helper()
	r := Must(options.NewReader(struct{ io.Reader }{strings.NewReader(archive)}))
	fsys := Must(options.Open(strings.NewReader(archive), -1))
	var all bytes.Buffer
	for rec, err := range r.All() {
		Must(0, errors.Join(err, warc.NewWriter(&all).WriteRecord(rec)))
		at := r.Position()
		Equal(t, "FS", Must(fsys.Record(fsys.Names()[at.Ordinal])), rec)
		if file := strings.NewReader(archive); at.Skip == 0 {
			Must(file.Seek(at.Offset, io.SeekStart))
			Equal(t, "by offset", Must(Must(options.NewReader(file)).Next()), rec)
		}
	}
	Equal(t, "records", all.String(), plain)
}

func TestGzip(t *testing.T) {
	archive := pack(t, codecs.Gzip())
	Equal(t, "compress/gzip reads it", Gunzip(archive), plain)
	readsBack(t, archive)
	var buf bytes.Buffer
	first := Must(Must(warc.NewReader(strings.NewReader(plain))).Next())
	Must(0, warc.NewCompressedWriter(&buf, codecs.NewGzipCompressor()).WriteRecord(first))
	Equal(t, "Compressor", Gunzip(buf.String()), records[0])
}

func TestZstdAgainstTheProgram(t *testing.T) {
	ours := pack(t, Must(codecs.Zstd(nil)))
	Equal(t, "zstd -d", program(t, ours, "-d"), plain)
	readsBack(t, ours)
	const skippable = "\x50\x2a\x4d\x18\x02\x00\x00\x00hi"
	small := strings.Join(records[:200], "")
	readsBack(t, program(t, small)+skippable+program(t, records[200], "--no-check")+program(t, records[201]))

	dir := t.TempDir()
	path := filepath.Join(dir, "dictionary")
	program(t, "", "--train", "-B2000", "--maxdict=8000", "-o", path, WriteFile(t, dir, "samples", plain[:300_000]))
	dictionary := ReadFile(t, path)
	var written bytes.Buffer
	w := Must(codecs.NewZstdWriter(&written, []byte(dictionary)))
	for rec := range Must(warc.NewReader(strings.NewReader(plain))).All() {
		Must(0, w.WriteRecord(rec))
	}
	for _, ours := range []string{pack(t, Must(codecs.Zstd([]byte(dictionary)))), written.String()} {
		Equal(t, "zstd -d -D", program(t, ours, "-d", "-D", path), plain)
		readsBack(t, ours)
	}
	packed := program(t, dictionary)
	readsBack(t, "\x5d\x2a\x4d\x18"+string([]byte{byte(len(packed)), byte(len(packed) >> 8), 0, 0})+packed+
		program(t, small, "-D", path)+program(t, records[200], "-D", path)+program(t, records[201], "-D", path))

	_, err := Must(options.NewReader(strings.NewReader(program(t, plain, "--long=27")))).Next()
	Equal(t, fmt.Sprint("a large window: ", err), errors.Is(err, warc.ErrTooLarge), true)
}

func TestDamagedZstd(t *testing.T) {
	packer := Must(codecs.Zstd(nil))
	frame := func(i int) string { return string(packer.Pack(nil, convert.Part{Data: []byte(records[i])})) }
	a, b := frame(0), frame(1)
	for n := 4; n < len(a); n++ {
		_, err := Must(options.NewReader(strings.NewReader(a[:n]))).Next()
		Equal(t, fmt.Sprint(err, " matches ErrUnexpectedEOF"), errors.Is(err, io.ErrUnexpectedEOF), true)

		recovering := options
		recovering.OnDamage = func(*warc.Error) {}
		var blocks []string
		for rec, err := range Must(recovering.NewReader(strings.NewReader(b + a[:n] + b))).All() {
			blocks = append(blocks, string(Must(rec, err).Block))
		}
		Equal(t, fmt.Sprint("the number of records around a cut at ", n), len(blocks), 2)
		Equal(t, "the record after the cut", blocks[1], blocks[0])
	}
}

func TestPayloads(t *testing.T) {
	text := Text(rng, 50_000)
	var br bytes.Buffer
	w := brotli.NewWriter(&br)
	Must(io.WriteString(w, text))
	Must(0, w.Close())
	zst := Must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil)
	for coding, body := range map[string]string{"br": br.String(), "zstd": string(zst)} {
		t.Run(coding, func(t *testing.T) {
			Equal(t, "the payload", string(Must(io.ReadAll(decoded(coding, body, 0)))), text)
			Equal(t, "one that was stored decoded", string(Must(io.ReadAll(decoded(coding, text, 0)))), text)
			_, err := io.ReadAll(decoded(coding, body, int64(len(text)-1)))
			Equal(t, fmt.Sprint(err, " matches ErrTooLarge"), errors.Is(err, warc.ErrTooLarge), true)
		})
	}
}

// decoded returns the payload of a response with a content coding.
func decoded(coding, body string, limit int64) io.Reader {
	rec := &warc.Record{
		Header: warc.Header{
			{Name: warc.HeaderType, Value: "response"}, {Name: warc.HeaderTargetURI, Value: "http://a/"},
		},
		Block: []byte("HTTP/1.1 200 OK\r\nContent-Encoding: " + coding + "\r\n\r\n" + body),
	}
	return Must(Must(httpmsg.Options{Codecs: codecs.All(), MaxDecoded: limit}.New(rec, nil)).Decoded())
}

func TestZstdWithAnyNumberOfWorkers(t *testing.T) {
	rng, packer := rand.New(rand.NewPCG(2, 2)), Must(codecs.Zstd(nil))
	frame := func(record string) string { return string(packer.Pack(nil, convert.Part{Data: []byte(record)})) }
	var whole string
	for i, record := range Crawl(rng, 300, 30_000) {
		whole += frame(record)
		if i%20 == 0 { // a frame that is stored raw inside another
			whole += frame(Resource("http://a/", Noise(rng, 20_000)+frame(Resource("http://inner/", Noise(rng, 900)))))
		}
	}
	Equal(t, "records, and the end", len(readWith(4, whole)), 315+1)
	for range 10 {
		at := 100 + rng.IntN(len(whole)-200)
		damaged := whole[:at] + Noise(rng, 2) + whole[at+rng.IntN(50):]
		Equal(t, "records and damage", readWith(4, damaged), readWith(1, damaged))
	}
}

// TestBombs decodes 256 MiB from a few kilobytes, as a payload and as an archive.
func TestBombs(t *testing.T) {
	const size = 256 << 20
	zeros := make([]byte, 1<<20)
	pack := func(w io.WriteCloser, head, tail string) {
		Must(io.WriteString(w, head))
		for range size / len(zeros) {
			Must(w.Write(zeros))
		}
		Must(io.WriteString(w, tail))
		Must(0, w.Close())
	}
	var br, zst bytes.Buffer
	pack(brotli.NewWriterLevel(&br, 0), "", "")
	head := strings.TrimSuffix(Resource("a:b", "", fmt.Sprint("Content-Length: ", size)), "\r\n\r\n")
	pack(Must(zstd.NewWriter(&zst, zstd.WithEncoderLevel(zstd.SpeedFastest))), head, "\r\n\r\n")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for coding, body := range map[string]string{"br": br.String(), "zstd": zst.String()} {
		n, err := io.Copy(io.Discard, decoded(coding, body, size/2))
		Equal(t, coding+": the bytes read", n, int64(size/2))
		Equal(t, fmt.Sprint(coding, ": ", err, " matches ErrTooLarge"), errors.Is(err, warc.ErrTooLarge), true)
	}
	r := Must(options.NewReader(&zst))
	Must(r.NextHeader())
	Equal(t, "block", Must(io.Copy(io.Discard, r)), int64(size))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= 64<<20 {
		t.Errorf("%d bytes were allocated, want under 64 MiB", allocated)
	}
}

func FuzzZstd(f *testing.F) {
	packer := Must(codecs.Zstd(nil))
	var archive []byte
	for _, record := range records[:5] {
		archive = packer.Pack(archive, convert.Part{Data: []byte(record)})
	}
	f.Add(archive)
	f.Fuzz(func(t *testing.T, archive []byte) {
		Equal(t, "records and damage", readWith(4, string(archive)), readWith(1, string(archive)))
	})
}

// readWith describes each record and each damage.
func readWith(workers int, archive string) (seen []string) {
	o := options
	o.Workers, o.OnDamage = workers, func(e *warc.Error) { seen = append(seen, fmt.Sprint(e, e.Resume)) }
	r, err := o.NewReader(strings.NewReader(archive))
	for err == nil {
		if _, err = r.NextHeader(); err == nil {
			sum := crc32.NewIEEE()
			_, damage := io.Copy(sum, r)
			seen = append(seen, fmt.Sprint(r.Position(), damage, sum.Sum32()))
		}
	}
	return append(seen, err.Error())
}
