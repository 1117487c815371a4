package convert

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

// A sorter is the layout that brings each domain's records together, and writes their index.
//
// It holds all records back in a temporary file, each group after the name of its
// domain, so that memory has only a hash of that. Domains keep the order in which
// they first appear, after the records that have none.
type sorter struct {
	pieces *pieces
	held   spool.Buffer
	w      *bufio.Writer // to held, and then to index
	size   int64         // of held, with what w has
	groups []group
	domain string // of the last group

	index spool.Buffer
	line  crawl.Line    // the last one, which may still grow
	r     *bufio.Reader // of held
}

// A group is records that are never parted: a capture, or what it has of one domain.
type group struct {
	order    uint64 // the hash of the domain, and at last where that first appears; 0 for none
	offset   int64  // of the domain's name in held
	size     int64  // of the records after that
	nameSize int32
	warcinfo int32
}

func newSorter(p *pieces) *sorter {
	s := &sorter{pieces: p, held: spool.Buffer{Dir: p.dir()}, r: bufio.NewReaderSize(nil, output.BufferSize)}
	s.w = bufio.NewWriterSize(&s.held, output.BufferSize)
	return s
}

// addWarcinfo adds an empty group, so that a warcinfo is written even if no record names it.
func (s *sorter) addWarcinfo(number int) error {
	return s.start(recordInfo{startsCapture: true, warcinfo: number})
}

func (s *sorter) start(r recordInfo) error {
	domain := uri.Host(r.uri)
	continuesCapture := len(s.groups) > 0 && !r.startsCapture
	if continuesCapture && domain == s.domain && int(s.groups[len(s.groups)-1].warcinfo) == r.warcinfo {
		return nil
	}
	g := group{offset: s.size, nameSize: int32(len(domain)), warcinfo: int32(r.warcinfo)}
	if domain != "" {
		g.order = max(uint64(keyOf(domain)), 1)
	}
	s.groups = append(s.groups, g)
	s.domain = domain
	s.size += int64(len(domain))
	_, err := s.w.WriteString(domain)
	return err
}

func (s *sorter) Write(p []byte) (int, error) {
	s.groups[len(s.groups)-1].size += int64(len(p))
	s.size += int64(len(p))
	return s.w.Write(p)
}

func (s *sorter) finish() error {
	if err := s.w.Flush(); err != nil {
		return err
	}
	s.w.Reset(&s.index)
	s.sort()
	for rest := s.groups; len(rest) > 0; {
		count := s.countForPiece(rest)
		if err := s.writePiece(rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	s.endLine()
	if err := s.w.Flush(); err != nil || s.pieces.target.packaged {
		return err
	}
	return s.writeIndex()
}

func (s *sorter) writeIndex() error {
	f, err := s.pieces.job.set.Create(s.pieces.indexPath())
	if err != nil {
		return err
	}
	s.pieces.hasIndex = true
	_, err = s.index.WriteTo(f)
	return err
}

func (s *sorter) sort() {
	byOrder := func(a, b group) int {
		// The empty group of a warcinfo has the offset of the next.
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size),
			cmp.Compare(a.warcinfo, b.warcinfo))
	}
	slices.SortFunc(s.groups, byOrder)
	var hash, first uint64
	for i := range s.groups {
		g := &s.groups[i]
		if g.order != hash {
			hash, first = g.order, uint64(g.offset)+1
		}
		g.order = first
	}
	slices.SortFunc(s.groups, byOrder)
}

// A plan is a piece that is being filled with groups, on paper.
type plan struct {
	size      int64
	warcinfos []int // that the groups name
	named     map[int]bool
}

func (s *sorter) newPlan() *plan {
	return &plan{size: int64(len(s.pieces.preamble())), named: map[int]bool{noWarcinfo: true}}
}

func (s *sorter) addTo(p *plan, g group) {
	p.size += g.size
	if number := int(g.warcinfo); !p.named[number] {
		p.named[number] = true
		p.warcinfos = append(p.warcinfos, number)
		p.size += s.pieces.warcinfos.size(number)
	}
}

// countForPiece returns how many of the groups go in the next piece.
// A domain is split between pieces only if it cannot fit in one.
func (s *sorter) countForPiece(groups []group) int {
	p, domainStart := s.newPlan(), 0
	for i, g := range groups {
		if g.order != groups[domainStart].order {
			domainStart = i
		}
		s.addTo(p, g)
		isFirstCapture := i == 0 || i == 1 && groups[0].size == 0
		if p.size <= s.pieces.MaxSize || isFirstCapture {
			continue
		}
		if domainStart > 0 && s.fitsInPiece(groups[domainStart:]) {
			return domainStart
		}
		return i
	}
	return len(groups)
}

// fitsInPiece reports whether a piece has room for all that the groups have of their first domain.
func (s *sorter) fitsInPiece(groups []group) bool {
	p := s.newPlan()
	for _, g := range groups {
		if g.order != groups[0].order || p.size > s.pieces.MaxSize {
			break
		}
		s.addTo(p, g)
	}
	return p.size <= s.pieces.MaxSize
}

func (s *sorter) writePiece(groups []group) error {
	p, contents := s.pieces, s.newPlan()
	for _, g := range groups {
		s.addTo(contents, g)
	}
	if err := p.Reserve(0); err != nil {
		return err
	}
	if err := p.writeWarcinfos(contents.warcinfos); err != nil {
		return err
	}
	name, held := filepath.Base(p.File().Path), s.held.Reader()
	for _, g := range groups {
		if err := p.job.ctx.Err(); err != nil {
			return err
		}
		domain := make([]byte, g.nameSize)
		s.r.Reset(io.NewSectionReader(held, g.offset, int64(g.nameSize)+g.size))
		if _, err := io.ReadFull(s.r, domain); err != nil {
			return err
		}
		s.addLine(crawl.Line{File: name, Domain: string(domain), Offset: p.Size(), Length: g.size})
		if _, err := s.r.WriteTo(p); err != nil {
			return err
		}
	}
	return p.EndFile()
}

func (s *sorter) addLine(l crawl.Line) {
	if l.File == s.line.File && l.Domain == s.line.Domain {
		s.line.Length += l.Length
		return
	}
	s.endLine()
	s.line = l
}

func (s *sorter) endLine() {
	if s.line.Domain != "" {
		_, _ = fmt.Fprintln(s.w, s.line) // Flush returns the error
	}
}

func (s *sorter) close() {
	s.held.Reset()
	s.index.Reset()
}
