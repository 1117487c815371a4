package repair

import (
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// IsSound reports whether a record that a Reader has accepted without remark can be saved as it is.
// It may still have been altered, or have a length that swallows the records after it.
// A record that is not found sound is for a Salvager to judge.
//
// Each call of open gives the block from its start. For one that is streamed, it
// may give what is left instead: the usual record needs only the first call.
func IsSound(rec *warc.Record, open func() io.Reader) bool {
	if found := verify(rec, open); found != unknown {
		return found == intact
	}
	var f headerFinder
	_, err := io.Copy(&f, open())
	return err == nil && !f.found
}

func holdsHeader(block []byte) bool { return len(versionLines(block)) > 0 }

// A headerFinder looks for a version line in what is written to it.
type headerFinder struct {
	found bool
	tail  []byte // of the bytes so far, in which one may have begun
}

func (f *headerFinder) Write(p []byte) (int, error) {
	f.tail = append(f.tail, p[:min(len(p), longestVersion)]...)
	f.found = f.found || holdsHeader(f.tail) || holdsHeader(p)
	last := f.tail
	if len(p) > longestVersion {
		last = p
	}
	f.tail = append(f.tail[:0], last[max(len(last)-longestVersion, 0):]...)
	return len(p), nil
}

// A finding is what the digests of a record say about its block.
type finding int

const (
	unknown finding = iota // it has none that can be checked
	intact
	altered
)

// blockDigest returns the block digest of rec, which may be nil, if it can be checked.
func blockDigest(rec *warc.Record) (digest.Digest, bool) {
	if rec == nil {
		return digest.Digest{}, false
	}
	d, err := digest.Parse(rec.Header.Get(warc.HeaderBlockDigest))
	if err != nil {
		return d, false
	}
	if rec.Type() == warc.TypeRevisit && d.IsOfNothing() {
		return d, false // wget gives every revisit the digest of no bytes
	}
	return d, true
}

// payloadDigest returns the payload digest of rec, which may be nil, if it has
// no block digest and this one describes the bytes of its own block.
func payloadDigest(rec *warc.Record) (digest.Digest, bool) {
	if _, hasBetter := blockDigest(rec); hasBetter || rec == nil {
		return digest.Digest{}, false
	}
	h := rec.Header
	if rec.Type() == warc.TypeRevisit || h.Has(warc.HeaderSegmentNumber) || h.Has(warc.HeaderTruncated) {
		return digest.Digest{}, false
	}
	d, err := digest.Parse(h.Get(warc.HeaderPayloadDigest))
	return d, err == nil
}

// verify compares a block with its digest or, failing that, with the digest of its payload.
func verify(rec *warc.Record, open func() io.Reader) finding {
	blockSum, hasBlockSum := blockDigest(rec)
	payloadSum, hasPayloadSum := payloadDigest(rec)
	switch {
	case hasBlockSum && matches(blockSum, open()), hasPayloadSum && payloadMatches(rec, open, payloadSum):
		return intact
	case hasBlockSum || hasPayloadSum:
		return altered
	}
	return unknown
}

// payloadMatches allows for all that writers hash: the stored body, the body without its chunks, and the block.
func payloadMatches(rec *warc.Record, open func() io.Reader, want digest.Digest) bool {
	parts := []func(*httpmsg.Message) (io.Reader, error){(*httpmsg.Message).Body, (*httpmsg.Message).Payload}
	for _, part := range parts {
		m, err := httpmsg.New(rec, open())
		if err != nil {
			continue
		}
		r, err := part(m)
		if err == nil && matches(want, r) {
			return true
		}
	}
	return matches(want, open())
}

func matches(want digest.Digest, r io.Reader) bool {
	sum := want.Hasher()
	_, _ = io.Copy(sum, r) // as far as it goes: a failure to read is reported elsewhere
	return want.Equal(sum.Digest())
}
