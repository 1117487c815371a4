package convert

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/syntax"
	"github.com/go-filesystems/warc/source"
)

// An archive takes the entries of one target, and lays them out in one file or in numbered pieces.
type archive struct {
	job    *job
	target *target
	pieces *pieces
	layout layout

	captures source.Captures
	missing  [2]string       // from the trailers of the last two records
	arcs     map[string]bool // the ARC files that records come from, if they are to be verified
}

// A layout decides in which piece, and where in it, a record goes.
type layout interface {
	// addWarcinfo takes a record from pieces.warcinfos.
	addWarcinfo(number int) error
	// start announces a record, which is then written to the layout.
	start(r recordInfo) error
	io.Writer
	finish() error
	close()
}

// recordInfo is what a layout goes by.
type recordInfo struct {
	startsCapture bool
	uri           string
	warcinfo      int // in pieces.warcinfos, or noWarcinfo
}

func (j *job) newArchive(t *target) *archive {
	a := &archive{job: j, target: t, pieces: j.newPieces(t), arcs: map[string]bool{}}
	switch {
	case j.ByDomain:
		a.layout = newSorter(a.pieces)
	case j.MaxSize > 0:
		a.layout = newSplitter(a.pieces)
	}
	return a
}

func (a *archive) add(e *entry) error {
	if a.job.Verify && e.header.Header.Has(arc.HeaderFile) {
		a.arcs[e.header.Header.Get(arc.HeaderFile)] = true
	}
	if a.layout != nil {
		return a.addToLayout(e)
	}
	if err := a.pieces.Reserve(0); err != nil {
		return err
	}
	a.pieces.records++
	if err := e.write(a.pieces); err != nil {
		return err
	}
	a.missing = [2]string{a.missing[1], a.missingTrailer(e)}
	return nil
}

func (a *archive) addToLayout(e *entry) error {
	write := func(w io.Writer) error {
		if err := e.write(w); err != nil {
			return err
		}
		_, err := io.WriteString(w, a.missingTrailer(e)) // any record may end a piece
		return err
	}
	var file *source.File
	startsCapture := true
	if a.job.Transform == nil {
		file, startsCapture = e.record.File, a.captures.Starts(e.record)
	}
	warcinfos := &a.pieces.warcinfos
	if e.header.Type() == warc.TypeWarcinfo {
		number, err := warcinfos.add(e.header, file, write)
		if err != nil {
			return err
		}
		return a.layout.addWarcinfo(number)
	}
	info := recordInfo{startsCapture: startsCapture, uri: e.header.TargetURI(), warcinfo: warcinfos.of(e.header, file)}
	if err := a.layout.start(info); err != nil {
		return err
	}
	a.pieces.records++
	return write(a.layout)
}

// missingTrailer returns what a record that has been written lacks to end a plain file, which would else look cut.
func (a *archive) missingTrailer(e *entry) string {
	isCopy := e.change == "" && a.job.Transform == nil
	if a.target.packer != nil || !isCopy {
		return ""
	}
	if rest, isShort := strings.CutPrefix(syntax.Trailer, e.record.RawTrailer()); isShort {
		return rest
	}
	return ""
}

// endSingleFile completes the last trailer, unless the record before shows that it is the writer's habit.
func (a *archive) endSingleFile() error {
	before, last := a.missing[0], a.missing[1]
	if last == before && last != "\r\n\r\n" {
		return nil
	}
	_, err := io.WriteString(a.pieces, last)
	return err
}

// finish completes the files, which then wait for the end of the job.
func (a *archive) finish() error {
	end := a.endSingleFile
	if a.layout != nil {
		end = a.layout.finish
	}
	if err := end(); err != nil {
		return err
	}
	if err := a.pieces.finish(); err != nil {
		return err
	}
	a.job.result.Records += a.pieces.records
	if a.job.Verify {
		if err := a.verify(); err != nil {
			return err
		}
	}
	if a.target.packaged {
		return a.writePackage()
	}
	return nil
}

// written returns the finished pieces, under the names that they are to have.
func (a *archive) written() []*source.File {
	var files []*source.File
	for _, f := range a.pieces.files {
		open := func() (io.ReadCloser, error) { return os.Open(f.Name()) }
		files = append(files, &source.File{Name: filepath.Base(f.Path), Open: open})
	}
	return files
}

func (a *archive) writePackage() error {
	f, err := a.job.set.Create(a.target.path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, output.BufferSize)
	contents := Contents{Archives: a.written(), Inputs: a.target.files, Source: a.job.src}
	if err := a.job.Package(a.job.ctx, w, contents); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return f.Finish()
}

// close deletes the temporary files that are not the job's output.
func (a *archive) close() {
	a.pieces.close()
	if a.layout != nil {
		a.layout.close()
	}
}
