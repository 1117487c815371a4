package repair

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/uri"
)

// save acts on a verdict: it fills in the piece, and moves past the record.
func (s *Salvager) save(p *Piece, h *header, v verdict) {
	m := s.w.memberAt(v.end - 1)
	p.Block = s.w.section(h.block, v.end-h.block)
	switch {
	case v.evidence == byDigest:
		s.saveProven(p, h, v)
	case v.evidence == byCut, m.isDamaged() && (m.pos+m.reliable < v.end || s.w.isEnd(v.next)):
		s.saveStart(p, h, v)
	default:
		s.saveUnproven(p, h, v)
	}
}

// saveProven saves a record whose block matches its digest.
func (s *Salvager) saveProven(p *Piece, h *header, v verdict) {
	m, f := *s.w.memberAt(v.end - 1), s.frameAt(h, v.end)
	corrupt := m.isDamaged() && !m.isCut()
	alone := m.pos == h.start && !s.isHeader(v.next)
	onlyChecksum := corrupt && alone && s.w.isEnd(v.next) && s.w.hasDamagedChecksum(&m)
	if corrupt && alone && !onlyChecksum {
		// The member has nothing else, so the damage is most likely in the header.
		s.lose(p, h.start, s.nextRecord(v.next), describe(m.err))
		return
	}
	if !f.followed && !f.hasTrailer && !s.w.isEnd(v.next) {
		next := s.nextRecord(v.next)
		cause := fmt.Sprintf("%d bytes stand between a block and the next record", next-v.end)
		junk := Change{Offset: s.w.place(v.end).Offset, End: s.w.place(next).Offset, Lost: true, Message: cause}
		p.Changes, v.next = append(p.Changes, junk), next
	}
	switch {
	case onlyChecksum:
		p.mended("the checksum of its member is damaged, and its block matches its digest")
		s.told = &m
	case corrupt:
		p.mended("its member is corrupt; its block matches its digest, but its header cannot be verified")
	case m.isCut() && s.w.isEnd(v.next):
		p.mended("its member is cut short, but its block matches its digest")
		if alone && m.next == s.w.stored.Size() {
			s.told = &m // only a trailer is missing, which is no loss
		}
	case v.end == h.declaredEnd() && !f.followed && !f.hasTrailer:
		p.mended("the block matches its digest, but no trailer follows it")
	}
	s.keep(p, h, v)
}

// saveUnproven saves a record that has a trailer, but no block digest that matches.
func (s *Salvager) saveUnproven(p *Piece, h *header, v verdict) {
	_, hasDigest := blockDigest(h.record)
	if v.evidence == byTrailer && hasDigest && !s.isChecksummed(h.start, v.next) {
		s.lose(p, h.start, v.next, "neither its Content-Length nor its digest fits the block")
		return
	}
	if v.evidence != byTrailer && s.verify(h, v.end) == altered {
		p.partlyLost("the block does not match its digest; both are kept as they are")
	}
	s.keep(p, h, v)
}

// saveStart saves as much of a cut block as can be trusted.
func (s *Salvager) saveStart(p *Piece, h *header, v verdict) {
	_, hasDigest := blockDigest(h.record)
	v.evidence, v.end = byCut, s.w.reliableUpTo(v.end)
	m := s.w.memberAt(v.end)
	switch size := v.end - h.block; {
	case size <= 0 && m.isDamaged() && !m.isCut():
		s.lose(p, h.start, v.next, "the record comes from a corrupt member, and no digest vouches for it")
	case size <= 0 && h.declared != 0, size < 0:
		s.lose(p, h.start, v.next, describe(io.ErrUnexpectedEOF))
	case size == h.declared && hasDigest:
		s.lose(p, h.start, v.next, "the block does not match its digest, and no trailer follows it")
	default:
		p.Block = s.w.section(h.block, size)
		s.keep(p, h, v)
		if last := s.w.memberAt(s.pos); p.Record != nil && last.isCut() && s.w.isEnd(s.pos) {
			s.told = last
		}
	}
}

// keep gives the piece a header that is true of its block.
func (s *Salvager) keep(p *Piece, h *header, v verdict) {
	rec := h.record
	if h.isARC() {
		view, err := viewARC(p, h, s.Date)
		if err != nil {
			s.lose(p, h.start, v.next, describe(err))
			return
		}
		rec = view
	}
	if date, err := rec.Date(); err == nil {
		s.Date = date
	}
	p.Record = &warc.Record{Version: rec.Version, Header: rec.Header.Clone()}
	s.mendDeviations(p, h)
	s.mendTrailer(p, h, v)
	mendLength(p, h, v)
	s.bare = v.evidence != byCut && v.next == v.end
	p.head = h.raw
	if len(h.deviations) > 0 || h.isARC() || !slices.Equal(p.Record.Header, rec.Header) {
		escapeControls(p.Record.Header)
		p.head = formatHeader(p.Record)
	}
	if len(p.head) > maxHeader {
		p.Record, p.Changes = nil, nil
		s.lose(p, h.start, v.next, "the mended header would be larger than 1 MiB")
		return
	}
	s.advance(v.next)
}

func formatHeader(rec *warc.Record) []byte {
	head := []byte(rec.Version + "\r\n")
	for _, f := range rec.Header {
		head = fmt.Appendf(head, "%s: %s\r\n", f.Name, f.Value)
	}
	return append(head, "\r\n"...)
}

// mendTrailer reports the line ends that a Reader finds after the declared length, unless they are a trailer.
func (s *Salvager) mendTrailer(p *Piece, h *header, v verdict) {
	if h.isARC() || h.declared < 0 || h.declaredEnd() > v.next || v.evidence == byCut {
		return
	}
	f := s.frameAt(h, h.declaredEnd())
	endsRecord := f.followed || f.hasTrailer && v.end == h.declaredEnd()
	if endsRecord && f.tail != trailer {
		p.mended(fmt.Sprintf("block is followed by %q, not CRLF CRLF", f.tail))
	}
}

// mendLength sets Content-Length, and marks a block that is not known to be whole.
func mendLength(p *Piece, h *header, v verdict) {
	fields, size := &p.Record.Header, p.Block.Size()
	lengths := fields.Values(warc.HeaderContentLength)
	wrong := size != h.declared || len(lengths) > 1
	fault := describeLength(lengths, size)
	if h.isARC() {
		fault = fmt.Sprintf("length is %d, but the capture has %d bytes", h.declared, size)
	}
	if wrong || h.isARC() {
		fields.Set(warc.HeaderContentLength, strconv.FormatInt(size, 10))
	}
	const marked = "marked " + warc.HeaderTruncated
	switch {
	case v.evidence == byCut && size == h.declared:
		p.partlyLost("the record is damaged or cut after its block; nothing vouches for that, so it is " + marked)
	case v.evidence == byCut:
		const format = "the record is cut short; the first %d bytes of its block are saved, and " + marked
		p.partlyLost(fmt.Sprintf(format, size))
		fields.Del(warc.HeaderBlockDigest)
		if p.Record.Type() != warc.TypeRevisit { // that of a revisit describes its original
			fields.Del(warc.HeaderPayloadDigest)
		}
	case v.evidence == byTrailer:
		p.mended(fault + "; nothing vouches for them, so it is " + marked)
	case wrong && !h.isFiledesc():
		p.mended(fault)
	}
	if v.evidence >= byTrailer && !fields.Has(warc.HeaderTruncated) {
		fields.Add(warc.HeaderTruncated, "unspecified")
	}
}

func describeLength(values []string, size int64) string {
	switch len(values) {
	case 0:
		return fmt.Sprintf("Content-Length is missing, and the block has %d bytes", size)
	case 1:
		return fmt.Sprintf("Content-Length is %.40q, but the block has %d bytes", values[0], size)
	}
	return fmt.Sprintf("Content-Length is repeated, and the block has %d bytes", size)
}

// mendDeviations mends what a lenient Reader lets pass in a header. Line ends and
// broken lines need no more than to be written anew.
func (s *Salvager) mendDeviations(p *Piece, h *header) {
	fields := &p.Record.Header
	for _, e := range h.deviations {
		p.mended(e.Err.Error())
		switch e.Deviation {
		case warc.OldVersion:
			p.Record.Version = warc.Version10
		case warc.OddDate:
			fields.Add("X-Original-WARC-Date", fields.Get(warc.HeaderDate))
			fields.Set(warc.HeaderDate, formatDate(s.Date))
		case warc.OddRecordID:
			if strings.Trim(p.Record.RecordID(), "<>") == "" {
				fields.Set(warc.HeaderRecordID, recordid.From(fmt.Sprintf("%q", h.raw), s.name, fmt.Sprint(p.Place)))
			}
			bracketIDs(*fields)
		}
	}
}

func formatDate(date time.Time) string {
	if date.IsZero() || date.Year() < 0 || date.Year() > 9999 {
		date = time.Unix(0, 0)
	}
	return date.UTC().Format(time.RFC3339)
}

var idFields = []string{
	warc.HeaderRecordID, warc.HeaderWarcinfoID, warc.HeaderRefersTo, warc.HeaderConcurrentTo,
	warc.HeaderSegmentOriginID,
}

// bracketIDs puts the record's ID in brackets, and those that it refers to, which its writer spelt alike.
func bracketIDs(fields warc.Header) {
	for i, f := range fields {
		isID := slices.ContainsFunc(idFields, func(name string) bool { return strings.EqualFold(name, f.Name) })
		if id := strings.Trim(f.Value, "<>"); isID && id != "" {
			fields[i].Value = "<" + id + ">"
		}
	}
}

// escapeControls escapes the bytes that a Reader takes in a value and a Writer does not.
func escapeControls(fields warc.Header) {
	for i, f := range fields {
		fields[i].Value = uri.Escape(f.Value, func(i int) bool { return f.Value[i] == 0 || f.Value[i] == '\r' })
	}
}
