package convert

import (
	"errors"
	"hash/maphash"
	"io"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// An overlap counts the kept captures that have the payload of a dropped one.
// After a takedown, those are the copies that remain under other URLs.
//
// Two full records are compared by their bytes. A revisit goes by its digest, which a 304 may lack,
// and by whether it loses its original.
type overlap struct {
	kept                     list[payloadKeys]
	droppedContents          keySet
	droppedDigests           keySet
	droppedDigestsOfRevisits keySet
}

// payloadKeys stand for the payload of a capture. All are 0 if there is none.
type payloadKeys struct {
	Content, Digest key // a revisit has no content
	Revisit         key // the place of a kept revisit
}

// payloadKeysOf also returns the digest, if it had to compute that. It reads the block of rec, if that is streamed.
func payloadKeysOf(rec *source.Record) (keys payloadKeys, computedDigest string, _ error) {
	if !rec.HasPayload() {
		return keys, "", nil
	}
	stated, err := digest.Parse(rec.Header.Get(warc.HeaderPayloadDigest))
	isStated := err == nil
	if isRevisit(rec) {
		if isStated && !stated.IsOfNothing() {
			keys.Digest = keyOf(string(stated.Sum))
		}
		return keys, "", nil
	}

	var content maphash.Hash
	content.SetSeed(seed)
	var sums io.Writer = &content
	computed := digest.New()
	if !isStated {
		sums = io.MultiWriter(&content, computed)
	}
	size, err := copyPayload(sums, rec)
	if err != nil || size == 0 {
		return keys, "", err
	}
	if !isStated {
		stated = computed.Digest()
		computedDigest = stated.String()
	}
	return payloadKeys{Content: key(content.Sum64()), Digest: keyOf(string(stated.Sum))}, computedDigest, nil
}

// copyPayload writes as much of the payload of rec as there is.
func copyPayload(w io.Writer, rec *source.Record) (size int64, _ error) {
	m, err := httpmsg.New(withBlock(rec))
	if err != nil {
		return 0, err
	}
	payload, err := m.Payload()
	if err == nil {
		size, err = io.Copy(w, payload)
	}
	if errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) {
		return size, nil
	}
	return size, err
}

// withBlock returns rec in the form that httpmsg.New takes. Only a streamed block is consumed by reading it.
func withBlock(rec *source.Record) (*warc.Record, io.Reader) {
	block, inMemory := rec.Bytes()
	if !inMemory {
		return rec.Record, rec
	}
	return &warc.Record{Version: rec.Version, Header: rec.Header, Block: block}, nil
}

func (o *overlap) add(keys payloadKeys, kept bool) error {
	switch {
	case keys == payloadKeys{}:
	case kept:
		return o.kept.add(keys)
	case keys.Content == 0:
		o.droppedDigestsOfRevisits = append(o.droppedDigestsOfRevisits, keys.Digest)
	default:
		o.droppedContents = append(o.droppedContents, keys.Content)
		o.droppedDigests = append(o.droppedDigests, keys.Digest)
	}
	return nil
}

// count takes the places of the revisits that lose their original.
func (o *overlap) count(orphaned keySet) (n int, err error) {
	slices.Sort(o.droppedContents)
	slices.Sort(o.droppedDigests)
	slices.Sort(o.droppedDigestsOfRevisits)
	err = o.kept.each(func(keys payloadKeys) error {
		isRevisitOfDropped := keys.Content == 0 && (o.droppedDigests.has(keys.Digest) || orphaned.has(keys.Revisit))
		if isRevisitOfDropped || o.droppedContents.has(keys.Content) || o.droppedDigestsOfRevisits.has(keys.Digest) {
			n++
		}
		return nil
	})
	o.droppedContents, o.droppedDigests, o.droppedDigestsOfRevisits = nil, nil, nil
	return n, err
}
