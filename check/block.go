package check

import (
	"errors"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// This file compares a block with its digests. Three parts of it are hashed:
//
//	block     all of it
//	body      what follows the HTTP header
//	payload   the body without its chunk framing; most often that is the body
//
// The standard's payload digest is of the last, but real writers take each of the three.

// A claim is a digest that a header states. The zero value is none that can be checked.
type claim struct {
	digest.Digest
	field, text string
}

func (c claim) isSet() bool { return c.Sum != nil }

// claimIn returns the digest in a field. One that can match no data breaks the given rule.
func (x *inspection) claimIn(field string, rule *Rule) claim {
	text := x.rec.Header.Get(field)
	if !isDigest(text) {
		return claim{} // it is absent, or checkFields has reported it
	}
	d, err := digest.Parse(text)
	switch {
	case err == nil:
		return claim{d, field, text}
	case errors.Is(err, digest.ErrUnknown):
		x.add(digestUnknown, "", text, "%s is not checked: %v", field, err)
	default:
		x.add(rule, text, "", "%s %.200q can match no data: %v", field, text, err)
	}
	return claim{}
}

// checkBlock reads the block to its end. If no digest in the header vouches
// for the block, it returns a quick hash of it. Its error is that of the archive.
func (x *inspection) checkBlock(o httpmsg.Options) (quickHash uint64, _ error) {
	ofBlock := x.claimIn(warc.HeaderBlockDigest, blockDigest)
	var ofPayload claim
	if x.holdsWholeBody() {
		ofPayload = x.claimIn(warc.HeaderPayloadDigest, payloadDigest)
	}
	block := newParts(x.rec, o, ofBlock.Digest, ofPayload.Digest)

	m, err := block.message()
	if errors.Is(err, httpmsg.ErrBody) {
		x.add(httpBroken, "", "", "%v", err)
		m, ofPayload = new(httpmsg.Message), claim{}
	} else if err != nil {
		return 0, err
	}
	var unchunked digest.Digest
	if m.StartLine != "" && x.holdsWholeBody() {
		x.checkHTTP(m)
		unchunked, err = x.checkChunks(m, ofPayload)
		if err != nil {
			return 0, err
		}
	}
	if err := block.finish(); err != nil {
		return 0, err
	}

	if ofBlock.isSet() {
		x.checkBlockDigest(ofBlock, block.blockDigest())
	}
	if ofPayload.isSet() {
		x.checkPayloadDigest(ofPayload, unchunked, block)
	}
	if ofBlock.isSet() {
		return 0, nil
	}
	return block.quickHash(), nil
}

// holdsWholeBody reports that the record is no revisit or segment, whose payload is not in its block.
func (x *inspection) holdsWholeBody() bool {
	return x.typ != warc.TypeRevisit && !x.rec.Header.Has(warc.HeaderSegmentNumber)
}

// checkChunks reads a body that is in chunks, and returns the digest of its payload if one is claimed.
func (x *inspection) checkChunks(m *httpmsg.Message, want claim) (digest.Digest, error) {
	if !m.Chunked() {
		return digest.Digest{}, nil
	}
	payload, err := m.Payload()
	if err != nil {
		return digest.Digest{}, err
	}
	var sum digest.Digest
	if want.isSet() {
		h := want.Hasher()
		_, err = io.Copy(h.Hash, payload)
		sum = h.Digest()
	} else {
		_, err = io.Copy(io.Discard, payload)
	}
	if !errors.Is(err, httpmsg.ErrBody) {
		return sum, err
	}
	if !x.isTruncated() {
		x.add(httpBroken, "", "", "%v", err)
	}
	return sum, nil
}

func (x *inspection) checkBlockDigest(want claim, got digest.Digest) {
	switch {
	case want.Equal(got):
		x.verified++
	case x.typ == warc.TypeRevisit && want.IsOfNothing():
		x.add(revisitDigest, want.text, got.String(), "%s is that of no bytes, as wget writes it", want.field)
	default:
		x.addMismatch(blockDigest, want, got)
	}
}

// checkPayloadDigest takes the digest of the payload if the body is in chunks, and otherwise none.
func (x *inspection) checkPayloadDigest(want claim, payload digest.Digest, block parts) {
	if payload.Sum == nil {
		payload = block.bodyDigest()
	}
	switch {
	case want.Equal(payload):
	case want.Equal(block.bodyDigest()):
		x.add(chunkedDigest, payload.String(), want.text, "%s includes the chunk framing", want.field)
	case want.Equal(block.blockDigest()):
		x.add(digestOfBlock, payload.String(), want.text, "%s is that of the whole block", want.field)
	default:
		x.addMismatch(payloadDigest, want, payload)
		return
	}
	x.verified++
}

func (x *inspection) addMismatch(rule *Rule, want claim, got digest.Digest) {
	x.add(rule, want.text, got.String(), "%s is %v, but the data has %v", want.field, want.Digest, got)
}
