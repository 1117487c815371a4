package wacz

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// This file decides which lines of a list of pages outlive a selection. A line can hold the whole text of its page,
// so it stays only if the capture that it was made from does. Its time is not quite that of the capture. It is taken
// to stand for the captures of its URL that are closest in time and, if those redirect, for where they lead.

const (
	// sameVisit is how much further than the closest a capture can be, in milliseconds, and still count.
	sameVisit    = 2000
	maxRedirects = 20
)

// A fate is what becomes of one capture.
type fate struct {
	key      hashed
	time     int64  // in milliseconds
	redirect hashed // the key of its target
	isOK     bool   // it shows a page
	isKept   bool
}

// fates are sorted by key and time.
type fates []fate

// pagesKept returns the test for the pages of p. It reads the headers of p, unless all of that is written.
func pagesKept(ctx context.Context, p *Package, src *source.Source, isInput map[*source.File]bool,
) (func(Page) bool, error) {
	isLeftOut := func(f *source.File) bool { return !isInput[f] }
	if !src.Narrowed() && !slices.ContainsFunc(p.archives, isLeftOut) {
		return func(Page) bool { return true }, nil
	}
	var all fates
	work := func(rec *source.Record) (f fate, err error) {
		if !isCapture(rec) {
			return fate{}, nil
		}
		f = fateOf(rec)
		if isInput[rec.File] {
			f.isKept, err = src.Selects(rec)
		}
		return f, err
	}
	emit := func(f fate) error {
		if f.key != 0 {
			all = append(all, f)
		}
		return nil
	}
	pass := source.Pass{Source: src, Files: p.archives, All: true, Headers: true, Silent: true, Lenient: true}
	pass.OnProblem = func(e *source.Error) error {
		if e.Kind == source.Failure {
			return e
		}
		return nil // The job has reported what matters to it.
	}
	if err := source.Run(ctx, pass, work, emit); err != nil {
		return nil, err
	}
	slices.SortFunc(all, compareFates)
	return all.keeps, nil
}

func compareFates(a, b fate) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.time, b.time))
}

func fateOf(rec *source.Record) fate {
	f := fate{key: hashKey(rec.TargetURI())}
	if date, err := rec.Date(); err == nil {
		f.time = date.UnixMilli()
	}
	m, err := rec.HTTP()
	if err != nil {
		return f
	}
	f.isOK = m.Status == "" || strings.HasPrefix(m.Status, "2")
	location := m.Header.Get("Location")
	if location == "" || !strings.HasPrefix(m.Status, "3") {
		return f
	}
	if base, err := url.Parse(rec.TargetURI()); err == nil {
		if target, err := base.Parse(location); err == nil {
			location = target.String()
		}
	}
	f.redirect = hashKey(location)
	return f
}

// keeps reports whether the captures that a page stands for are all kept.
func (all fates) keeps(page Page) bool {
	visit := all.visit(hashKey(page.URL), page)
	if len(visit) == 0 {
		return false
	}
	for range maxRedirects {
		// Where there is a page, the fate of a redirect or an error beside it does not matter.
		hasPage := slices.ContainsFunc(visit, func(f fate) bool { return f.isOK })
		if slices.ContainsFunc(visit, func(f fate) bool { return !f.isKept && (f.isOK || !hasPage) }) {
			return false
		}
		i := slices.IndexFunc(visit, func(f fate) bool { return f.redirect != 0 && f.redirect != f.key })
		if hasPage || i < 0 {
			break
		}
		visit = all.visit(visit[i].redirect, page)
	}
	return true
}

// visit returns the captures with a key that are closest to the time of a page, or all if it has none.
func (all fates) visit(key hashed, page Page) fates {
	ofKey := all.between(key, math.MinInt64, math.MaxInt64)
	if page.Time.IsZero() || len(ofKey) == 0 {
		return ofKey
	}
	at := page.Time.UnixMilli()
	next, _ := slices.BinarySearchFunc(ofKey, fate{key: key, time: at}, compareFates)
	closest := int64(math.MaxInt64)
	for _, f := range ofKey[max(next-1, 0):min(next+1, len(ofKey))] {
		closest = min(closest, max(f.time-at, at-f.time))
	}
	return ofKey.between(key, at-closest-sameVisit, at+closest+sameVisit)
}

// between returns the captures with a key from one time up to, and not including, another.
func (all fates) between(key hashed, from, to int64) fates {
	start, _ := slices.BinarySearchFunc(all, fate{key: key, time: from}, compareFates)
	end, _ := slices.BinarySearchFunc(all, fate{key: key, time: to}, compareFates)
	return all[start:max(start, end)]
}
