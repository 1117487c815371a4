// Package httpmsg reads the HTTP request or response in a record's block.
//
// A server's bad HTTP is legal WARC content, so nothing in a message's head is
// refused, and headers that misdescribe the body are not believed.
package httpmsg

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

const maxHead = 1 << 20

// A Message is a block seen as HTTP. If the block holds none, as with DNS,
// HTTP/0.9 or a resource record, StartLine is empty and it is all payload.
//
// The body can be read once, through one of Body, Payload and Decoded, whose
// readers also have a method WriteTo. DecodedBytes does not count as a reading.
type Message struct {
	StartLine string
	Proto     string
	Status    string // of a response: its final code as written, such as "200"
	Reason    string
	Method    string // of a request
	Target    string

	// Header holds every line in order. One without a colon has an empty name.
	Header warc.Header
	// Head is all that is stored before the body, interim responses included.
	Head string

	opts   Options
	record *warc.Record
	block  peeker // from the start of Head; nil if the block is in memory
	body   []byte // if the block is in memory
	taken  bool   // the body has been handed out

	chunked, chunkedKnown bool
}

// A peeker looks ahead as a warc.Reader does.
type peeker interface {
	io.Reader
	Peek(n int) ([]byte, error)
}

// Options holds the settings for decoding. The zero value is the default.
type Options struct {
	// Codecs adds content codings to gzip and deflate.
	Codecs warc.Codecs
	// MaxDecoded is the most that a compressed body may decode to; 0 means 8 GiB.
	MaxDecoded int64
}

var (
	errNoBlock = errors.New("httpmsg: the record has no block: after NextHeader, pass the Reader to New instead of nil")
	errSpent   = errors.New("httpmsg: the block has been read already: " +
		"after Next, pass nil to New instead of the Reader")

	errLargeHead = fmt.Errorf("%w cannot be reached: the header is larger than the limit of 1 MiB: %w",
		ErrBody, warc.ErrTooLarge)
)

// New parses the head of the message in rec. The block is read from block, or
// is rec.Block if that is nil. From a *warc.Reader nothing is consumed until
// the body is read, so the record can still be copied.
func New(rec *warc.Record, block io.Reader) (*Message, error) { return Options{}.New(rec, block) }

// New is like the function [New], with these settings.
func (o Options) New(rec *warc.Record, block io.Reader) (*Message, error) {
	if block == nil {
		if rec.Block == nil && declaredSize(rec) > 0 {
			return nil, errNoBlock
		}
		return o.Parse(rec, rec.Block)
	}
	m := o.newMessage(rec)
	m.block = withPeek(block)
	if b, err := m.block.Peek(1); len(b) == 0 && err == nil && declaredSize(rec) > 0 {
		return nil, errSpent
	}
	if !mayHoldHTTP(rec) {
		return m, nil
	}
	for n := 2 << 10; ; n = min(8*n, maxHead+1) {
		b, err := m.block.Peek(n)
		if err != nil {
			return nil, err
		}
		if m.parseHead(b, len(b) < n) {
			return m, nil
		}
		if n > maxHead {
			return nil, errLargeHead
		}
	}
}

// Parse is like New for a block in memory, which must not change while the body is in use.
// The fields of the Message are copies.
func (o Options) Parse(rec *warc.Record, block []byte) (*Message, error) {
	m := o.newMessage(rec)
	if mayHoldHTTP(rec) && !m.parseHead(block, len(block) <= maxHead) {
		return nil, errLargeHead
	}
	m.body = block[len(m.Head):]
	return m, nil
}

func (o Options) newMessage(rec *warc.Record) *Message {
	o.MaxDecoded = cmp.Or(o.MaxDecoded, 8<<30)
	return &Message{opts: o, record: rec}
}

func withPeek(r io.Reader) peeker {
	_, isBufio := r.(io.ByteScanner) // the Peek of a bufio.Reader is limited
	if p, ok := r.(peeker); ok && !isBufio {
		return p
	}
	return spool.NewPeeker(nil, r)
}

// declaredSize returns the size of the block by the record's header, or -1.
func declaredSize(rec *warc.Record) int64 {
	size, err := strconv.ParseUint(rec.Header.Get(warc.HeaderContentLength), 10, 63)
	if err != nil {
		return -1
	}
	return int64(size)
}

// parseHead parses the head if b holds all of it, or is the whole block, and reports whether it did.
func (m *Message) parseHead(b []byte, whole bool) bool {
	start, end, complete := findHead(b[:min(len(b), maxHead)], m.record.Type() == warc.TypeRequest)
	if !complete && !whole {
		return false
	}
	m.parse(string(b[:end]), start)
	return true
}

func mayHoldHTTP(rec *warc.Record) bool {
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeRequest, warc.TypeRevisit, "x-response-reference":
		return hasPrefixFold(rec.ContentType(), "application/http") || uri.Split(rec.TargetURI()).IsHTTP()
	}
	return false
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// findHead returns where the final start line and the body begin in b.
// Unless complete is set, more bytes could change the answer.
func findHead(b []byte, request bool) (start, end int, complete bool) {
	var m Message
	for next := 0; ; next = end {
		rest := bytes.TrimLeft(b[next:], "\r\n")
		line, _, whole := bytes.Cut(rest, []byte("\n"))
		if !m.parseStartLine(string(line[:min(len(line), 64)]), request) {
			return start, end, whole || len(line) >= 64
		}
		start, end = len(b)-len(rest), len(b)-len(rest)
		closed := false
		for line := range bytes.Lines(rest) {
			end += len(line)
			closed = len(line) <= 3 && line[len(line)-1] == '\n' && isBlank(line)
			if closed {
				break
			}
		}
		if interim := len(m.Status) == 3 && m.Status[0] == '1' && m.Status != "101"; !closed || !interim {
			return start, end, closed
		}
	}
}

func (m *Message) parseStartLine(line string, request bool) bool {
	line = strings.TrimRight(line, "\r\n")
	first, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimLeft(rest, " ")
	if request {
		if first == "" || rest == "" || strings.Trim(first, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != "" {
			return false
		}
		m.Method, m.Target = first, rest
		if i := strings.LastIndex(rest, " HTTP/"); i >= 0 {
			m.Target, m.Proto = rest[:i], rest[i+1:]
		}
	} else {
		reason := strings.TrimLeft(rest, "0123456789")
		status := rest[:len(rest)-len(reason)]
		if !hasPrefixFold(first, "HTTP/") && (first != "HTTP" && first != "ICY" || status == "") {
			return false
		}
		m.Proto, m.Status, m.Reason = first, status, strings.TrimSpace(reason)
	}
	m.StartLine = line
	return true
}

func (m *Message) parse(head string, start int) {
	m.Head = head
	first, fields, _ := strings.Cut(head[start:], "\n")
	m.parseStartLine(first, m.record.Type() == warc.TypeRequest)
	m.Header = make(warc.Header, 0, strings.Count(fields, "\n"))
	for fields != "" {
		// A field runs on over the lines that start with white space.
		end := 0
		for end == 0 || end < len(fields) && (fields[end] == ' ' || fields[end] == '\t') {
			line, _, _ := strings.Cut(fields[end:], "\n")
			end = min(end+len(line)+1, len(fields))
		}
		line := textproto.TrimString(fields[:end])
		fields = fields[end:]
		if line == "" {
			continue
		}
		if strings.Contains(line, "\n") {
			line = strings.Join(strings.Fields(line), " ")
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			name, value = "", line
		}
		m.Header.Add(textproto.TrimString(name), textproto.TrimString(value))
	}
}

// MediaType returns the type of the payload as written, without parameters.
// For a block that holds no HTTP, it comes from the record's header.
func (m *Message) MediaType() string {
	value := m.Header.Get("Content-Type")
	if m.StartLine == "" && !hasPrefixFold(m.record.ContentType(), "application/http") {
		value = m.record.ContentType()
	}
	if i := strings.IndexAny(value, "; \t"); i >= 0 {
		return value[:i]
	}
	return value
}
