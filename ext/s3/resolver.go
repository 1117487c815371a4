package s3

import (
	"context"
	"errors"
	"strings"

	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/source"
)

// sideBySide is how many objects are looked into at once, when their names do not tell what they are.
const sideBySide = 8

// AddTo teaches r the names s3://bucket/key and s3://bucket/prefix/.
// A prefix is like a folder: it stands for the archives under it, in the order of their keys.
func (c *Client) AddTo(r *source.Resolver) {
	if r.Openers == nil {
		r.Openers = map[string]source.Opener{}
	}
	r.Openers[Scheme] = c.open
	list := func(ctx context.Context, f *source.File) ([]*source.File, error) {
		if !isPrefix(f.Name) {
			return nil, nil
		}
		files, err := c.archivesUnder(ctx, r, f.Name)
		if err != nil {
			return nil, &source.Error{File: f, Err: err}
		}
		return files, nil
	}
	r.Listers = append([]source.Lister{list}, r.Listers...) // The others would try to open a prefix.
}

func (c *Client) open(ctx context.Context, name string) (*source.Handle, error) {
	object, err := c.Object(ctx, name)
	if err != nil {
		return nil, err
	}
	return source.RemoteHandle(object), nil
}

func isPrefix(name string) bool {
	_, key, err := split(name)
	return err == nil && (key == "" || strings.HasSuffix(key, "/"))
}

func (c *Client) archivesUnder(ctx context.Context, r *source.Resolver, prefix string) ([]*source.File, error) {
	type found struct {
		files []*source.File
		err   error
	}
	var files []*source.File
	queue := ordered.New[found](sideBySide)
	collect := func() error {
		next := queue.Pop()
		files = append(files, next.files...)
		return next.err
	}
	err := c.List(ctx, prefix, func(name string, size int64) error {
		if isHidden(name[min(len(prefix), len(name)):]) || strings.HasSuffix(name, "/") {
			return nil
		}
		f := r.File(name)
		f.Size = size
		queue.Push(func() (next found) {
			next.files, next.err = r.Archives(ctx, f)
			return next
		})
		if queue.Full() {
			return collect()
		}
		return nil
	})
	for queue.Len() > 0 {
		if collectErr := collect(); err == nil {
			err = collectErr
		}
	}
	if err == nil && len(files) == 0 {
		return nil, errors.New("there is no archive under this prefix")
	}
	return files, err
}

// isHidden reports whether a part of a path starts with a dot.
func isHidden(path string) bool { return strings.Contains("/"+path, "/.") }
