package convert

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/go-filesystems/warc/source"
)

// A checksum identifies the stored bytes of a file.
type checksum struct {
	size   int64
	sha256 [sha256.Size]byte
}

// checksumOf returns that of an input: as the survey saw it, or else as it is now.
func (j *job) checksumOf(f *source.File) (checksum, error) {
	if sum, ok := j.packages[f]; ok {
		return sum, nil
	}
	if t := j.survey.files[f]; t != nil && t.SHA256 != nil {
		return checksum{t.Size, [sha256.Size]byte(t.SHA256)}, nil
	}
	return copyFile(j.ctx, io.Discard, f)
}

// copyFile writes the stored bytes of f to w.
func copyFile(ctx context.Context, w io.Writer, f *source.File) (sum checksum, _ error) {
	h, err := f.Handle(ctx)
	if err != nil {
		return sum, &source.Error{File: f, Err: err}
	}
	defer func() { _ = h.Close() }()
	hash := sha256.New()
	sum.size, err = io.Copy(io.MultiWriter(w, hash), inputReader{ctx, f, h.Section(0, -1)})
	hash.Sum(sum.sha256[:0])
	return sum, err
}

// An inputReader ends with its context, and names its file in errors.
type inputReader struct {
	ctx  context.Context
	file *source.File
	r    io.Reader
}

func (r inputReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.r.Read(p)
	if err != nil && err != io.EOF {
		return n, &source.Error{File: r.file, Err: err}
	}
	return n, err
}
