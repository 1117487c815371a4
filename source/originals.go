package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

// ErrNoOriginal is matched by the error for a revisit whose original cannot be found.
var ErrNoOriginal = errors.New("the original of this revisit is not among the inputs")

var seed = maphash.MakeSeed()

// A Key stands for one of the ways in which a revisit names its original.
type Key uint64

// Keys returns the ways in which a revisit can name rec or, if rec is a revisit,
// in which it names its original, best first: by ID, by URI and date, and by digest.
func Keys(rec *warc.Record) (keys []Key) {
	h := rec.Header
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeResource:
	case warc.TypeRevisit:
		rec = &warc.Record{Header: warc.Header{
			{Name: warc.HeaderRecordID, Value: h.Get(warc.HeaderRefersTo)},
			{Name: warc.HeaderTargetURI, Value: cmp.Or(h.Get(warc.HeaderRefersToTargetURI), h.Get(warc.HeaderTargetURI))},
			{Name: warc.HeaderDate, Value: h.Get(warc.HeaderRefersToDate)},
		}}
	default:
		return nil
	}
	add := func(text string) { keys = append(keys, Key(maphash.String(seed, text))) }
	if id := rec.RecordID(); id != "" {
		add("id " + id)
	}
	if date, err := rec.Date(); err == nil {
		add("date " + date.Format(time.RFC3339) + rec.TargetURI())
	}
	if d, err := digest.Parse(h.Get(warc.HeaderPayloadDigest)); err == nil {
		add("digest " + d.Algorithm + string(d.Sum))
	}
	return keys
}

// Originals finds the records that revisits stand for. The first look-up makes
// a pass over the inputs, so pipes must have been spooled.
type Originals struct {
	Source *Source
	// More, if set, names further places where the original of a revisit may be.
	More func(revisit *warc.Record) ([]*File, error)

	inputs *table
}

// A table finds records by their keys.
type table struct {
	places []place
	byKey  map[Key]int32
}

type place struct {
	file         *File
	offset, skip int64
}

func (o *Originals) scan(ctx context.Context, files []*File) (*table, error) {
	t, s := &table{byKey: map[Key]int32{}}, o.Source.Quiet()
	s.Files = files
	return t, s.Each(ctx, func(rec *Record) error {
		keys := Keys(rec.Record)
		if rec.Type() == warc.TypeRevisit || keys == nil || rec.Finish() != nil {
			return nil //nolint:nilerr // a damaged record is no original
		}
		for _, key := range keys {
			t.byKey[key] = int32(len(t.places))
		}
		t.places = append(t.places, place{rec.File, rec.Position().Offset, rec.Position().Skip})
		return nil
	})
}

// Payload calls use with the decoded payload of rec, or of its original if rec is a revisit.
func (o *Originals) Payload(ctx context.Context, rec *Record, use func(holder *Record, payload io.Reader) error) (err error) {
	decode := func(rec *Record) error {
		m, err := rec.HTTP()
		if err != nil {
			return err
		}
		payload, err := m.Decoded()
		if err != nil {
			return err
		}
		return use(rec, payload)
	}
	if rec.Type() != warc.TypeRevisit {
		return decode(rec)
	}
	if err := rec.Finish(); err != nil {
		return err
	}
	if o.inputs == nil {
		var files []*File
		for _, f := range o.Source.Files {
			if f.Ranges == nil || o.More == nil { // an index is quicker than reading its files
				files = append(files, f.Part())
			}
		}
		if o.inputs, err = o.scan(ctx, files); err != nil {
			return err
		}
	}
	if found, err := o.visit(ctx, o.inputs, rec.Record, decode); found || err != nil {
		return err
	}
	if o.More != nil {
		files, err := o.More(rec.Record)
		if err != nil {
			return err
		}
		t, err := o.scan(ctx, files)
		if err != nil {
			return err
		}
		if found, err := o.visit(ctx, t, rec.Record, decode); found || err != nil {
			return err
		}
	}
	return missing(rec.Header)
}

func missing(h warc.Header) error {
	err := ErrNoOriginal
	for _, name := range []string{warc.HeaderRefersTo, warc.HeaderRefersToTargetURI, warc.HeaderRefersToDate, warc.HeaderPayloadDigest} {
		if value := h.Get(name); value != "" {
			err = fmt.Errorf("%w; %s is %.200q", err, name, value)
		}
	}
	return err
}

// visit calls use with the best record in t that the revisit names.
func (o *Originals) visit(ctx context.Context, t *table, revisit *warc.Record, use func(*Record) error) (found bool, err error) {
	want, _ := digest.Parse(revisit.Header.Get(warc.HeaderPayloadDigest))
	identical := len(want.Sum) > 0 && !isNotModified(revisit)
	for _, key := range Keys(revisit) {
		i, ok := t.byKey[key]
		if !ok {
			continue
		}
		p, s := t.places[i], o.Source.Quiet()
		s.Files, s.OnFailure = []*File{p.file.Part(Range{Offset: p.offset})}, nil
		if p.skip > 0 {
			s.Files[0].Ranges[0].Length = 1 << 62
		}
		s.Select = func(rec *Record) (bool, error) {
			if at := rec.Position(); at.Offset > p.offset || at.Skip > p.skip {
				return false, io.EOF
			}
			// Two captures of a URI can fall in the same second.
			got, _ := digest.Parse(rec.Header.Get(warc.HeaderPayloadDigest))
			return rec.Position().Skip == p.skip && (!identical || got.Algorithm != want.Algorithm || got.Equal(want)), nil
		}
		err := s.Each(ctx, func(rec *Record) error {
			found = true
			return use(rec)
		})
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func isNotModified(revisit *warc.Record) bool {
	return strings.Contains(revisit.Header.Get(warc.HeaderProfile), "server-not-modified")
}
