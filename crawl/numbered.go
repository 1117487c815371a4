package crawl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/uri"
)

// numberedFiles is the naming of a Writer from Create. It also keeps their index.
type numberedFiles struct {
	prefix string
	next   int    // the number of the current file, or between files of the next
	lines  []Line // of the current file
}

// newNumberedFiles goes on after all the numbers that have been used with prefix.
func newNumberedFiles(prefix string) (*numberedFiles, error) {
	dir, base := filepath.Split(prefix)
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	n := &numberedFiles{prefix: prefix}
	follow := func(name string) {
		rest, ok := strings.CutPrefix(name, base+"--")
		digits, _, _ := strings.Cut(rest, ".")
		if number, err := strconv.Atoi(digits); ok && err == nil {
			n.next = max(n.next, number+1)
		}
	}
	for _, e := range entries {
		follow(e.Name())
	}
	// Finished files may have been moved away, and the index still names them.
	if err := eachLine(n.indexPath(), follow); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *numberedFiles) indexPath() string { return n.prefix + ".idx" }

func (n *numberedFiles) create() (*output.File, error) {
	for {
		path := FileName(n.prefix, n.next, ".warc.gz")
		file, err := output.CreateAs(path+openSuffix, path, false)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		n.next++ // another Writer has the same prefix
	}
}

func (n *numberedFiles) added(r *Record, file *output.File, offset, length int64) {
	line := Line{File: filepath.Base(file.Path), Domain: uri.Host(r.TargetURI()), Offset: offset, Length: length}
	n.lines = Extend(n.lines, line)
}

func (n *numberedFiles) finish(file *output.File) error {
	if err := file.Commit(); err != nil {
		return err
	}
	if err := appendLines(n.indexPath(), n.lines); err != nil {
		return fmt.Errorf("%s is complete, but not in the index: %w", file.Path, err)
	}
	n.next++
	n.lines = nil
	return nil
}

// eachLine takes a missing file for an empty one.
func eachLine(path string, do func(string)) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		do(lines.Text())
	}
	return lines.Err()
}

// appendLines adds all of the lines to the index, or none.
func appendLines(path string, lines []Line) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // Sync has told all there is to tell
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if endsInsideALine(f, size) {
		text.WriteByte('\n')
	}
	for _, l := range lines {
		fmt.Fprintln(&text, l)
	}
	if _, err := f.Write(text.Bytes()); err != nil {
		return errors.Join(err, os.Truncate(path, size))
	}
	return f.Sync()
}

func endsInsideALine(f *os.File, size int64) bool {
	if size == 0 {
		return false
	}
	var last [1]byte
	_, err := f.ReadAt(last[:], size-1)
	return err != nil || last[0] != '\n'
}
