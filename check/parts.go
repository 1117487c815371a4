package check

import (
	"hash"
	"hash/maphash"
	"sync"

	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// parts hashes the parts of a block. The caller asks for the message, may read
// its body, and calls finish. Then it may ask for the hashes.
type parts interface {
	message() (*httpmsg.Message, error)
	finish() error

	blockDigest() digest.Digest // by the algorithm of the block's claim, or else of the payload's
	bodyDigest() digest.Digest  // by that of the payload's claim
	quickHash() uint64          // of a block without a claim
}

// newParts returns the parts of rec's block, for which these digests are claimed. Either may be none.
func newParts(rec *source.Record, o httpmsg.Options, ofBlock, ofPayload digest.Digest) parts {
	likeBlock := ofBlock
	if ofBlock.Sum == nil {
		likeBlock = ofPayload // to recognise a payload digest that is the block's
	}
	if block, ok := rec.Bytes(); ok {
		return &heldParts{rec: rec, block: block, likeBlock: likeBlock, likeBody: ofPayload}
	}
	p := &streamedParts{rec: rec, options: o}
	if likeBlock.Sum != nil {
		p.block = likeBlock.Hasher()
	}
	if ofPayload.Sum != nil {
		p.body = ofPayload.Hasher()
	}
	p.quick.SetSeed(seed)
	return p
}

// heldParts hashes a block in memory where it lies, and only those parts that are asked for.
type heldParts struct {
	rec                 *source.Record
	block               []byte
	headSize            int
	likeBlock, likeBody digest.Digest // give the algorithms
	blockSum            digest.Digest
}

func (p *heldParts) message() (*httpmsg.Message, error) {
	m, err := p.rec.HTTP()
	if err == nil {
		p.headSize = len(m.Head)
	}
	return m, err
}

func (p *heldParts) finish() error     { return nil }
func (p *heldParts) quickHash() uint64 { return maphash.Bytes(seed, p.block) }

func (p *heldParts) blockDigest() digest.Digest {
	if p.blockSum.Sum == nil {
		p.blockSum = sumLike(p.likeBlock, p.block)
	}
	return p.blockSum
}

func (p *heldParts) bodyDigest() digest.Digest {
	if p.headSize == 0 && p.likeBody.Algorithm == p.likeBlock.Algorithm {
		return p.blockDigest()
	}
	return sumLike(p.likeBody, p.block[p.headSize:])
}

func sumLike(d digest.Digest, b []byte) digest.Digest {
	h := d.Hasher()
	h.Write(b)
	return h.Digest()
}

// streamedParts hashes a long block as it is read, so that one pass serves every digest.
// Large pieces are hashed on other cores while more of the block is inflated.
type streamedParts struct {
	rec         *source.Record
	options     httpmsg.Options
	block, body digest.Hasher // zero where there is nothing to compare
	quick       maphash.Hash
	headLeft    int // bytes still to come before the body

	piece   []byte // a copy of what is being hashed elsewhere
	hashing sync.WaitGroup
}

func (p *streamedParts) message() (*httpmsg.Message, error) {
	m, err := p.options.New(p.rec.Record, p)
	if err == nil {
		p.headLeft = len(m.Head)
	}
	return m, err
}

func (p *streamedParts) Peek(n int) ([]byte, error) { return p.rec.Peek(n) }

func (p *streamedParts) Read(b []byte) (int, error) {
	n, err := p.rec.Read(b)
	p.hash(b[:n])
	return n, err
}

func (p *streamedParts) Write(b []byte) (int, error) {
	p.hash(b)
	return len(b), nil
}

func (p *streamedParts) hash(b []byte) {
	p.hashing.Wait()
	aside := len(b) >= 64<<10
	if aside {
		p.piece = append(p.piece[:0], b...)
		b = p.piece
	}
	feed := func(h hash.Hash, b []byte) {
		switch {
		case h == nil:
		case aside:
			p.hashing.Go(func() { h.Write(b) })
		default:
			h.Write(b)
		}
	}
	head := min(p.headLeft, len(b))
	p.headLeft -= head
	feed(p.block.Hash, b)
	feed(p.body.Hash, b[head:])
	_, _ = p.quick.Write(b) // it never fails
}

func (p *streamedParts) finish() error {
	_, err := p.rec.WriteTo(p)
	p.hashing.Wait()
	return err
}

func (p *streamedParts) blockDigest() digest.Digest { return p.block.Digest() }
func (p *streamedParts) bodyDigest() digest.Digest  { return p.body.Digest() }
func (p *streamedParts) quickHash() uint64          { return p.quick.Sum64() }
