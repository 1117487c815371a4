package convert

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/spool"
)

// A sorter holds compressed groups back, to pass them on domain by domain.
type sorter struct {
	members spool.Buffer
	w       *bufio.Writer
	size    int64
	groups  []group
	domains map[string]int32
	names   []string // in order of first appearance, after ""
	sizes   []int64
}

type group struct {
	domain       int32
	offset, size int64
}

func newSorter() *sorter {
	s := &sorter{domains: map[string]int32{"": 0}, names: []string{""}, sizes: []int64{0}}
	s.w = bufio.NewWriterSize(&s.members, 128<<10)
	return s
}

func (s *sorter) startGroup(domain string) error {
	i, ok := s.domains[domain]
	if !ok {
		i, domain = int32(len(s.names)), strings.Clone(domain)
		s.domains[domain], s.names, s.sizes = i, append(s.names, domain), append(s.sizes, 0)
	}
	s.groups = append(s.groups, group{domain: i, offset: s.size})
	return nil
}

func (s *sorter) Write(p []byte) (int, error) {
	g, n := &s.groups[len(s.groups)-1], int64(len(p))
	g.size, s.size, s.sizes[g.domain] = g.size+n, s.size+n, s.sizes[g.domain]+n
	return s.w.Write(p)
}

func (s *sorter) writeTo(out *archives) error {
	if err := s.w.Flush(); err != nil {
		return err
	}
	slices.SortStableFunc(s.groups, func(a, b group) int { return cmp.Compare(a.domain, b.domain) })
	members, buf := s.members.Reader(), make([]byte, 128<<10)
	for i, g := range s.groups {
		// A domain is split between files only if it cannot fit in one.
		if i == 0 || g.domain != s.groups[i-1].domain || s.sizes[g.domain] > out.maxSize {
			if err := out.startGroup(s.names[g.domain]); err != nil {
				return err
			}
		}
		if _, err := io.CopyBuffer(out, io.NewSectionReader(members, g.offset, g.size), buf); err != nil {
			return err
		}
	}
	return nil
}
