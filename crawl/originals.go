package crawl

import (
	"encoding/json"
	"io"
	"sync"

	"github.com/go-filesystems/warc/internal/dedupe"
	"github.com/go-filesystems/warc/internal/spool"
)

// originals remembers the payloads that a Writer holds. Only their keys stay in
// memory; what a revisit says of an original is needed seldom, and is spooled.
type originals struct {
	// turns keeps two responses with one payload from both becoming its original.
	turns [64]sync.Mutex

	mu      sync.Mutex
	offsets map[dedupe.Key]int64 // in entries
	entries spool.Buffer         // each a dedupe.Original in JSON
	closed  bool
}

// storeOnce calls store with the response, or with a revisit if its payload has been stored.
func (o *originals) storeOnce(response *Record, store func(*Record) error) error {
	payload, err := dedupe.Examine(&response.Record, response.spilledBlock())
	if err != nil {
		return err
	}
	if payload == nil {
		return store(response)
	}
	turn := &o.turns[int(payload.Key[0])%len(o.turns)]
	turn.Lock()
	defer turn.Unlock()

	original, found, err := o.find(payload.Key)
	if err != nil {
		return err
	}
	if found {
		if revisit := payload.Replace(&response.Record, original); revisit != nil {
			return store(&Record{Record: *revisit})
		}
		return store(response)
	}
	if err := store(response); err != nil {
		return err
	}
	if original, ok := payload.Original(&response.Record); ok {
		return o.remember(payload.Key, original)
	}
	return nil
}

func (o *originals) find(key dedupe.Key) (original dedupe.Original, found bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	offset, found := o.offsets[key]
	if found {
		entry := io.NewSectionReader(o.entries.Reader(), offset, o.entries.Size()-offset)
		err = json.NewDecoder(entry).Decode(&original)
	}
	return original, found, err
}

func (o *originals) remember(key dedupe.Key, original dedupe.Original) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	offset := o.entries.Size()
	if err := json.NewEncoder(&o.entries).Encode(original); err != nil {
		return err
	}
	if o.offsets == nil {
		o.offsets = map[dedupe.Key]int64{}
	}
	o.offsets[key] = offset
	return nil
}

func (o *originals) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offsets, o.closed = nil, true
	o.entries.Reset()
}
