// Package spool holds bytes that must be read again, in memory while they are few.
package spool

import (
	"bytes"
	"cmp"
	"io"
	"os"
)

const memoryLimit = 2 << 20

// A Buffer spills to a temporary file past 2 MiB. The zero value is empty.
type Buffer struct {
	// Dir is where that file goes; "" means the system's folder for them.
	Dir string
	// Limit, if set, takes the place of the 2 MiB, for those who have many Buffers.
	Limit int

	memory []byte
	file   *os.File
	size   int64
}

func (b *Buffer) Write(p []byte) (n int, err error) {
	limit := cmp.Or(b.Limit, memoryLimit)
	if b.file == nil && len(b.memory)+len(p) <= limit {
		if need := len(b.memory) + len(p); need > cap(b.memory) { // append would leave five times as much garbage
			b.memory = append(make([]byte, 0, min(2*need, limit)), b.memory...)
		}
		b.memory = append(b.memory, p...)
		b.size += int64(len(p))
		return len(p), nil
	}
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.Dir, ".warc-spool-"); err != nil {
			return 0, err
		}
		// Where an open file can be removed, not even kill -9 leaves it behind.
		_ = os.Remove(b.file.Name())
		if _, err := b.file.Write(b.memory); err != nil {
			return 0, err
		}
	}
	n, err = b.file.WriteAt(p, b.size)
	b.size += int64(n)
	return n, err
}

// Size returns the number of bytes held.
func (b *Buffer) Size() int64 { return b.size }

// Bytes returns the contents, if they are in memory.
func (b *Buffer) Bytes() (_ []byte, ok bool) {
	return b.memory[:min(b.size, int64(len(b.memory)))], b.file == nil
}

// Truncate keeps the first n bytes.
func (b *Buffer) Truncate(n int64) {
	b.size = n
	if b.file == nil {
		b.memory = b.memory[:n]
	}
}

// Reader returns a reader of what has been written so far.
func (b *Buffer) Reader() *io.SectionReader {
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.memory), 0, b.size)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// WriteTo writes the contents to w, and keeps them.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	if b.file == nil {
		return bytes.NewReader(b.memory).WriteTo(w)
	}
	return io.Copy(w, b.Reader())
}

// Reset empties b and deletes its file.
func (b *Buffer) Reset() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	*b = Buffer{Dir: b.Dir, Limit: b.Limit, memory: b.memory[:0]}
}
