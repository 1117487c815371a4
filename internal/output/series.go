package output

import (
	"bufio"
	"io"
)

// BufferSize is the size of the buffer in front of an output file.
const BufferSize = 256 << 10

// A Series writes groups of records to one file after another. A group, such
// as a capture, is never divided, so only a file of one group is larger than MaxSize.
//
// Call Reserve with the size of a group, and then write it. Writes are
// buffered. If one fails, the file is cut back to what the last Flush covered,
// and the Series can go on from there. Any other failure of a file is final.
type Series struct {
	// MaxSize is the size that a file should not pass; 0 means no limit.
	MaxSize int64
	// Start creates the next file, and returns what it begins with.
	Start func() (f *File, head []byte, err error)
	// Done takes a file that is full, or the last, and finishes or commits it.
	Done func(*File) error

	file    *File // nil between files
	w       *bufio.Writer
	head    int64 // the size of the file before its first group
	size    int64
	flushed int64
	err     error
}

// File returns the current file, or nil if there is none.
func (s *Series) File() *File { return s.file }

// Size returns the offset in the current file of the next byte written.
func (s *Series) Size() int64 { return s.size }

// Err returns the failure that has ended the Series, if any.
func (s *Series) Err() error { return s.err }

// Fits reports whether Reserve would stay in the current file.
func (s *Series) Fits(size int64) bool {
	if s.file == nil {
		return false
	}
	return s.MaxSize == 0 || s.size == s.head || s.size+size <= s.MaxSize
}

// Reserve makes sure that there is a file with room for a group of that size.
func (s *Series) Reserve(size int64) error {
	if s.err != nil || s.Fits(size) {
		return s.err
	}
	if err := s.EndFile(); err != nil {
		return err
	}
	f, head, err := s.Start()
	if err != nil {
		return err
	}
	if _, err := f.Write(head); err != nil {
		f.Discard()
		return err
	}
	if s.w == nil {
		s.w = bufio.NewWriterSize(nil, BufferSize)
	}
	s.file, s.head = f, int64(len(head))
	s.goOnFrom(s.head)
	return nil
}

func (s *Series) goOnFrom(offset int64) {
	s.size, s.flushed = offset, offset
	s.w.Reset(io.NewOffsetWriter(s.file, offset))
}

// Write adds to the current file.
func (s *Series) Write(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	if _, err := s.w.Write(p); err != nil {
		s.Undo()
		return 0, err
	}
	s.size += int64(len(p))
	return len(p), nil
}

// Flush hands all that was written to the operating system.
func (s *Series) Flush() error {
	if s.err != nil || s.file == nil {
		return s.err
	}
	if err := s.w.Flush(); err != nil {
		s.Undo()
		return err
	}
	s.flushed = s.size
	return nil
}

// Undo takes back what was written since the last Flush.
func (s *Series) Undo() {
	if s.err == nil && s.file != nil {
		s.err = s.file.Truncate(s.flushed)
		s.goOnFrom(s.flushed)
	}
}

// Sync makes all that was written survive a crash.
func (s *Series) Sync() error {
	if err := s.Flush(); err != nil || s.file == nil {
		return err
	}
	s.err = s.file.Sync() // after a failure, nobody knows what is on the disk
	return s.err
}

// EndFile gives the current file, if there is one, to Done. The next Reserve starts another.
func (s *Series) EndFile() error {
	if err := s.Flush(); err != nil || s.file == nil {
		return err
	}
	f := s.file
	s.file = nil
	s.err = s.Done(f)
	return s.err
}
