package capture

import (
	"io"

	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A likeness is how a record's payload compares with the revisit's digest.
type likeness int

const (
	otherPayload likeness = iota
	samePart              // the digest is that of the bytes which an incomplete capture has
	sameWhole
)

// compare consumes nothing of rec.
func (s *search) compare(rec *source.Record) likeness {
	stated := digestOf(rec.Record)
	isComparable := stated.algorithm == s.digest.algorithm || !s.digest.known
	if !holdsPayload(rec) || isComparable && stated != s.digest {
		return otherPayload
	}
	stored, err := s.newMessage(s.ctx, rec)
	if err != nil {
		s.failure = err
		return otherPayload
	}
	result := sameWhole
	if !isComparable {
		result = s.hash(stored, (*httpmsg.Message).Payload)
	}
	if result == otherPayload { // many crawlers hash the chunk framing too
		result = s.hash(stored, (*httpmsg.Message).Body)
	}
	if m, err := rec.HTTP(); err != nil || stored.shortfall(m) != "" {
		return min(result, samePart)
	}
	return result
}

func (s *search) hash(stored *message, part func(*httpmsg.Message) (io.Reader, error)) likeness {
	stored.reserved = true
	defer stored.release()
	m, err := stored.open()
	if err != nil {
		return otherPayload
	}
	r, err := part(m)
	if err != nil {
		return otherPayload
	}
	sum := s.digest.hasher()
	_, err = io.Copy(sum.Hash, r)
	switch {
	case knownDigest(sum.Digest()) != s.digest:
		return otherPayload
	case err != nil:
		return samePart
	}
	return sameWhole
}
