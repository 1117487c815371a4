package check

import (
	"fmt"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

// A Severity says whether a finding makes an archive unsound.
type Severity string

// What major crawlers write on purpose is a Warning at most.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Rule is one thing that can be wrong.
type Rule struct {
	Name     string // stable
	Severity Severity
	Section  string // of WARC 1.1, unless it names another document
	Summary  string
}

// Finding returns a finding of r, with a message as from fmt.Sprintf and no place yet.
func (r Rule) Finding(format string, args ...any) Finding {
	return Finding{Rule: r.Name, Severity: r.Severity, Section: r.Section, Message: fmt.Sprintf(format, args...)}
}

var rules []*Rule

// rule adds a rule to the list.
func rule[T ~string](name T, severity Severity, section, summary string) *Rule {
	r := &Rule{Name: string(name), Severity: severity, Section: section, Summary: summary}
	rules = append(rules, r)
	return r
}

// Rules returns every rule.
func Rules() []Rule {
	all := make([]Rule, len(rules))
	for i, r := range rules {
		all[i] = *r
	}
	return all
}

var (
	unreadable   = rule("unreadable", Error, "-", "the file cannot be read")
	empty        = rule("empty", Error, "4", "the file has no record")
	framing      = rule("framing", Error, "4", "a header does not parse, or Content-Length does not lead to a trailer")
	truncated    = rule("truncated", Error, "4", "the file ends inside a record")
	compression  = rule("compression", Error, "RFC 1952", "a member cannot be decoded, or fails its checksum")
	sharedMember = rule("record-per-member", Warning, "D.2", "a compressed member does not hold exactly one record")
	zstdWindow   = rule("zstd-window", Error, "RFC 8878", "a frame is not read: its window is over 16 MiB")
	zstdChecksum = rule("zstd-checksum", Warning, "RFC 8878", "a zstd frame has no checksum")

	// These have the names of the deviations that they report.
	deviations = []*Rule{
		rule(warc.OldVersion, Warning, "4", "the version is 0.17 or 0.18"),
		rule(warc.VersionCase, Error, "4", "the version is not in upper case"),
		rule(warc.OddTrailer, Warning, "4", "too few or too many line ends follow a block"),
		rule(warc.Padding, Warning, "4", "NULs or blank lines stand between records"),
		rule(warc.LineEnding, Error, "4", "a header line does not end in CRLF"),
		rule(warc.BrokenLine, Error, "4", "a value holds a raw line break"),
		rule(warc.OddRecordID, Error, "5.2", "WARC-Record-ID is missing or has no angle brackets"),
		rule(warc.MissingLength, Error, "5.3", "Content-Length is missing"),
		rule(warc.OddDate, Error, "5.4", "WARC-Date is not a UTC timestamp"),
		rule(arc.ShortLength, Warning, "ARC", "a capture is longer than its length says"),
		rule(arc.Truncated, Warning, "ARC", "a capture is shorter than its length says"),
		rule(arc.BadDate, Warning, "ARC", "a date does not exist"),
	}

	unknownType    = rule("unknown-type", Warning, "5.5", "WARC-Type is not one of the standard's")
	fieldMissing   = rule("field-missing", Error, "5", "a field that this type of record must have is absent")
	fieldForbidden = rule("field-forbidden", Error, "5", "a field that this type of record must not have is present")
	fieldRepeated  = rule("field-repeated", Error, "5.1", "a field other than WARC-Concurrent-To is repeated")
	fieldSyntax    = rule("field-syntax", Error, "5", "a value does not have the form of its field")
	fieldUnusual   = rule("field-unusual", Warning, "5", "a field bends the standard in a way that common writers do")
	targetURI      = rule("target-uri", Warning, "5.14", "a target URI breaks RFC 3986")
	attachment     = rule("attachment", Warning, "5.12", "a file:/// record names its page, as Scoop writes it")
	unknownProfile = rule("revisit-profile", Warning, "6.7.1", "a revisit's profile is not one of the standard's")

	blockDigest   = rule("block-digest", Error, "5.8", "the block does not match its digest")
	revisitDigest = rule("block-digest-wget", Warning, "5.8", "a revisit's block digest is that of no bytes")
	payloadDigest = rule("payload-digest", Error, "5.9", "the payload does not match its digest")
	chunkedDigest = rule("payload-digest-chunked", Warning, "5.9", "the payload digest includes the chunk framing")
	digestOfBlock = rule("payload-digest-of-block", Warning, "5.9", "the payload digest is that of the whole block")
	digestUnknown = rule("digest-not-checked", Warning, "5.8", "the algorithm of a digest is unknown")

	duplicateID     = rule("duplicate-id", Error, "5.2", "two records have one ID, and are not copies in two files")
	duplicateWgetID = rule("duplicate-id-wget", Warning, "5.2", "wget's notes on its own run share an ID")
	danglingTarget  = rule("dangling-reference", Warning, "5.7, 5.11, 5.16, 5.21",
		"a field names a record that no input has")
	missingOriginal = rule("missing-original", Warning, "6.7", "the original of a revisit cannot be found")
	segments        = rule("segment", Error, "7", "the segments of a record do not fit together")
	missingSegment  = rule("missing-segment", Warning, "7", "a later segment of a record is in no input")

	httpLength = rule("http-length", Warning, "RFC 9112, 6.2", "the HTTP Content-Length is not that of the body")
	httpCoding = rule("http-coding", Warning, "RFC 9112, 6.1", "the body lacks a coding that its HTTP header names")
	httpBroken = rule("http-message", Warning, "RFC 9112", "the HTTP header is too large, or chunks are cut or broken")
)
