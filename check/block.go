package check

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// A peeker is a block, in memory or still in its file.
type peeker interface {
	io.Reader
	io.WriterTo
	Peek(n int) ([]byte, error)
}

// A tap hashes a block and its body as they are read, so that one pass serves every digest.
type tap struct {
	src         peeker
	block, body digest.Hasher // zero where there is nothing to compare
	head        int           // bytes still to come before the body

	// A long block is hashed on other cores while more of it is inflated.
	parallel bool
	held     []byte
	hashing  sync.WaitGroup
}

func (t *tap) Write(p []byte) (int, error) {
	t.hashing.Wait()
	aside := t.parallel && len(p) >= 64<<10
	if aside {
		t.held = append(t.held[:0], p...)
		p = t.held
	}
	n := min(t.head, len(p))
	t.head -= n
	t.feed(t.block, p, aside)
	t.feed(t.body, p[n:], aside)
	return len(p), nil
}

func (t *tap) feed(h digest.Hasher, p []byte, aside bool) {
	switch {
	case h.Hash == nil:
	case aside:
		t.hashing.Go(func() { h.Write(p) })
	default:
		h.Write(p)
	}
}

func (t *tap) Peek(n int) ([]byte, error) { return t.src.Peek(n) }

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.src.Read(p)
	_, _ = t.Write(p[:n])
	return n, err
}

// wanted returns the digest in a field, if it can be checked, and a Hasher for it.
func (x *inspection) wanted(name string, rule *Rule) (digest.Digest, digest.Hasher) {
	value := x.rec.Header.Get(name)
	if !isDigest(value) {
		return digest.Digest{}, digest.Hasher{}
	}
	d, err := digest.Parse(value)
	if errors.Is(err, digest.ErrUnknown) {
		x.add(digestUnknown, "", value, "%s is not checked: %v", name, err)
	} else if err != nil {
		x.add(rule, value, "", "%s %.200q can match no data: %v", name, value, err)
	}
	if err != nil {
		return d, digest.Hasher{}
	}
	return d, d.Hasher()
}

// checkBlock reads the block. Its error is that of the archive.
func (x *inspection) checkBlock(block peeker, codecs warc.Codecs) error {
	h, t := x.rec.Header, &tap{src: block, parallel: x.streamed}
	var wantBlock, wantPayload digest.Digest
	wantBlock, t.block = x.wanted(warc.HeaderBlockDigest, blockDigest)
	// The payload of a revisit or a segment is not in this block.
	whole := x.rec.Type() != warc.TypeRevisit && !h.Has(warc.HeaderSegmentNumber)
	if whole {
		wantPayload, t.body = x.wanted(warc.HeaderPayloadDigest, payloadDigest)
	}
	if t.block.Hash == nil && t.body.Hash != nil {
		t.block = wantPayload.Hasher() // to recognise a payload digest that is the block's
	}

	m, err := httpmsg.Options{Codecs: codecs}.New(x.rec, t)
	if _, damage := errors.AsType[*warc.Error](err); damage {
		return err
	} else if err != nil {
		x.add(httpBroken, "", "", "%v", err)
		m, t.body, whole = &httpmsg.Message{}, digest.Hasher{}, false
	}
	t.head = len(m.Head)
	payload := t.body
	if whole && m.StartLine != "" {
		if payload, err = x.checkHTTP(m, wantPayload, t.body); err != nil {
			return err
		}
	}
	_, err = block.WriteTo(t)
	if t.hashing.Wait(); err != nil {
		return err
	}

	if wantBlock.Sum != nil {
		x.compare(blockDigest, warc.HeaderBlockDigest, wantBlock, t.block.Digest())
	}
	switch {
	case t.body.Hash == nil:
	case wantPayload.Equal(payload.Digest()):
		x.verified++
	case wantPayload.Equal(t.body.Digest()):
		x.verified++
		x.add(chunkedDigest, payload.Digest().String(), h.Get(warc.HeaderPayloadDigest), "WARC-Payload-Digest includes the chunk framing")
	case t.block.Hash != nil && wantPayload.Equal(t.block.Digest()):
		x.verified++
		x.add(digestOfBlock, payload.Digest().String(), h.Get(warc.HeaderPayloadDigest), "WARC-Payload-Digest is that of the whole block")
	default:
		x.compare(payloadDigest, warc.HeaderPayloadDigest, wantPayload, payload.Digest())
	}
	return nil
}

func (x *inspection) compare(rule *Rule, name string, want, got digest.Digest) {
	if want.Equal(got) {
		x.verified++
		return
	}
	x.add(rule, x.rec.Header.Get(name), got.String(), "%s is %v, but the data has %v", name, want, got)
}

// checkHTTP compares the headers with the body. It returns the Hasher of the
// payload, which is that of the body unless there is a transfer coding.
func (x *inspection) checkHTTP(m *httpmsg.Message, want digest.Digest, body digest.Hasher) (digest.Hasher, error) {
	for _, name := range m.Misdescribed() {
		x.add(httpCoding, m.Header.Get(name), "", "%s is %.200q, but the body is stored decoded", name, m.Header.Get(name))
	}
	cut, size := x.rec.Header.Has(warc.HeaderTruncated), x.at.Size-int64(len(m.Head))
	if !m.Chunked() {
		declared := m.Header.Get("Content-Length")
		// With no body at all, it may be the answer to HEAD, or a 304.
		if n, err := strconv.ParseInt(declared, 10, 64); declared != "" && (err != nil || n != size) && !cut && (size > 0 || m.Status == "200" || m.Method != "") {
			x.add(httpLength, declared, fmt.Sprint(size), "HTTP Content-Length is %.40q, but the body has %d bytes", declared, size)
		}
		return body, nil
	}
	sum, out := body, io.Discard
	if body.Hash != nil {
		sum = want.Hasher()
		out = sum
	}
	payload, err := m.Payload()
	if err == nil {
		_, err = io.Copy(out, payload)
	}
	if errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) {
		if !cut {
			x.add(httpBroken, "", "", "%v", err)
		}
		return sum, nil
	}
	return sum, err
}
