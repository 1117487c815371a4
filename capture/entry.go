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

// Check fails with [ErrStale] unless rec is the record that e describes.
func (e Entry) Check(rec *source.Record) error {
	problem := e.disagreement(rec)
	if problem == "" {
		return nil
	}
	stale := rec.Problem(fmt.Errorf("%w, which has %s", ErrStale, problem))
	stale.Index = e.Index
	return stale
}

// disagreement returns what e says that is not true of rec, or "".
func (e Entry) disagreement(rec *source.Record) string {
	if e.URI != "" && !maySpell(e.URI, rec.TargetURI()) {
		return fmt.Sprintf("the URL %.200q", e.URI)
	}
	if date, err := rec.Date(); err == nil && !e.Date.IsZero() && date.Unix() != e.Date.Unix() {
		return "the date " + e.Date.UTC().Format(time.RFC3339)
	}
	if parseDigest(e.Digest).contradicts(digestOf(rec.Record)) {
		return fmt.Sprintf("the digest %.200q", e.Digest)
	}
	return ""
}

// maySpell reports whether an index may write a URI as text. Indexes
// escape some bytes, and read as Latin-1 those that are not UTF-8.
func maySpell(text, target string) bool { return text == target || loosely(text) == loosely(target) }

func loosely(target string) string {
	target = uri.Unescape(strings.TrimSpace(target))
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

// openEntry returns the record that e describes.
func (c *Collection) openEntry(ctx context.Context, e Entry) (*source.Record, error) {
	rec, err := c.Source.Open(ctx, e.Place, e.Length)
	if problem, ok := err.(*source.Error); ok && problem.Kind == source.Damage {
		problem.Index = e.Index
	}
	if err != nil {
		return nil, err
	}
	if err := e.Check(rec); err != nil {
		rec.Close()
		return nil, err
	}
	return rec, nil
}
