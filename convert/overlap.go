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
// Two full records are compared by their bytes. A revisit has only its digest to go by.
type overlap struct {
	kept                     []payloadKeys
	droppedContents          keySet
	droppedDigests           keySet
	droppedDigestsOfRevisits keySet
}

// payloadKeys stand for the payload of a capture. A revisit has no content. Both are 0 if there is no payload.
type payloadKeys struct{ content, digest key }

// payloadKeysOf reads the block of rec, if that is streamed.
func payloadKeysOf(rec *source.Record) (keys payloadKeys, _ error) {
	if !rec.HasPayload() {
		return keys, nil
	}
	stated, err := digest.Parse(rec.Header.Get(warc.HeaderPayloadDigest))
	isStated := err == nil
	if isRevisit(rec) {
		if isStated && !stated.Equal(stated.Hasher().Digest()) {
			keys.digest = keyOf(string(stated.Sum))
		}
		return keys, nil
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
		return keys, err
	}
	if !isStated {
		stated = computed.Digest()
	}
	return payloadKeys{content: key(content.Sum64()), digest: keyOf(string(stated.Sum))}, nil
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

func (o *overlap) add(keys payloadKeys, kept bool) {
	switch {
	case keys == payloadKeys{}:
	case kept:
		o.kept = append(o.kept, keys)
	case keys.content == 0:
		o.droppedDigestsOfRevisits = append(o.droppedDigestsOfRevisits, keys.digest)
	default:
		o.droppedContents = append(o.droppedContents, keys.content)
		o.droppedDigests = append(o.droppedDigests, keys.digest)
	}
}

func (o *overlap) count() (n int) {
	slices.Sort(o.droppedContents)
	slices.Sort(o.droppedDigests)
	slices.Sort(o.droppedDigestsOfRevisits)
	for _, keys := range o.kept {
		isRevisitOfDropped := keys.content == 0 && o.droppedDigests.has(keys.digest)
		if isRevisitOfDropped || o.droppedContents.has(keys.content) || o.droppedDigestsOfRevisits.has(keys.digest) {
			n++
		}
	}
	return n
}
