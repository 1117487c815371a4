package convert

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/source"
)

// A fileSet is a job's output files, which all appear at its end or not at all.
type fileSet struct {
	force  bool
	inputs *source.Source
	files  []*safefile.File
}

func (s *fileSet) create(path string) (*safefile.File, error) {
	if err := s.inputs.NotInput(path); err != nil {
		return nil, err
	}
	f, err := safefile.Create(path, s.force)
	if err == nil {
		s.files = append(s.files, f)
	}
	return f, err
}

func (s *fileSet) commit() (paths []string, err error) {
	for _, f := range s.files {
		if err := f.Commit(); err != nil {
			for _, path := range paths {
				_ = os.Remove(path)
			}
			return nil, err
		}
		paths = append(paths, f.Path)
	}
	return paths, nil
}

func (s *fileSet) discard() {
	for _, f := range s.files {
		f.Discard()
	}
}

// An output is one archive, or numbered ones if it has a maxSize.
type archives struct {
	fileSet
	prefix, ending string
	maxSize        int64
	preamble       []byte

	w      *bufio.Writer
	count  int   // how many of the files
	size   int64 // of the last file
	group  int64 // where the current group starts in it
	domain string
	lines  []crawl.Line
}

func (o Options) newOutput(src *source.Source, path string) (*archives, error) {
	out := &archives{fileSet: fileSet{force: o.Force, inputs: src}, maxSize: o.MaxSize, w: bufio.NewWriterSize(nil, 128<<10)}
	if ext := filepath.Ext(path); o.Packer != nil {
		out.ending = filepath.Ext(strings.TrimSuffix(path, ext)) + ext
	} else {
		out.ending = ext
	}
	out.prefix = strings.TrimSuffix(path, out.ending)
	if o.ByDomain {
		out.maxSize = cmp.Or(o.MaxSize, 1e9)
	}
	if o.Packer != nil {
		out.preamble = o.Packer.Preamble()
	}
	return out, out.startFile()
}

func (o *archives) current() *safefile.File { return o.files[len(o.files)-1] }

func (o *archives) startFile() error {
	path := o.prefix + o.ending
	if o.maxSize > 0 {
		path = crawl.FileName(o.prefix, o.count, o.ending)
	}
	f, err := o.create(path)
	if err != nil {
		return err
	}
	o.w.Reset(f)
	o.count, o.size, o.group = o.count+1, 0, int64(len(o.preamble))
	_, err = o.Write(o.preamble)
	return err
}

func (o *archives) Write(p []byte) (int, error) {
	n, err := o.w.Write(p)
	o.size += int64(n)
	return n, err
}

// startGroup ends the group before. Only now is its size known, so if it does
// not fit it is moved to a new file.
func (o *archives) startGroup(domain string) error {
	if o.maxSize > 0 && o.size > o.maxSize && o.group > int64(len(o.preamble)) {
		full, from, to := o.current(), o.group, o.size
		if err := o.w.Flush(); err != nil {
			return err
		}
		if err := o.startFile(); err != nil {
			return err
		}
		if _, err := io.Copy(o, io.NewSectionReader(full, from, to-from)); err != nil {
			return err
		}
		if err := cmp.Or(full.Truncate(from), full.Finish()); err != nil {
			return err
		}
	}
	if o.domain != "" {
		o.lines = crawl.Extend(o.lines, crawl.Line{File: filepath.Base(o.current().Path), Domain: o.domain, Offset: o.group, Length: o.size - o.group})
	}
	o.group, o.domain = o.size, domain
	return nil
}

func (o *archives) finish() error {
	if err := o.startGroup(""); err != nil {
		return err
	}
	return cmp.Or(o.w.Flush(), o.current().Finish())
}

// commit also removes the higher numbers of an earlier output, which would pass for a part of this one.
func (o *archives) commit() ([]string, error) {
	var stale []string
	for n := o.count; o.maxSize > 0; n++ {
		path := crawl.FileName(o.prefix, n, o.ending)
		if _, err := os.Lstat(path); err != nil {
			break
		}
		if err := o.inputs.NotInput(path); err != nil {
			return nil, err
		}
		if !o.force {
			return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
		}
		stale = append(stale, path)
	}
	paths, err := o.fileSet.commit()
	for i := 0; i < len(stale) && err == nil; i++ {
		err = os.Remove(stale[i])
	}
	return paths, err
}

func (o *archives) writeIndex() error {
	f, err := o.create(o.prefix + ".idx")
	if err != nil {
		return err
	}
	o.w.Reset(f)
	for _, l := range o.lines {
		_, _ = fmt.Fprintln(o.w, l) // Flush returns the error
	}
	return o.w.Flush()
}
