package capture

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// tables are those of a Collection. Each is filled when it is first needed.
type tables struct {
	inputs    lazyTable // the records of the Source's files, if there is no index
	originals lazyTable // the records of Collection.Originals
	lines     lazyTable // all the entries of the indexes
	archives  lazyTable // the records of all the archives that the indexes name

	byURL     memo[string, *table]   // the entries of URLs that have many
	histories memo[string, *history] // of URIs that have long runs of "not modified"
	numbering atomic.Pointer[numbering]
}

// A memo is a map for many goroutines, whose values never change. The zero value is empty.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) load(key K) (value V, ok bool) {
	kept, _ := m.values.Load(key)
	value, ok = kept.(V)
	return value, ok
}

// keep stores a value, unless the key has one already, and returns the one that it has then.
func (m *memo[K, V]) keep(key K, value V) V {
	kept, _ := m.values.LoadOrStore(key, value)
	return kept.(V)
}

type lazyTable struct {
	mu     sync.Mutex
	filled atomic.Pointer[table]
}

// get returns the table. If filling it fails, the next call tries again.
func (l *lazyTable) get(fill func(*table) error) (*table, error) {
	if t := l.filled.Load(); t != nil {
		return t, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.filled.Load(); t != nil {
		return t, nil
	}
	t := new(table)
	err := fill(t)
	if errors.Is(err, errors.ErrUnsupported) {
		t.failure = err
	} else if err != nil {
		return nil, err
	}
	t.seal()
	l.filled.Store(t)
	return t, nil
}

func (c *Collection) indexes() []Index {
	var indexes []Index
	for _, index := range []Index{c.Index, c.OriginalsIndex} {
		if index != nil {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func (c *Collection) inputsTable(ctx context.Context) (*table, error) {
	return c.tables.inputs.get(func(t *table) error {
		if c.Index != nil {
			return nil
		}
		return c.scan(ctx, t, c.Source.Files)
	})
}

// unindexedTables returns the tables of the files that no index covers.
func (c *Collection) unindexedTables(ctx context.Context) ([]*table, error) {
	inputs, err := c.inputsTable(ctx)
	if err != nil {
		return nil, err
	}
	originals, err := c.tables.originals.get(func(t *table) error { return c.scan(ctx, t, c.Originals) })
	return []*table{inputs, originals}, err
}

func (c *Collection) linesTable(ctx context.Context) (*table, error) {
	return c.tables.lines.get(func(t *table) error {
		for _, index := range c.indexes() {
			if err := index.Entries(ctx, t.addEntry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Collection) archivesTable(ctx context.Context) (*table, error) {
	return c.tables.archives.get(func(t *table) error {
		for _, index := range c.indexes() {
			files, err := index.Archives(ctx)
			if err != nil {
				return err
			}
			if err := c.scan(ctx, t, files); err != nil {
				return err
			}
		}
		return nil
	})
}

// urlTable returns the entries that the indexes have for a URL.
// A long list is kept, or a URL with many revisits would take quadratic time.
func (c *Collection) urlTable(ctx context.Context, url string) (*table, error) {
	if t, ok := c.tables.byURL.load(url); ok {
		return t, nil
	}
	t := new(table)
	add := func(e Entry) error {
		if e.URI != "" && !maySpell(e.URI, url) {
			return nil
		}
		e.URI = url
		return t.addEntry(e)
	}
	for _, index := range c.indexes() {
		if err := index.Captures(ctx, url, add); err != nil {
			return nil, err
		}
	}
	t.seal()
	const worthKeeping = 32
	if t.size >= worthKeeping {
		c.tables.byURL.keep(url, t)
	}
	return t, nil
}

func (t *table) addEntry(e Entry) error {
	r := newRow(e.Place, e.Length, e.URI, e.Date, parseDigest(e.Digest))
	r.revisit = e.Revisit
	t.add(r, tableFile{file: e.File, index: e.Index})
	return nil
}

// scan adds the captures and continuations of files to t. A damaged capture gets a row too, if its header
// could be read. A look-up then fails, as it would through an index, and does not answer with another version.
func (c *Collection) scan(ctx context.Context, t *table, files []*source.File) error {
	if len(files) == 0 {
		return nil
	}
	var unverified []int // the ordinals of the last rows, as far as they share members
	pass := source.Pass{Source: c.Source, Files: files, All: true, Headers: true, Silent: true}
	pass.OnProblem = func(e *source.Error) error {
		if e.Kind == source.Failure {
			t.failure = e
		}
		if damage, ok := e.Err.(*warc.Error); ok && damage.Suspect > 0 {
			sound, _ := slices.BinarySearch(unverified, damage.Ordinal-damage.Suspect)
			t.size -= len(unverified) - sound
			unverified = unverified[:sound]
		} else if r, ok := damagedRow(e); ok && len(unverified) == 0 {
			t.add(r, tableFile{file: e.File})
		}
		return nil
	}
	pass.OnFile = func(*source.File, source.Summary) error {
		unverified = unverified[:0]
		return nil
	}
	return source.Run(ctx, pass, scanRecord, func(s scanned) error {
		if s.record == nil {
			return nil
		}
		t.add(s.row, tableFile{file: s.record.File})
		if at := s.record.Position(); at.Shared {
			unverified = append(unverified, at.Ordinal)
		} else {
			unverified = unverified[:0]
		}
		return nil
	})
}

// scanned is the row of a record. The zero value is for one that needs none.
type scanned struct {
	row    row
	record *source.Record
}

func scanRecord(rec *source.Record) (scanned, error) {
	isContinuation := rec.Type() == warc.TypeContinuation
	if !rec.HasPayload() && !isContinuation {
		return scanned{}, nil
	}
	d := digestOf(rec.Record)
	if !d.isSet() && holdsPayload(rec) && !isSegment(rec) {
		d = computeDigest(rec) // as an index would
	}
	if err := rec.Finish(); err != nil {
		return scanned{}, err
	}
	if isContinuation {
		r := newRow(rec.Place(), rec.Position().Length, "", dateOf(rec), payloadDigest{})
		r.id = hashOf(segmentOf(rec))
		return scanned{r, rec}, nil
	}
	return scanned{captureRow(rec, rec.Place(), rec.Position().Length, d), rec}, nil
}

// damagedRow returns the row for a problem, if that is damage to a capture which starts a member.
func damagedRow(e *source.Error) (_ row, ok bool) {
	rec := &source.Record{Record: &warc.Record{Header: e.Header}}
	at, ok := e.Place()
	if !ok || at.Skip > 0 || e.Kind != source.Damage || !rec.HasPayload() {
		return row{}, false
	}
	return captureRow(rec, at, 0, digestOf(rec.Record)), true
}

func captureRow(rec *source.Record, at source.Place, length int64, d payloadDigest) row {
	r := newRow(at, length, rec.TargetURI(), dateOf(rec), d)
	r.id, r.revisit = hashOf(bareID(rec.RecordID())), isRevisit(rec)
	return r
}

// computeDigest returns the SHA-1 of a payload, or none if it cannot be read.
func computeDigest(rec *source.Record) payloadDigest {
	m, err := rec.HTTP()
	if err != nil {
		return payloadDigest{}
	}
	d, err := m.PayloadDigest()
	if err != nil {
		return payloadDigest{}
	}
	return knownDigest(d)
}
