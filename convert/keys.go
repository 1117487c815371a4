package convert

import (
	"bufio"
	"encoding/binary"
	"hash/maphash"
	"io"
	"slices"

	"github.com/go-filesystems/warc/internal/spool"
)

// A key is a hash that stands for a place, an ID or a payload, where a job remembers millions of them.
type key uint64

var seed = maphash.MakeSeed()

func keyOf[T comparable](v T) key { return key(maphash.Comparable(seed, v)) }

func keyOfBytes(b []byte) key { return key(maphash.Bytes(seed, b)) }

// A keySet is keys, which must be sorted before has is called.
type keySet []key

func (s keySet) has(k key) bool {
	_, found := slices.BinarySearch(s, k)
	return found
}

// A list holds, in a temporary file, values that are read only once and in order.
// T is a struct of numbers with exported fields, as package binary needs.
type list[T any] struct {
	stored  spool.Buffer
	pending []byte
}

func (l *list[T]) add(value T) (err error) {
	if l.pending, err = binary.Append(l.pending, binary.LittleEndian, &value); err != nil {
		return err
	}
	const chunk = 64 << 10
	if len(l.pending) < chunk {
		return nil
	}
	return l.flush()
}

func (l *list[T]) flush() error {
	_, err := l.stored.Write(l.pending)
	l.pending = l.pending[:0]
	return err
}

func (l *list[T]) each(do func(T) error) error {
	if err := l.flush(); err != nil {
		return err
	}
	var value T
	r, item := bufio.NewReader(l.stored.Reader()), make([]byte, binary.Size(value))
	for range l.stored.Size() / int64(len(item)) {
		if _, err := io.ReadFull(r, item); err != nil {
			return err
		}
		if _, err := binary.Decode(item, binary.LittleEndian, &value); err != nil {
			return err
		}
		if err := do(value); err != nil {
			return err
		}
	}
	return nil
}

func (l *list[T]) close() { l.stored.Reset() }
