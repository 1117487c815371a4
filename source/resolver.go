package source

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

// A Resolver turns the names that a user gives into Files.
// The zero value knows paths, folders, http and https URLs, and "-".
type Resolver struct {
	// Openers adds or replaces schemes, such as "s3".
	Openers map[string]Opener
	// Listers know the files that stand for other files, such as packages.
	Listers []Lister
	// Codecs lets a compressed archive in a folder be known by its bytes.
	Codecs warc.Codecs
}

// A Lister returns the files that f stands for, or nil if it is not of the Lister's kind.
// It is asked about every name given, and about the files in folders that are not named like a WARC or an ARC.
type Lister func(ctx context.Context, f *File) ([]*File, error)

// File returns the File of a name, with the Opener for its scheme. The Resolver may be nil.
func (r *Resolver) File(name string) *File {
	f := &File{Name: name, resolver: r}
	if r != nil && IsURL(name) {
		scheme, _, _ := strings.Cut(name, ":")
		f.Opener = r.Openers[strings.ToLower(scheme)]
	}
	return f
}

// Expand returns the Files of names, with each folder replaced by the archives
// in and below it, and each name that a Lister knows by what that gives.
func (r *Resolver) Expand(ctx context.Context, names ...string) ([]*File, error) {
	var files []*File
	for _, name := range names {
		f := r.File(name)
		var found []*File
		var err error
		if isFolder(f) {
			found, err = r.archivesIn(ctx, name)
		} else if found, err = r.list(ctx, f); found == nil {
			found = []*File{f}
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func isFolder(f *File) bool {
	if !f.isPath() {
		return false
	}
	info, err := os.Stat(f.Name)
	return err == nil && info.IsDir()
}

func (r *Resolver) list(ctx context.Context, f *File) ([]*File, error) {
	for _, list := range r.Listers {
		if files, err := list(ctx, f); files != nil || err != nil {
			return files, err
		}
	}
	return nil, nil
}

// A folderWalk collects archives in the order of their names. It follows links,
// and takes each folder and file once.
type folderWalk struct {
	*Resolver
	entered map[string]bool // by real path
	files   []*File
}

func (r *Resolver) archivesIn(ctx context.Context, folder string) ([]*File, error) {
	w := &folderWalk{Resolver: r, entered: map[string]bool{}}
	if err := w.enter(ctx, folder); err != nil {
		return nil, err
	}
	if len(w.files) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no WARC or ARC file", folder)
	}
	return w.files, nil
}

func (w *folderWalk) enter(ctx context.Context, folder string) error {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(absolute)
	if err != nil || w.entered[real] {
		return err
	}
	w.entered[real] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if err := w.visit(ctx, path, filepath.Join(real, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *folderWalk) visit(ctx context.Context, path, real string, kind fs.FileMode) error {
	if kind == fs.ModeSymlink {
		info, err := os.Stat(path)
		if err != nil { // it may have led to archives, so it is an input that cannot be read
			w.files = append(w.files, w.File(path))
			return nil //nolint:nilerr // the job meets the error
		}
		kind = info.Mode().Type()
		if real, err = filepath.EvalSymlinks(real); err != nil {
			return err
		}
	}
	if kind.IsDir() {
		return w.enter(ctx, path)
	}
	if !kind.IsRegular() || w.entered[real] {
		return nil
	}
	if path == "-" {
		path = "./-"
	}
	found, err := w.Archives(ctx, w.File(path))
	w.files = append(w.files, found...)
	w.entered[real] = len(found) > 0
	return err
}

// Archives returns what a file adds to the inputs when it is found in a folder:
// itself if it is an archive, what a Lister gives for it, or nothing.
func (r *Resolver) Archives(ctx context.Context, f *File) ([]*File, error) {
	if NamedLikeArchive(f.Name) {
		return []*File{f}, nil
	}
	listed, err := r.list(ctx, f)
	if listed == nil && err == nil && r.looksLikeArchive(ctx, f) {
		return []*File{f}, nil
	}
	return listed, err
}

var (
	archiveEndings = []string{"warc", "arc", "wat", "wet"}
	// These leave an archive an archive: compressions, and the marks of an unfinished file.
	wrapperEndings = []string{
		"gz", "gzip", "zst", "zstd", "xz", "bz2", "lz", "lz4", "lzma", "br", "z", "7z", "rar",
		"open", "invalid", "part", "partial", "crdownload", "tmp", "bad",
	}
	// These make it a file about an archive, which is not text.
	companionEndings = []string{
		"cdx", "cdxj", "idx", "sig", "gpg", "torrent", "par2", "db", "sqlite", "parquet", "png", "jpg", "pdf",
	}
)

// endingsAfterArchive returns what follows the last ending that names an archive, if a name has one.
func endingsAfterArchive(name string) (rest []string, ok bool) {
	endings := strings.Split(strings.ToLower(filepath.Base(name)), ".")[1:]
	for i, ending := range slices.Backward(endings) {
		if slices.Contains(archiveEndings, ending) {
			return endings[i+1:], true
		}
	}
	return nil, false
}

// NamedLikeArchive reports whether a name is that of a WARC or ARC file, such as a.warc.xz or a.warc.gz.open.
// In a folder, such a file is an input whatever its bytes are, so that a damaged one is not passed over in silence.
func NamedLikeArchive(name string) bool {
	rest, ok := endingsAfterArchive(name)
	isForeign := func(ending string) bool {
		isCopyNumber := strings.Trim(ending, "0123456789") == "" // as wget adds
		return !slices.Contains(wrapperEndings, ending) && !isCopyNumber
	}
	return ok && !slices.ContainsFunc(rest, isForeign)
}

func startsWARC(head []byte) bool {
	const magic = "WARC/"
	return len(head) >= len(magic) && strings.EqualFold(string(head[:len(magic)]), magic)
}

// looksLikeArchive goes by the first bytes. A file such as a.warc.gz.old also counts, unless it is text.
func (r *Resolver) looksLikeArchive(ctx context.Context, f *File) bool {
	head, err := f.Head(ctx, r.Codecs)
	if startsWARC(head) || arc.Starts(head) {
		return true
	}
	rest, ok := endingsAfterArchive(f.Name)
	if !ok || slices.ContainsFunc(rest, func(ending string) bool { return slices.Contains(companionEndings, ending) }) {
		return false
	}
	isUTF16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	return err != nil || !isUTF16 && bytes.ContainsFunc(head, func(r rune) bool { return r < '\b' })
}
