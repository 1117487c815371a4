package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
)

// ErrNoOriginal is matched by the error for a revisit whose original cannot be found.
var ErrNoOriginal = errors.New("the original of this revisit is not among the inputs")

// Originals finds the records that revisits stand for. The first look-up makes
// a pass over the inputs, so pipes must have been spooled.
type Originals struct {
	Source *Source
	// More, if set, names further places where the original of a revisit may be.
	// It is called until that is found or it names none, and must not name a place twice.
	More func(revisit *warc.Record) ([]*File, error)

	scanned bool
	places  []place
	clues   clueTable
	failure *Error       // the last file that could not be searched
	copies  spool.Buffer // of the records that cannot be reached by their offset
}

// A place is where a record is, in its file or in the copies.
type place struct {
	file   *File
	offset int64
	length int64 // or inCopies
}

const inCopies = -1

// Holder calls use with the record that holds rec's payload: its original if rec is a revisit, and otherwise rec.
func (o *Originals) Holder(ctx context.Context, rec *Record, use func(*Record) error) error {
	if rec.Type() != warc.TypeRevisit {
		return use(rec)
	}
	_, _ = rec.HTTP() // so that use can still ask for it; damage comes again from Finish
	if err := rec.Finish(); err != nil {
		return err
	}
	if !o.scanned {
		o.scanned = true
		var files []*File
		for _, f := range o.Source.Files {
			if f.Ranges == nil || o.More == nil { // an index is quicker than reading its files
				files = append(files, f.Part())
			}
		}
		if err := o.scan(ctx, files); err != nil {
			return err
		}
	}
	for {
		found, err := o.visit(ctx, rec.Record, func(holder *Record) error {
			adoptCoding(holder, rec)
			return use(holder)
		})
		if found || err != nil {
			return err
		}
		var files []*File
		if o.More != nil {
			files, err = o.More(rec.Record)
		}
		if err == nil && len(files) == 0 {
			return o.missing(rec.Header)
		}
		if err = cmp.Or(err, o.scan(ctx, files)); err != nil {
			return err
		}
	}
}

// adoptCoding gives holder the content coding of the revisit: the same bytes
// can be a gzipped page at one URL, and a .gz download at another.
func adoptCoding(holder, revisit *Record) {
	own, ownErr := revisit.HTTP()
	m, err := holder.HTTP()
	if ownErr != nil || err != nil || own.Status == "304" || isNotModified(revisit.Header) {
		return
	}
	const field = "Content-Encoding"
	switch coded := own.Header.Has(field); {
	case coded && !m.Header.Has(field):
		m.Header.Add(field, strings.Join(own.Header.Values(field), ","))
	case !coded && strings.HasSuffix(own.MediaType(), "gzip") && own.MediaType() != m.MediaType():
		m.Header.Del(field)
	}
}

// Close deletes the temporary file that an archive with shared members needs.
func (o *Originals) Close() { o.copies.Reset() }

// scan notes the place of each sound record in files that can be an original.
func (o *Originals) scan(ctx context.Context, files []*File) error {
	defer o.clues.seal()
	s, copier := o.Source.Quiet(), warc.NewWriter(&o.copies)
	s.Files, s.OnFailure = files, func(e *Error) { o.failure = e }
	var ordinals []int // of the places that this scan has added
	s.OnDamage = func(f *File, e *warc.Error) {
		for n := len(ordinals); n > 0 && o.places[len(o.places)-1].file == f && ordinals[n-1] >= e.Ordinal-e.Suspect; n-- {
			ordinals, o.places = ordinals[:n-1], o.places[:len(o.places)-1]
		}
		o.clues.forget(len(o.places))
	}
	return s.Each(ctx, func(rec *Record) (err error) {
		clues, p := ReferenceOf(rec.Record).Clues(), place{file: rec.File, offset: rec.Position().Offset}
		if rec.Type() == warc.TypeRevisit || clues == nil {
			return nil
		}
		if rec.Position().Skip > 0 { // inflating up to it for each revisit would take quadratic time
			p.offset, p.length = o.copies.Size(), inCopies
			if err = rec.CopyTo(copier); err == nil {
				_, err = io.WriteString(&o.copies, rec.MissingTrailer())
			}
		}
		if damage := rec.Finish(); damage != nil {
			copier = warc.NewWriter(&o.copies) // a large record is left cut
			return damage
		}
		if p.length != inCopies {
			p.length = rec.Position().Length
		}
		for _, clue := range clues {
			o.clues.add(clue, len(o.places))
		}
		o.places, ordinals = append(o.places, p), append(ordinals, rec.Position().Ordinal)
		return err
	})
}

// fileAt returns a File of the one record at p.
func (o *Originals) fileAt(p place) *File {
	f := p.file.Part(Range{p.offset, max(p.length, 0)})
	if p.length == inCopies {
		f.copy = &o.copies
	}
	return f
}

// visit calls use with the best of the records noted so far that the revisit names.
func (o *Originals) visit(ctx context.Context, revisit *warc.Record, use func(*Record) error) (found bool, err error) {
	want, s := ReferenceOf(revisit), o.Source.Quiet()
	s.OnFailure, s.verified = nil, true
	algorithm, _, hasDigest := strings.Cut(want.Digest, ":")
	// Two captures of a URI can fall in the same second.
	differs := func(got Reference) bool {
		return hasDigest && !isNotModified(revisit.Header) && got.Digest != want.Digest && strings.HasPrefix(got.Digest, algorithm+":")
	}
	for _, clue := range want.Clues() {
		for i := range o.clues.find(clue) {
			hasClue := false
			s.Files = []*File{o.fileAt(o.places[i])}
			err := s.Each(ctx, func(rec *Record) error {
				got := ReferenceOf(rec.Record)
				hasClue = slices.Contains(got.Clues(), clue)
				if found = hasClue && !differs(got); !found {
					return nil
				}
				return use(rec)
			})
			if found || err != nil {
				return found, err
			} else if hasClue {
				break
			}
		}
	}
	return false, nil
}

func (o *Originals) missing(h warc.Header) error {
	err := ErrNoOriginal
	for _, name := range []string{warc.HeaderRefersTo, warc.HeaderRefersToTargetURI, warc.HeaderRefersToDate, warc.HeaderPayloadDigest} {
		if value := h.Get(name); value != "" {
			err = fmt.Errorf("%w; %s is %.200q", err, name, value)
		}
	}
	if o.failure != nil {
		err = fmt.Errorf("%w; it may be in %s", err, o.failure.Error())
	}
	return err
}
