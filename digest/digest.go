// Package digest reads and writes the labelled digests of WARC-Block-Digest
// and WARC-Payload-Digest, such as sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ.
package digest

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"
)

// ErrUnknown is the error of a digest whose algorithm this package lacks.
var ErrUnknown = errors.New("unknown digest algorithm")

var algorithms = map[string]struct {
	size int
	new  func() hash.Hash
}{
	"md5":    {md5.Size, md5.New},
	"sha1":   {sha1.Size, sha1.New},
	"sha224": {sha256.Size224, sha256.New224},
	"sha256": {sha256.Size, sha256.New},
	"sha384": {sha512.Size384, sha512.New384},
	"sha512": {sha512.Size, sha512.New},
}

var errNoLabel = errors.New("digest has no label")

var unpadded = base32.StdEncoding.WithPadding(base32.NoPadding)

// A Digest is the value of a hash. The zero Digest equals no other.
type Digest struct {
	Algorithm string // in lower case, without a hyphen
	Sum       []byte
}

// Parse reads label:value. The length of the value tells Base32, hex and Base64 apart.
func Parse(text string) (Digest, error) {
	label, value, ok := strings.Cut(text, ":")
	if !ok || label == "" {
		return Digest{}, errNoLabel
	}
	d := Digest{Algorithm: strings.ReplaceAll(strings.ToLower(label), "-", "")}
	algorithm, ok := algorithms[d.Algorithm]
	if !ok {
		return Digest{}, fmt.Errorf("%w %q", ErrUnknown, label)
	}
	sum, err := decode(strings.TrimRight(value, "="), algorithm.size)
	if err != nil || len(sum) != algorithm.size {
		return Digest{}, fmt.Errorf("digest is not %s in Base32, hex or Base64", d.Algorithm)
	}
	d.Sum = sum
	return d, nil
}

// decode reads an unpadded value in the notation that has its length for a sum of that size.
// It returns nothing if there is none.
func decode(value string, size int) ([]byte, error) {
	switch len(value) {
	case unpadded.EncodedLen(size):
		return unpadded.DecodeString(strings.ToUpper(value))
	case hex.EncodedLen(size):
		return hex.DecodeString(value)
	case base64.RawStdEncoding.EncodedLen(size):
		if strings.ContainsAny(value, "-_") {
			return base64.RawURLEncoding.DecodeString(value)
		}
		return base64.RawStdEncoding.DecodeString(value)
	}
	return nil, nil
}

// ParseAny is like Parse, and also reads a value without a label, as indexes
// have them. Its length tells the algorithm; where that is in doubt, it is SHA-1.
func ParseAny(text string) (Digest, error) {
	if strings.Contains(text, ":") {
		return Parse(text)
	}
	if text != "" {
		for _, label := range []string{"sha1", "sha256", "md5", "sha512"} {
			if d, err := Parse(label + ":" + text); err == nil {
				return d, nil
			}
		}
	}
	return Digest{}, errNoLabel
}

// String returns the label and the Base32 value.
func (d Digest) String() string { return d.Algorithm + ":" + base32.StdEncoding.EncodeToString(d.Sum) }

// Equal compares the bytes, however they were written.
func (d Digest) Equal(other Digest) bool {
	return len(d.Sum) > 0 && d.Algorithm == other.Algorithm && bytes.Equal(d.Sum, other.Sum)
}

// IsOfNothing reports whether d is the digest of no bytes, which crawlers write for an empty payload or by mistake.
func (d Digest) IsOfNothing() bool {
	_, known := algorithms[d.Algorithm]
	return known && d.Equal(d.Hasher().Digest())
}

// A Hasher computes the digest of what is written to it.
type Hasher struct {
	hash.Hash
	algorithm string
}

// New returns a Hasher for SHA-1, which is what replay tools and indexes expect.
func New() Hasher { return Hasher{sha1.New(), "sha1"} }

// Of returns the SHA-1 of b.
func Of(b []byte) Digest {
	sum := sha1.Sum(b)
	return Digest{"sha1", sum[:]}
}

// Hasher returns a Hasher for the algorithm of d, which must come from this package.
func (d Digest) Hasher() Hasher { return Hasher{algorithms[d.Algorithm].new(), d.Algorithm} }

// Digest returns the digest of the bytes so far.
func (h Hasher) Digest() Digest { return Digest{h.algorithm, h.Sum(nil)} }
