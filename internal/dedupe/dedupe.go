// Package dedupe holds the one rule of deduplication: which payloads qualify,
// when two are the same, and how a revisit is written and made whole again.
// Where the earlier payloads are remembered is up to the caller.
//
// The rule serves replay tools too. pywb joins a revisit's HTTP header to the
// stored body of the original, which it finds by URI and by the text of its
// digest. So two records are paired only if they agree on their codings, and a
// revisit spells the digest as its original does.
package dedupe

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// MinSize is the smallest payload that is worth the fields which a revisit adds.
const MinSize = 512

// A Key is equal for two payloads if one can stand in for the other. It is a
// SHA-256 of the bytes themselves: digest fields can be wrong, and files with
// the same SHA-1 exist on the web.
type Key [sha256.Size]byte

// A Payload describes the payload of a record that qualifies.
type Payload struct {
	Key  Key
	Head string // the HTTP status line and header before it, if any
	Size int64  // without chunking

	// digest is what a revisit must say to find this record, or "" if the record's own field is wrong.
	digest string
}

// Qualifies reports whether the header of rec allows it to be a revisit or an original.
func Qualifies(rec *warc.Record) bool {
	if typ := rec.Type(); typ != warc.TypeResponse && typ != warc.TypeResource {
		return false
	}
	// These mark a payload that is not whole, or would be overwritten in a revisit.
	for _, name := range [...]string{
		warc.HeaderTruncated, warc.HeaderSegmentNumber, warc.HeaderProfile,
		warc.HeaderRefersTo, warc.HeaderRefersToTargetURI, warc.HeaderRefersToDate,
	} {
		if rec.Header.Has(name) {
			return false
		}
	}
	return rec.RecordID() != "" && rec.TargetURI() != ""
}

// Examine hashes the payload of rec, whose block it reads from block, or from
// rec.Block if that is nil. It returns nil for a payload that must be left
// alone: one that is small, a part of a file, cut short, or in odd chunks.
func Examine(rec *warc.Record, block io.Reader) (*Payload, error) {
	if !Qualifies(rec) {
		return nil, nil
	}
	p, err := examine(rec, block)
	if errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) {
		return nil, nil
	}
	return p, err
}

func examine(rec *warc.Record, block io.Reader) (*Payload, error) {
	m, err := httpmsg.New(rec, block)
	if err != nil || !hasPlainBody(m) {
		return nil, err
	}
	chunked := m.Chunked()
	if chunked && rec.Header.Has(arc.HeaderFile) {
		return nil, nil // with other chunks, the ARC file could never be restored
	}
	declared := rec.Header.Get(warc.HeaderPayloadDigest)
	claim, claimErr := digest.Parse(declared)
	sums := newSums(claim)
	sums.key.Write(fmt.Appendf(nil, "%q\n", pairing(rec, m, chunked)))
	if chunked && block == nil {
		sums.heldBody = rec.Block[len(m.Head):]
	}
	size, err := sums.read(rec, m, chunked)
	if err != nil {
		return nil, err
	}
	if size < MinSize || chunked && !sums.end.isLastChunk() || !chunked && isCut(m, size) {
		return nil, nil
	}

	p := &Payload{Head: m.Head, Size: size}
	sums.key.Sum(p.Key[:0])
	switch {
	case declared == "":
		p.digest = sums.bodyDigest().String() // as an index has it
	case claimErr == nil && (claim.Equal(sums.payload.Digest()) || claim.Equal(sums.bodyDigest())):
		p.digest = declared
	}
	return p, nil
}

// hasPlainBody reports whether the body is a whole file, with no transfer coding but chunking.
func hasPlainBody(m *httpmsg.Message) bool {
	transfer := codings(m, "Transfer-Encoding")
	return m.Status != "206" && m.Status != "304" && (transfer == "" || transfer == "chunked" || transfer == "identity")
}

func codings(m *httpmsg.Message, field string) string {
	return strings.ToLower(strings.Join(m.Header.Values(field), ","))
}

// pairing lists what two records must agree on, besides the payload.
func pairing(rec *warc.Record, m *httpmsg.Message, chunked bool) []string {
	if m.Head == "" {
		// Such a revisit has no block, so only its original tells what it was.
		return []string{rec.Type(), rec.ContentType()}
	}
	return []string{codings(m, "Transfer-Encoding"), codings(m, "Content-Encoding"), strconv.FormatBool(chunked)}
}

// isCut reports whether the HTTP header promises more than there is.
func isCut(m *httpmsg.Message, size int64) bool {
	promised, err := strconv.ParseInt(m.Header.Get("Content-Length"), 10, 64)
	return err == nil && promised > size
}

// sums holds the hashes that one reading of a body gives.
type sums struct {
	key digest.Hasher
	// These use the algorithm of the record's own field, which many writers compute with the chunking left in.
	payload, body digest.Hasher
	end           tail
	// heldBody is a chunked body that is in memory. It is hashed only if the payload's hash does not settle the matter.
	heldBody []byte
}

func newSums(claim digest.Digest) *sums {
	if claim.Algorithm == "" {
		claim.Algorithm = "sha1"
	}
	return &sums{key: digest.Digest{Algorithm: "sha256"}.Hasher(), payload: claim.Hasher(), body: claim.Hasher()}
}

// read hashes the body of m, and returns the size of its payload.
func (s *sums) read(rec *warc.Record, m *httpmsg.Message, chunked bool) (_ int64, err error) {
	var payload io.Reader
	switch {
	case !chunked:
		s.body = s.payload
		payload, err = m.Body()
	case s.heldBody != nil:
		_, _ = s.end.Write(s.heldBody) // it does not fail
		payload, err = m.Payload()
	default:
		payload, err = s.unchunk(rec, m)
	}
	if err != nil {
		return 0, err
	}
	return io.Copy(io.MultiWriter(s.key, s.payload), payload)
}

// bodyDigest returns the hash of the body as it is stored.
func (s *sums) bodyDigest() digest.Digest {
	s.body.Write(s.heldBody)
	s.heldBody = nil
	return s.body.Digest()
}

// unchunk returns the payload of a streamed message, and hashes its body as that is read.
func (s *sums) unchunk(rec *warc.Record, m *httpmsg.Message) (io.Reader, error) {
	body, err := m.Body()
	if err != nil {
		return nil, err
	}
	block := io.MultiReader(strings.NewReader(m.Head), io.TeeReader(body, io.MultiWriter(s.body, &s.end)))
	again, err := httpmsg.New(&warc.Record{Header: rec.Header}, block)
	if err != nil {
		return nil, err
	}
	return again.Payload()
}

// A tail keeps the last bytes that are written to it.
type tail [24]byte

func (t *tail) Write(p []byte) (int, error) {
	last := p[max(0, len(p)-len(t)):]
	copy(t[:], t[len(last):])
	copy(t[len(t)-len(last):], last)
	return len(p), nil
}

// isLastChunk reports whether the body ends with its last chunk. Trailer fields would be lost in a revisit.
func (t *tail) isLastChunk() bool {
	rest, ok := bytes.CutSuffix(t[:], []byte("0\r\n\r\n"))
	return ok && bytes.HasSuffix(bytes.TrimRight(rest, "0"), []byte("\n"))
}
