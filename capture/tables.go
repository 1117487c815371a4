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

	mu    sync.Mutex
	byURL map[string]*table // the entries of URLs that have many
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
	c.tables.mu.Lock()
	t := c.tables.byURL[url]
	c.tables.mu.Unlock()
	if t != nil {
		return t, nil
	}
	t = new(table)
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
		c.tables.mu.Lock()
		defer c.tables.mu.Unlock()
		if c.tables.byURL == nil {
			c.tables.byURL = map[string]*table{}
		}
		c.tables.byURL[url] = t
	}
	return t, nil
}

func (t *table) addEntry(e Entry) error {
	r := newRow(e.Place, e.Length, e.URI, e.Date, parseDigest(e.Digest))
	r.revisit = e.Revisit
	t.add(r, tableFile{file: e.File, index: e.Index})
	return nil
}

// scan adds the sound captures and continuations of files to t.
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
	r := newRow(rec.Place(), rec.Position().Length, rec.TargetURI(), dateOf(rec), d)
	r.id, r.revisit = hashOf(bareID(rec.RecordID())), isRevisit(rec)
	return scanned{r, rec}, nil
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
