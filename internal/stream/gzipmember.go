package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/go-filesystems/warc/internal/inflate"
)

// GzipMagic starts every gzip member.
const GzipMagic = "\x1f\x8b\x08"

func isGzip(head []byte) bool {
	// One byte is enough when it is all that is left of a cut file.
	return len(head) > 0 && bytes.HasPrefix([]byte(GzipMagic), head[:min(len(head), 2)])
}

// The parts of a member, in order (RFC 1952).
const (
	fixedHeader = iota
	extraLength
	extraField
	fileName
	comment
	headerCRC
	body
	trailer
	memberEnd
)

// partFlags holds the flag that announces each optional part.
var partFlags = [memberEnd + 1]byte{
	headerCRC: 1 << 1, extraLength: 1 << 2, extraField: 1 << 2, fileName: 1 << 3, comment: 1 << 4,
}

// A gzipMember decodes one member from input that comes in pieces of any size.
type gzipMember struct {
	part     int
	flags    byte
	field    [10]byte // a part of fixed size, as it arrives
	have     int
	skip     int // what is left of the extra field
	crc      uint32
	size     uint32
	fault    string // why the status is Corrupt
	inflater inflate.Decoder
}

func (m *gzipMember) reset() {
	m.part, m.have, m.crc, m.size = fixedHeader, 0, 0, 0
	m.inflater.Reset()
}

// decode works like inflate.Decoder.Decode. Done means that the CRC and size are right.
func (m *gzipMember) decode(dst []byte, pos int, src []byte) (end, used int, status inflate.Status) {
	end = pos
	for m.part < memberEnd {
		var n int
		switch m.part {
		case body:
			end, n, status = m.inflater.Decode(dst, pos, src[used:])
			m.crc = crc32.Update(m.crc, crc32.IEEETable, dst[pos:end])
			m.size += uint32(end - pos)
			m.fault = "invalid DEFLATE stream"
		case trailer:
			n, status = m.readTrailer(src[used:])
		default:
			n, status = m.readHeaderPart(src[used:])
		}
		used += n
		if status != inflate.Done {
			return end, used, status
		}
		m.nextPart()
	}
	return end, used, inflate.Done
}

// nextPart goes on to the next part that this member has.
func (m *gzipMember) nextPart() {
	m.part++
	for partFlags[m.part]&^m.flags != 0 {
		m.part++
	}
	m.have = 0
	if m.part == body {
		m.crc = 0 // so far it was the header's
	}
}

// gather collects a field of size bytes.
func (m *gzipMember) gather(src []byte, size int) (int, inflate.Status) {
	n := copy(m.field[m.have:size], src)
	m.have += n
	if m.have < size {
		return n, inflate.NeedInput
	}
	return n, inflate.Done
}

func (m *gzipMember) readHeaderPart(src []byte) (n int, status inflate.Status) {
	switch m.part {
	case fixedHeader:
		n, status = m.gather(src, 10)
		m.flags = m.field[3]
		seen := min(m.have, len(GzipMagic))
		hasReservedFlag := m.have > 3 && m.flags >= 1<<5
		if string(m.field[:seen]) != GzipMagic[:seen] || hasReservedFlag {
			m.fault = "not a gzip header"
			return n, inflate.Corrupt
		}
	case extraLength:
		n, status = m.gather(src, 2)
		m.skip = int(binary.LittleEndian.Uint16(m.field[:]))
	case extraField: // not parsed, because wget 1.14's is malformed inside
		n, status = min(m.skip, len(src)), inflate.Done
		m.skip -= n
		if m.skip > 0 {
			status = inflate.NeedInput
		}
	case fileName, comment:
		n, status = bytes.IndexByte(src, 0)+1, inflate.Done
		if n == 0 {
			n, status = len(src), inflate.NeedInput
		}
	case headerCRC:
		n, status = m.gather(src, 2)
		if status == inflate.Done && binary.LittleEndian.Uint16(m.field[:]) != uint16(m.crc) {
			m.fault, status = "wrong CRC of the gzip header", inflate.Corrupt
		}
		return n, status
	}
	if m.flags&partFlags[headerCRC] != 0 {
		m.crc = crc32.Update(m.crc, crc32.IEEETable, src[:n])
	}
	return n, status
}

func (m *gzipMember) readTrailer(src []byte) (int, inflate.Status) {
	n, status := m.gather(src, 8)
	if status != inflate.Done {
		return n, status
	}
	crc, size := binary.LittleEndian.Uint32(m.field[:]), binary.LittleEndian.Uint32(m.field[4:])
	switch {
	case crc != m.crc:
		m.fault = fmt.Sprintf("gzip CRC is %08x, but the data has %08x", crc, m.crc)
	case size != m.size:
		m.fault = fmt.Sprintf("gzip size is %d, but the data has %d bytes", size, m.size)
	default:
		return n, inflate.Done
	}
	if m.size > 0 && (crc == m.crc || size == m.size) {
		m.part = memberEnd // the other half proves that the member ends here
	}
	return n, inflate.Corrupt
}
