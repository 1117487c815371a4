package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

var errLargeDictionary = errors.New("it is larger than the limit of 8 MiB")

// A Dictionary is what the frames of one .warc.zst are decoded with: the
// dictionary at its start, if there is one, and codecs that are set up for it.
// The zero value has not been read yet. It is safe for concurrent use.
type Dictionary struct {
	mu     sync.Mutex
	create Codec // nil until data has been read
	data   []byte
	codecs sync.Pool
}

func (d *Dictionary) load(in *input, create Codec) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.create != nil {
		return nil
	}
	data, err := readDictionary(in, create)
	if err != nil {
		return fmt.Errorf("zstd dictionary: %w", err)
	}
	d.create, d.data = create, data
	return nil
}

// Bytes returns the dictionary that a Stream has read, or nil if its file has none.
func (d *Dictionary) Bytes() []byte { return d.data }

// codec returns a Decompressor, which the caller puts in d.codecs after use.
func (d *Dictionary) codec() (Decompressor, error) {
	if codec, ok := d.codecs.Get().(Decompressor); ok {
		return codec, nil
	}
	return d.create(d.data)
}

// startsDictionary reports whether head is the magic of a dictionary. One
// byte may be damaged, since without its dictionary no frame of a file can be read.
func startsDictionary(head []byte) bool {
	if len(head) < len(dictionaryMagic) || isSkippable(head) && head[0] != dictionaryMagic[0] {
		return false
	}
	wrong := 0
	for i := range len(dictionaryMagic) {
		if head[i] != dictionaryMagic[i] {
			wrong++
		}
	}
	return wrong <= 1
}

// readDictionary returns nil for a file that has none.
func readDictionary(in *input, create Codec) ([]byte, error) {
	head, err := in.peek(0, 8)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if len(head) < 8 || !startsDictionary(head) {
		return nil, nil
	}
	size := binary.LittleEndian.Uint32(head[4:])
	if size > maxDictionary {
		return nil, errLargeDictionary
	}
	data, err := in.peek(8, int(size))
	if err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil || !isZstd(data) {
		return data, err
	}
	return unpackDictionary(data, create)
}

func unpackDictionary(frame []byte, create Codec) ([]byte, error) {
	codec, err := create(nil)
	if err != nil {
		return nil, err
	}
	if err := codec.Reset(bytes.NewReader(frame)); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(codec, maxDictionary+1))
	if len(data) > maxDictionary {
		return nil, errLargeDictionary
	}
	return data, err
}
