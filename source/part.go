package source

import (
	"bytes"
	"io"
	"iter"
)

const (
	smallPart    = 512 << 10 // the most stored bytes that one worker reads by itself
	rangesInPart = 128 << 10 // the stored bytes after which ranges go to another part
	unknownRange = 16 << 10  // what a range of one record is taken to be
	maxGap       = 32 << 10  // what is fetched and not used, to save a request
)

// A part is a file, or some ranges of one, that is opened once and read in order.
type part struct {
	file    *File
	ranges  []Range // nil for the whole file
	stored  int64   // about how many bytes that is
	small   bool    // a worker may read it, beside others
	mayWait bool    // opening or reading it may block
	last    bool    // of its file

	fetched *fetched
}

// partsOf cuts what a pass needs of a file into parts. There is at least one.
func (p *Pass) partsOf(f *File) iter.Seq[*part] {
	return func(yield func(*part) bool) {
		ranges := p.rangesOf(f)
		if ranges != nil && len(ranges) == 0 {
			yield(&part{file: f, ranges: ranges, last: true})
			return
		}
		size, regular := f.regularSize()
		if ranges == nil {
			yield(&part{file: f, stored: size, small: regular && size <= smallPart, mayWait: !regular, last: true})
			return
		}
		concurrent := regular || f.Open == nil && (f.Opener != nil || f.IsRemote())
		for len(ranges) > 0 {
			next := firstPart(f, ranges)
			ranges = ranges[len(next.ranges):]
			next.small = next.small && concurrent
			next.mayWait, next.last = !concurrent, len(ranges) == 0
			if !yield(next) {
				return
			}
		}
	}
}

// firstPart takes as many of the ranges as one worker should read. On a server, that is what one request should bring.
func firstPart(f *File, ranges []Range) *part {
	remote := f.IsRemote()
	isSmall := func(r Range) bool {
		if r.Length == 0 {
			return !remote // a request for one record of unknown length has no end
		}
		return r.Length > 0 && r.Length <= smallPart
	}
	p := &part{file: f, ranges: ranges[:1], small: isSmall(ranges[0])}
	limit := int64(rangesInPart)
	if remote {
		limit = smallPart
	}
	for i, r := range ranges {
		size := r.Length
		if size == 0 {
			size = unknownRange
		}
		if i > 0 && remote {
			gap := r.Offset - ranges[i-1].End()
			if gap < 0 || gap > maxGap {
				break
			}
			size += gap
		}
		if !isSmall(r) || i > 0 && p.stored+size > limit {
			break
		}
		p.ranges, p.stored = ranges[:i+1], p.stored+size
	}
	return p
}

// read calls do for each record of a part, and passes every problem to r.onProblem.
// It returns only the error of do. The file stays open.
func (r *reading) read(p *part, do func(*cursor) error) error {
	if p.ranges != nil && len(p.ranges) == 0 {
		return nil
	}
	err := r.open(p.ranges == nil)
	if err == nil && p.small && p.ranges != nil {
		err = r.prefetch(p)
	}
	if err != nil {
		r.onProblem(r.problem(Failure, err, nil))
		return nil
	}
	if p.ranges == nil {
		_, err := r.readRange(nil, do)
		if err == nil {
			r.finishHash()
		}
		return err
	}
	for i := range p.ranges {
		if failed, err := r.readRange(&p.ranges[i], do); failed || err != nil {
			return err
		}
	}
	return nil
}

// readRange reports whether the file has failed, so that its other ranges are not worth trying.
func (r *reading) readRange(span *Range, do func(*cursor) error) (failed bool, _ error) {
	c, err := r.openCursor(span)
	if err == nil {
		defer c.close()
	}
	for err == nil {
		if _, err = c.next(); err != nil {
			break
		}
		if err := do(c); err != nil {
			return false, err
		}
	}
	if err == io.EOF {
		return false, nil
	}
	kind := kindOf(err)
	r.onProblem(c.identify(r.problem(kind, err, span)))
	return kind == Failure, nil
}

// prefetch brings all the ranges of a small part with one read, if they are on a server, or many and close together.
func (r *reading) prefetch(p *part) error {
	offset := p.ranges[0].Offset
	end := p.ranges[len(p.ranges)-1].End() + int64(len(trailer))
	const worthARead = 4 << 10 // so many bytes are copied in about the time of a system call
	most := min(worthARead*int64(len(p.ranges)), smallPart)
	isDense := len(p.ranges) > 1 && 0 <= offset && offset < end && end-offset <= most
	if !r.handle.IsRemote() && !isDense {
		return nil
	}
	if p.fetched == nil {
		p.fetched = r.pass.Source.cache.fetchedRange(r.file, offset, end)
	}
	if p.fetched == nil {
		data := bytes.NewBuffer(make([]byte, 0, min(end-offset, smallPart)+bytes.MinRead))
		if _, err := data.ReadFrom(r.handle.Section(offset, end-offset)); err != nil {
			return err
		}
		p.fetched = &fetched{file: r.file, offset: offset, end: end, data: data.Bytes()}
	}
	r.handle.fetched = p.fetched
	return nil
}
