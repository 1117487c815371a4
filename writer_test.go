package warc_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func newRecord() *warc.Record {
	return &warc.Record{Block: []byte("block"), Header: warc.Header{
		{warc.HeaderType, "resource"}, {warc.HeaderDate, Date}, {warc.HeaderRecordID, "<urn:x:1>"}}}
}

const newRecordText = "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Date: " + Date +
	"\r\nWARC-Record-ID: <urn:x:1>\r\nContent-Length: 5\r\n\r\nblock\r\n\r\n"

func TestRewritingGivesTheSameBytes(t *testing.T) {
	var plain, zipped bytes.Buffer
	for _, w := range []*warc.Writer{warc.NewWriter(&plain), warc.NewGzipWriter(&zipped)} {
		for _, rec := range strict(warcio).records {
			Equal(t, "WriteRecord", w.WriteRecord(rec), nil)
		}
	}
	Equal(t, "plain", plain.String(), warcio)
	for _, want := range split(warcio) {
		member := Must(gzip.NewReader(&zipped))
		member.Multistream(false)
		Equal(t, "member", string(Must(io.ReadAll(member))), want)
	}
}

func TestWriterRefusals(t *testing.T) {
	changes := []func(*warc.Record){
		func(r *warc.Record) { r.Version = "WARC/0.17" },
		func(r *warc.Record) { r.Header.Del(warc.HeaderType) },
		func(r *warc.Record) { r.Header.Del(warc.HeaderDate) },
		func(r *warc.Record) { r.Header.Del(warc.HeaderRecordID) },
		func(r *warc.Record) { r.Header.Add("Content-Length", "5"); r.Header.Add("content-length", "5") },
	}
	for _, f := range []warc.Field{
		{warc.HeaderType, ""}, {warc.HeaderDate, "today"}, {warc.HeaderRecordID, "urn:x:1"},
		{"Content-Length", "4"}, {"Content-Length", "five"},
		{"", "x"}, {"a b", "x"}, {"a:b", "x"},
		{"X", "a\rb"}, {"X", "a\nb"}, {"X", "a\x00b"}, {"X", " a"}, {"X", "a\t"},
		{"X", strings.Repeat("x", 1<<20)},
	} {
		changes = append(changes, func(r *warc.Record) { r.Header.Set(f.Name, f.Value) })
	}
	var buf bytes.Buffer
	w := warc.NewWriter(&buf)
	for i, change := range changes {
		rec := newRecord()
		change(rec)
		if err := w.WriteRecord(rec); !errors.Is(err, warc.ErrSyntax) && !errors.Is(err, warc.ErrTooLarge) {
			t.Errorf("change %d: %v", i, err)
		}
	}
	rec := newRecord()
	Equal(t, "a good record afterwards", w.WriteRecord(rec), nil)
	Equal(t, "output", buf.String(), newRecordText)
	Equal(t, "the caller's record", rec, newRecord())
}

func TestWriteFrom(t *testing.T) {
	var buf bytes.Buffer
	w, rec := warc.NewWriter(&buf), &warc.Record{Header: newRecord().Header}
	wantError(t, "short", w.WriteFrom(rec, pipe("bloc"), 5), io.ErrUnexpectedEOF)
	Equal(t, "long", w.WriteFrom(rec, pipe("blocks"), 5) != nil, true)
	Equal(t, "exact", w.WriteFrom(rec, iotest.OneByteReader(pipe("block")), 5), nil)
	Equal(t, "output", buf.String(), newRecordText)

	large := strings.Repeat("x", 2<<20)
	Equal(t, "large", w.WriteFrom(rec, pipe(large), 2<<20), nil)
	Equal(t, "read back", strict(buf.String()).blocks(), []string{"block", large})
	Equal(t, "large and short", w.WriteFrom(rec, pipe(large), 3<<20) != nil, true)
	Equal(t, "after half a record", w.WriteRecord(newRecord()) != nil, true)
}

// A smallDisk takes so many bytes, then makes a short write or fails.
type smallDisk struct {
	room int
	err  error
}

func (d *smallDisk) Write(p []byte) (int, error) {
	n := min(len(p), d.room)
	d.room -= n
	if n < len(p) {
		return n, d.err
	}
	return n, nil
}

func TestWriteErrorsAreKept(t *testing.T) {
	full := errors.New("disk full")
	for room := range 100 {
		for _, create := range []func(io.Writer) *warc.Writer{warc.NewWriter, warc.NewGzipWriter} {
			w := create(&smallDisk{room, full})
			wantError(t, "first record", w.WriteRecord(newRecord()), full)
			wantError(t, "second record", w.WriteRecord(newRecord()), full)
			wantError(t, "short write", create(&smallDisk{room, nil}).WriteRecord(newRecord()), io.ErrShortWrite)
		}
	}
	large := newRecord()
	large.Block = make([]byte, 1<<20)
	err := warc.NewWriter(&smallDisk{50_000, nil}).WriteRecord(large)
	wantError(t, "short write of a large block", err, io.ErrShortWrite)
}

func TestCopyKeepsFlaws(t *testing.T) {
	flawed := handbuilt + "WARC/0.18\nWARC-Type:  resource \nWARC-Date: 2009\nContent-Length: 1\n\nx\n\n" +
		Record("resource", strings.Repeat("y", 2<<20)) + "\r\n" + warcio
	for _, next := range []func(*warc.Reader) (*warc.Record, error){(*warc.Reader).NextHeader, (*warc.Reader).Next} {
		for _, archive := range []string{flawed, Gzip(flawed)} {
			var buf bytes.Buffer
			r, w := Must(warc.Options{Lenient: true}.NewReader(strings.NewReader(archive))), warc.NewWriter(&buf)
			for _, err := next(r); err == nil; _, err = next(r) {
				Equal(t, "Copy", w.Copy(r), nil)
			}
			Equal(t, "copy", buf.String(), flawed)
		}
	}
	r, w := Must(warc.NewReader(pipe(warcio))), warc.NewWriter(io.Discard)
	Equal(t, "before the first record", w.Copy(r) != nil, true)
	Must(r.NextHeader())
	Must(r.Read(make([]byte, 1)))
	Equal(t, "after a Read", w.Copy(r) != nil, true)
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	written := 0
	for range 2000 {
		rec := newRecord()
		rec.Version, rec.Block = warc.Version10, []byte(Noise(rng, rng.IntN(9)))
		rec.Header.Add(Noise(rng, rng.IntN(3)), Noise(rng, rng.IntN(20)))
		var buf bytes.Buffer
		if warc.NewWriter(&buf).WriteRecord(rec) == nil {
			got := strict(buf.String()).records[0]
			got.Header.Del(warc.HeaderContentLength)
			Equal(t, "record", got, rec)
			written++
		}
	}
	Equal(t, "some were accepted", written > 100, true)
}
