package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrStale is matched by the error for a record that is not the one its index describes.
var ErrStale = errors.New("the record is not the one that the index describes")

// An Entry is what an index knows of a capture. All but the Place may be unknown.
type Entry struct {
	source.Place
	Length  int64 // as stored
	URI     string
	Date    time.Time
	Digest  string // of the payload, in any spelling, with or without its label
	Revisit bool
	Method  string // of the request
	Index   string // the name of the index, for errors
}

// An Index tells where captures are. A *cdx.Collection is one. Its methods may be called from many goroutines.
type Index interface {
	// Key returns the form of a URI under which the index files it.
	Key(uri string) string
	// Captures calls do for each capture that has the key of a URL.
	Captures(ctx context.Context, url string, do func(Entry) error) error
	// Entries calls do for every capture, and Archives returns every file that they are in.
	// An index that is too large for that returns an error that matches [errors.ErrUnsupported].
	Entries(ctx context.Context, do func(Entry) error) error
	Archives(ctx context.Context) ([]*source.File, error)
}

// An Outline is enough of an Entry to know its record by, in 16 bytes. The zero value fits any record.
type Outline struct {
	second      uint32 // the low bits
	uri, digest uint32 // hashes
	algorithm   uint8
	hasDate     bool
}

// Outline returns that of e.
func (e Entry) Outline() Outline {
	d := parseDigest(e.Digest)
	o := Outline{second: uint32(e.Date.Unix()), hasDate: !e.Date.IsZero(), uri: hashOf(loosely(e.URI))}
	if d.known {
		o.digest, o.algorithm = hashOf(d.sum), algorithmOf(d)
	}
	return o
}

// Check returns an error that matches [ErrStale], unless rec is the record of the outline.
func (o Outline) Check(rec *source.Record) *source.Error {
	if field := o.difference(rec); field != "" {
		return rec.Problem(fmt.Errorf("%w: its %s differs", ErrStale, field))
	}
	return nil
}

func (o Outline) difference(rec *source.Record) string {
	if o.uri != 0 && o.uri != hashOf(loosely(rec.TargetURI())) {
		return "URL"
	}
	if date := dateOf(rec); o.hasDate && !date.IsZero() && uint32(date.Unix()) != o.second {
		return "date"
	}
	if o.digest == 0 {
		return ""
	}
	if d := digestOf(rec.Record); algorithmOf(d) == o.algorithm && hashOf(d.sum) != o.digest {
		return "digest"
	}
	return ""
}

// maySpell reports whether an index may write a URI as text. Indexes
// escape some bytes, and read as Latin-1 those that are not UTF-8.
func maySpell(text, target string) bool { return text == target || loosely(text) == loosely(target) }

func loosely(target string) string {
	target = uri.Unescape(strings.TrimSpace(target))
	if utf8.ValidString(target) {
		return target
	}
	var b strings.Builder
	for len(target) > 0 {
		r, size := utf8.DecodeRuneInString(target)
		if size == 1 {
			r = rune(target[0])
		}
		b.WriteRune(r)
		target = target[size:]
	}
	return b.String()
}

// openCandidate is openEntry for a caller that tests the URI itself.
func (c *Collection) openCandidate(ctx context.Context, e Entry) (*source.Record, error) {
	if e.Index == "" {
		e.URI = "" // a scan's hashes may collide, which is nobody's fault
	}
	return c.openEntry(ctx, e)
}

// openEntry returns the record that e describes.
func (c *Collection) openEntry(ctx context.Context, e Entry) (*source.Record, error) {
	rec, err := c.Source.Open(ctx, e.Place, e.Length)
	if problem, ok := err.(*source.Error); ok && problem.Kind == source.Damage {
		problem.Index = e.Index
	}
	if err != nil {
		return nil, err
	}
	if stale := e.Outline().Check(rec); stale != nil {
		rec.Close()
		stale.Index = e.Index
		return nil, stale
	}
	return rec, nil
}
