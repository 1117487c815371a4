package cdx

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
)

// This file gives the entries of several searchers one order.

func compareHeads(a, b *Entry) int {
	if order := strings.Compare(a.Key, b.Key); order != 0 {
		return order
	}
	return strings.Compare(a.Timestamp, b.Timestamp)
}

// A pending is a search that stands at an entry.
type pending struct {
	entry *Entry
	next  func() (*Entry, bool)
	err   error // that it has ended with
}

// searchAll merges the entries that the searchers give.
func searchAll(ctx context.Context, searchers []searcher, m *matcher, do func(*Entry) error) error {
	if len(searchers) == 1 {
		return searchers[0].search(ctx, m, do)
	}
	var queue []*pending // the one with the least entry last
	advance := func(p *pending) error {
		var ok bool
		p.entry, ok = p.next()
		if !ok {
			return p.err
		}
		i, _ := slices.BinarySearchFunc(queue, p, func(a, b *pending) int { return compareHeads(b.entry, a.entry) })
		queue = slices.Insert(queue, i, p)
		return nil
	}
	for _, s := range searchers {
		p := new(pending)
		next, stop := iter.Pull(func(yield func(*Entry) bool) {
			p.err = s.search(ctx, m, func(e *Entry) error {
				if !yield(e) {
					return errStopped
				}
				return nil
			})
		})
		defer stop()
		p.next = next
		if err := advance(p); err != nil {
			return err
		}
	}
	for len(queue) > 0 {
		least := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if err := do(least.entry); err != nil {
			return err
		}
		if err := advance(least); err != nil {
			return err
		}
	}
	return nil
}

// A tieBreaker holds back the entries of one key and timestamp.
// It passes them on in the order of their places, each once.
type tieBreaker struct {
	archives *archives
	do       func(*Entry) error
	tied     []Entry
}

func (t *tieBreaker) add(e *Entry) error {
	if len(t.tied) > 0 && compareHeads(&t.tied[0], e) != 0 {
		if err := t.flush(); err != nil {
			return err
		}
	}
	t.tied = append(t.tied, *e)
	return nil
}

func (t *tieBreaker) flush() error {
	slices.SortStableFunc(t.tied, t.comparePlaces)
	for i := range t.tied {
		isRepeat := i > 0 && t.tied[i].Offset >= 0 && t.comparePlaces(t.tied[i-1], t.tied[i]) == 0
		if isRepeat {
			continue
		}
		if err := t.do(&t.tied[i]); err != nil {
			return err
		}
	}
	t.tied = t.tied[:0]
	return nil
}

func (t *tieBreaker) comparePlaces(a, b Entry) int {
	files := strings.Compare(a.Filename, b.Filename)
	if a.File != nil {
		files = t.archives.compare(a.File, b.File)
	}
	return cmp.Or(files, cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Skip, b.Skip))
}
