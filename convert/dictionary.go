package convert

import (
	"bytes"
	"errors"
	"math/rand/v2"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// A zstd dictionary holds pieces of the records that it was trained on. So a new one
// is made from selected records only, and no output keeps one that quotes a dropped record (see quotes.go).

// ErrDictionary is the error for a Packer whose dictionary would put a part of a dropped record in the output.
var ErrDictionary = errors.New("the dictionary holds a part of a record that is dropped")

const (
	sampleCount = 256
	sampleSize  = 32 << 10
)

// chooseDictionary gives the target a trained Packer if it should have one.
func (j *job) chooseDictionary(t *target) (err error) {
	if t.packer == nil {
		return nil
	}
	if trainer, ok := t.packer.(Trainer); ok && t.train && j.Transform == nil {
		t.packer, err = j.train(trainer, t.files)
		return err
	}
	const frameHeader = 8
	preamble := t.packer.Preamble()
	if len(preamble) <= frameHeader {
		return nil
	}
	quotes, err := j.quotesDropped(preamble[frameHeader:])
	if quotes {
		return ErrDictionary
	}
	return err
}

// train shows the trainer the starts of some selected records. Each has the same chance, and every run takes the same.
func (j *job) train(trainer Trainer, files []*source.File) (Packer, error) {
	random := rand.New(rand.NewPCG(1, 1))
	var samples [][]byte
	var count, size int64
	err := j.quietPass(files).Each(j.ctx, func(rec *source.Record) error {
		count++
		size += int64(len(rec.RawHeader())) + rec.Position().Size
		slot := random.Int64N(count)
		if count <= sampleCount {
			samples = append(samples, nil)
			samples[count-1], samples[slot] = samples[slot], nil
		}
		if slot >= sampleCount {
			return nil
		}
		block, err := rec.Peek(sampleSize)
		samples[slot] = append(samples[slot][:0], rec.RawHeader()...)
		samples[slot] = append(samples[slot], block[:min(len(block), sampleSize)]...)
		return err
	})
	if err != nil {
		return nil, err
	}
	const usualRatio = 4
	if j.MaxSize > 0 && size/usualRatio > j.MaxSize {
		size = usualRatio * j.MaxSize
	}
	return trainer.Train(samples, size)
}

// dictionaryOf returns nil for a file that has none.
func (j *job) dictionaryOf(f *source.File, compression string) ([]byte, error) {
	if compression != "zstd" {
		return nil, nil
	}
	h, err := f.Handle(j.ctx)
	if err != nil {
		return nil, &source.Error{File: f, Err: err}
	}
	defer func() { _ = h.Close() }()
	var dictionary stream.Dictionary
	s, err := stream.Config{Codecs: j.src.Options.Codecs, Dictionary: &dictionary}.Open(h.Section(0, -1))
	if err != nil {
		return nil, &source.Error{File: f, Err: err}
	}
	defer s.Close()
	return bytes.Clone(dictionary.Bytes()), nil
}
