package cdx

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// Options holds the settings for writing an index. The zero value writes CDXJ.
type Options struct {
	Format Format
	// Post adds the method of a request, and the body of a POST or PUT, to the key of its response.
	Post bool
	// Base, if set, is the folder or URL to which file names are relative. Otherwise they are base names.
	Base string
	// Force lets WriteFile replace an older index.
	Force bool
	// Memory is how many bytes of lines are sorted at once, before the disk is used; 0 means 64 MiB.
	Memory int

	// BlockLines and ShardSize are for ZipNum; 0 means 1000 lines, and 1 GiB.
	BlockLines int
	ShardSize  int64

	whole bool // a file that cannot be read ends the job
}

// Write writes the sorted index of src to w, once all of src has been read.
// Files that are indexes already are merged in. A Domain index is in file order.
func (o Options) Write(ctx context.Context, src *source.Source, w io.Writer) error {
	return o.Sort(ctx, w, func(emit func([]byte) error) error { return o.Lines(ctx, src, emit) })
}

// WriteFile is Write to a file, which appears whole or not at all. So an input that cannot be read
// ends the job, whatever src.OnFailure says. An index may be merged into itself, but no archive is overwritten.
//
// For ZipNum, path is a folder. It gets the summary cluster.idx, the shards
// cdx-00000.gz and so on, and the cluster.loc that pywb needs.
func (o Options) WriteFile(ctx context.Context, src *source.Source, path string) error {
	o.whole = true
	if o.Format == ZipNum {
		return o.writeZipNum(ctx, src, path)
	}
	if err := notArchive(ctx, src, path); err != nil {
		return err
	}
	f, err := output.Create(path, o.Force)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := o.Write(ctx, src, f); err != nil {
		return err
	}
	return f.Commit()
}

// notArchive fails if path is an input, and no index.
func notArchive(ctx context.Context, src *source.Source, path string) error {
	err := src.NotInput(path)
	if errors.Is(err, source.ErrIsInput) && Detect(ctx, &source.File{Name: path}) != "" {
		return nil
	}
	return err
}

// Sort writes the lines that produce emits, sorted as in an index and without repeats.
func (o Options) Sort(ctx context.Context, w io.Writer, produce func(emit func(line []byte) error) error) error {
	switch o.Format {
	case ZipNum:
		return errors.New("cdx: a ZipNum index is several files, which only WriteFile writes")
	case Domain:
		return writeInOrder(w, produce)
	}
	b := o.NewBuilder()
	defer b.Close()
	if err := produce(b.addLine); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, output.BufferSize)
	if o.Format == CDX11 {
		_, _ = out.WriteString(legendLine11 + "\n") // Flush returns the error
	}
	if err := b.Sorted(ctx, lineWriter(out)); err != nil {
		return err
	}
	return out.Flush()
}

// writeInOrder writes nothing unless all the lines can be had.
func writeInOrder(w io.Writer, produce func(emit func(line []byte) error) error) error {
	var all spool.Buffer
	defer all.Reset()
	out := bufio.NewWriterSize(&all, output.BufferSize)
	if err := produce(lineWriter(out)); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := all.WriteTo(w)
	return err
}

func lineWriter(w *bufio.Writer) func(line []byte) error {
	return func(line []byte) error {
		_, _ = w.Write(line) // the next call returns the error
		return w.WriteByte('\n')
	}
}

// Lines passes the lines that Write sorts to emit, without their LFs. They are good only during the call.
func (o Options) Lines(ctx context.Context, src *source.Source, emit func(line []byte) error) error {
	archives, err := o.mergeAll(ctx, src, emit)
	if err != nil || len(archives) == 0 {
		return err
	}
	names, err := o.Names(archives)
	if err != nil {
		return err
	}
	pass := source.Pass{Source: src, Files: archives, Headers: true}
	if o.whole {
		pass.OnProblem = func(e *source.Error) error {
			if e.Kind == source.Failure {
				return e
			}
			return src.Report(e)
		}
	}
	if o.Format == Domain {
		return domainLines(ctx, pass, names, emit)
	}
	pairs := o.newPairer(emit)
	work := func(rec *source.Record) (Description, error) { return o.describe(rec, names[rec.File]) }
	if err := source.Run(ctx, pass, work, pairs.add); err != nil {
		return err
	}
	return pairs.flush()
}

func domainLines(ctx context.Context, pass source.Pass, names map[*source.File]string, emit func([]byte) error) error {
	work := func(rec *source.Record) (crawl.Line, error) {
		if err := rec.Finish(); err != nil {
			return crawl.Line{}, err
		}
		at := rec.Position()
		host := uri.Host(rec.TargetURI())
		line := crawl.Line{File: names[rec.File], Domain: host, Offset: at.Offset, Length: at.Length}
		return line, checkOwnMember(rec)
	}
	var open []crawl.Line // the line that the next record may extend
	err := source.Run(ctx, pass, work, func(line crawl.Line) error {
		open = crawl.Extend(open, line)
		if len(open) < 2 {
			return nil
		}
		ended := open[0]
		open = append(open[:0], open[1])
		return emit([]byte(ended.String()))
	})
	if err != nil || len(open) == 0 {
		return err
	}
	return emit([]byte(open[0].String()))
}
