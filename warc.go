// Package warc reads and writes WARC archives (ISO 28500, versions 1.0 and 1.1).
//
// A [Reader] goes through the records of a plain or gzip archive in order,
// inflating on all cores. An [FS] shows the same archive as a read-only
// directory with one file per record. A [Writer] writes records, and refuses
// any that a Reader would. [Options] holds the settings for reading.
//
// A Reader is strict unless told otherwise. Options.Lenient reads the common
// ways of breaking the standard, and Options.OnDamage goes on after damage.
//
// Package httpmsg reads the HTTP message in a block. Package source reads many
// archives by name, local or remote, and works on their records on all cores.
package warc

import (
	"math"
	"time"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/syntax"
)

// The versions of the standard.
const (
	Version10 = "WARC/1.0"
	Version11 = "WARC/1.1"
)

// The values of WARC-Type that the standard defines.
const (
	TypeWarcinfo     = "warcinfo"
	TypeResponse     = "response"
	TypeResource     = "resource"
	TypeRequest      = "request"
	TypeMetadata     = "metadata"
	TypeRevisit      = "revisit"
	TypeConversion   = "conversion"
	TypeContinuation = "continuation"
)

// knownTypes has the commonest first.
var knownTypes = []string{
	TypeResponse, TypeRequest, TypeMetadata, TypeResource, TypeRevisit, TypeWarcinfo, TypeConversion, TypeContinuation,
}

// A Record is a header and the block that it describes.
type Record struct {
	Version string // "WARC/1.1"; empty means 1.1 when writing
	Header  Header
	Block   []byte
}

// Type returns WARC-Type. The standard's types come in lower case, however they were written.
func (r *Record) Type() string {
	typ := r.Header.Get(HeaderType)
	for _, known := range knownTypes {
		if len(typ) == len(known) && equalFold(typ, known) {
			return known
		}
	}
	return typ
}

// RecordID returns WARC-Record-ID with its angle brackets, as other records refer to it.
func (r *Record) RecordID() string { return r.Header.Get(HeaderRecordID) }

// TargetURI returns WARC-Target-URI, without the angle brackets that some writers add.
func (r *Record) TargetURI() string {
	uri, _ := syntax.CutBrackets(r.Header.Get(HeaderTargetURI))
	return uri
}

// ContentType returns the media type of the block.
func (r *Record) ContentType() string { return r.Header.Get(HeaderContentType) }

// Date returns WARC-Date in UTC. It also understands the dates of a lenient
// Reader, where they name one instant.
func (r *Record) Date() (time.Time, error) {
	date := r.Header.Get(HeaderDate)
	if t, ok := syntax.ParseDate(date); ok {
		return t, nil
	}
	if t, ok := syntax.ParseOddDate(date); ok {
		return t, nil
	}
	return time.Time{}, syntaxf("WARC-Date %s is not a timestamp", syntax.Quote(date))
}

// Options holds the settings for reading. The zero value is the default.
type Options struct {
	// Lenient reads the records that break the standard in one of the common
	// ways listed under [Deviation].
	Lenient bool
	// OnDeviation, if set, is told of each deviation that Lenient lets pass.
	OnDeviation func(*Error)
	// OnDamage, if set, makes reading go on after damage, with the next good
	// record. It is told what was wrong and which bytes were lost.
	OnDamage func(*Error)

	// Workers is the number of cores that inflate; 0 means GOMAXPROCS.
	Workers int
	// MaxBlock is the largest block that is read into memory; 0 means 1 GiB.
	MaxBlock int64
	// Codecs adds compressions. With one for "zstd", .warc.zst files are read.
	Codecs Codecs
}

// Codecs makes decompressors, by their names in HTTP's Content-Encoding.
// Package github.com/go-filesystems/warc/ext/codecs has "zstd" and "br".
// Its functions may be called from several goroutines at once.
type Codecs map[string]func(dictionary []byte) (Decompressor, error)

// A Decompressor is an io.Reader with a method Reset(io.Reader) error, which gives it a stream to decode.
type Decompressor = stream.Decompressor

func (o Options) maxBlock() int64 {
	if o.MaxBlock <= 0 {
		return 1 << 30
	}
	return min(o.MaxBlock, math.MaxInt)
}
