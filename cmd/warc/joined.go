package main

import (
	"context"
	"errors"
	"io"
	"sort"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// joined is archives end to end, which is how a package with several is mounted.
type joined struct {
	parts []*source.Handle
	ends  []int64
}

var errMixed = errors.New(`its archives are not all plain or all gzip; "warc convert" makes one file of them`)

// join opens files as one.
func join(ctx context.Context, files []*source.File) (*source.Handle, error) {
	if len(files) == 1 {
		return files[0].Handle(ctx)
	}
	j := new(joined)
	kinds := map[string]bool{}
	for _, f := range files {
		magic, err := j.add(ctx, f)
		if err != nil {
			_ = j.Close()
			return nil, err
		}
		kinds[magic] = true
	}
	if len(kinds) > 1 || kinds[stream.ZstdMagic[:2]] {
		_ = j.Close()
		return nil, errMixed
	}
	return source.NewHandle(j, j.size(), j), nil
}

// add appends a file, and returns its first two bytes.
func (j *joined) add(ctx context.Context, f *source.File) (magic string, _ error) {
	h, err := f.Handle(ctx)
	if err != nil {
		return "", err
	}
	size, err := h.Size()
	j.parts, j.ends = append(j.parts, h), append(j.ends, j.size()+size)
	if err != nil {
		return "", err
	}
	head, err := io.ReadAll(h.Section(0, 2))
	return string(head), err
}

func (j *joined) size() int64 {
	if len(j.ends) == 0 {
		return 0
	}
	return j.ends[len(j.ends)-1]
}

func (j *joined) ReadAt(p []byte, offset int64) (total int, _ error) {
	for total < len(p) {
		i := sort.Search(len(j.ends), func(i int) bool { return offset < j.ends[i] })
		if i == len(j.ends) {
			return total, io.EOF
		}
		start := int64(0)
		if i > 0 {
			start = j.ends[i-1]
		}
		want := int(min(int64(len(p)-total), j.ends[i]-offset))
		n, err := j.parts[i].ReadAt(p[total:total+want], offset-start)
		total, offset = total+n, offset+int64(n)
		if n < want {
			return total, err
		}
	}
	return total, nil
}

func (j *joined) Close() (err error) {
	for _, part := range j.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
