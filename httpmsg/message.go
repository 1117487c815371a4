// Package httpmsg reads the HTTP request or response in a record's block.
//
// A server's bad HTTP is legal WARC content, so nothing in a message's head is
// refused, and headers that misdescribe the body are not believed.
package httpmsg

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/textproto"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

const maxHead = 1 << 20

// A Message is a block seen as HTTP. If the block holds none, as with DNS,
// HTTP/0.9 or a resource record, StartLine is empty and it is all payload.
//
// The body can be read once, through one of Body, Payload and Decoded.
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
	block  peeker
	unread int // bytes of Head that are still in block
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

// New parses the head of the message in rec. The block is read from block, or
// is rec.Block if that is nil. From a *warc.Reader nothing is consumed until
// the body is read, so the record can still be copied.
func New(rec *warc.Record, block io.Reader) (*Message, error) { return Options{}.New(rec, block) }

// New is like the function [New], with these settings.
func (o Options) New(rec *warc.Record, block io.Reader) (*Message, error) {
	o.MaxDecoded = cmp.Or(o.MaxDecoded, 8<<30)
	m := &Message{opts: o, record: rec}
	switch b := block.(type) {
	case nil:
		m.block = spool.NewPeeker(rec.Block, nil)
	case interface {
		peeker
		UnreadByte() error
	}: // a bufio.Reader, whose Peek is limited
		m.block = spool.NewPeeker(nil, b)
	case peeker:
		m.block = b
	default:
		m.block = spool.NewPeeker(nil, b)
	}
	if !mayHoldHTTP(rec) {
		return m, nil
	}
	for n := 2 << 10; ; n *= 8 {
		b, err := m.block.Peek(min(n, maxHead+1))
		if err != nil {
			return nil, err
		}
		start, end, complete := findHead(b[:min(len(b), maxHead)], rec.Type() == warc.TypeRequest)
		if complete || len(b) < min(n, maxHead+1) {
			m.parse(string(b[:end]), start)
			return m, nil
		}
		if n > maxHead {
			return nil, fmt.Errorf("%w cannot be reached: the header is larger than the limit of 1 MiB: %w", ErrBody, warc.ErrTooLarge)
		}
	}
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
			if closed = len(line) <= 3 && line[len(line)-1] == '\n' && len(bytes.TrimLeft(line, "\r")) == 1; closed {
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
	m.Head, m.unread = head, len(head)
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
		if fields = fields[end:]; line == "" {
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
