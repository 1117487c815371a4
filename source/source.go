// Package source gives jobs the records of any inputs: paths, URLs and pipes,
// WARC or ARC, plain or compressed. The format comes from the bytes, never the name.
//
// A [Source] describes the inputs. [Map] works on their records on all cores,
// and [Source.Each] goes through them one by one. A record's identity is its
// [Place], at which [Source.Open] reads it again. What goes wrong is an [Error],
// and [Source.Report] decides whether a job goes on after it.
//
// The records, the results and the errors never depend on the number of cores.
package source

import (
	"context"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

// A Source is a list of files, and how to read them. Like an http.Client, it is
// set up once: jobs read it, and never change or copy it.
//
// The callbacks are called by the goroutine that runs the job, in the order of the files.
type Source struct {
	Files []*File
	// Options are for reading. Their callbacks give way to those below, which name the file.
	Options warc.Options
	// MaxDecoded limits a decoded payload; see httpmsg.Options.
	MaxDecoded int64

	// OnDeviation is told of each deviation that Options.Lenient lets pass.
	OnDeviation func(*File, *warc.Error)
	// OnDamage, if set, makes reading go on after damage.
	OnDamage func(*File, *warc.Error)
	// OnFailure, if set, makes a job go on after a file that cannot be read, or a payload that cannot be had.
	OnFailure func(*Error)
	// OnProgress is told how far into a file reading has come.
	OnProgress func(f *File, offset int64)
	// OnIdle is told that all records so far are dealt with, and that the next has yet to come
	// through a pipe. That is the time to flush output. It is never called while emit is running.
	OnIdle func()

	filters   []Filter
	protected []func() ([]*File, error)
	cache     cache
}

// Each calls do for every selected record, in order. The Record is good only during the call.
// Errors are dealt with as in [Map].
func (s *Source) Each(ctx context.Context, do func(*Record) error) error {
	return Pass{Source: s}.Each(ctx, do)
}

// Map calls work for each selected record, on all cores, and emit for each
// result, in the records' order and on the caller's goroutine.
//
// A block of up to 4 MiB is in memory, and has been verified: see [Record.Bytes].
// A larger one is streamed, and only reading it to its end, or [Record.Finish],
// shows whether it is sound. The Record is good until emit returns, so a result
// may refer to it, and may leave to emit what is too large to keep.
//
// An error from work or emit ends the job, unless it is the record's: one from
// reading its block or its HTTP body, or from [Record.Problem]. Those go to
// [Source.Report]. Either way, emit is not called if work fails.
// A panic in work comes to the caller's goroutine in its turn, with the text of its value and its stack.
func Map[T any](ctx context.Context, src *Source, work func(*Record) (T, error), emit func(T) error) error {
	return Run(ctx, Pass{Source: src}, work, emit)
}

// A Pass is one reading of a Source, for a job that needs more than [Map] gives.
type Pass struct {
	Source *Source
	// Files, if not nil, are read in place of the Source's.
	Files []*File
	// Filter, if set, narrows this pass further.
	Filter *Filter
	// All gives the records that are not selected too; see [Source.Selects].
	All bool
	// Headers says that work looks at little but headers, so that long blocks are not brought into memory.
	Headers bool
	// Lenient reads the common deviations, whatever the Source's options say.
	Lenient bool
	// ARC, if set, makes ARC files give the records of a reversible conversion.
	ARC *arc.Conversion
	// Local copies compressed pipes and URLs to a temporary file, so that Record.Stored works.
	Local bool
	// Hash computes Summary.SHA256.
	Hash bool
	// Silent leaves out the Source's OnProgress and OnIdle, for a pass that runs inside another's work.
	Silent bool

	// OnProblem, if set, takes the place of Source.Report. Reading goes on unless it returns an error.
	OnProblem func(*Error) error
	// OnFile, if set, is called for each file after its last record, even if it had none or failed.
	OnFile func(*File, Summary) error

	filters []Filter // all that apply, once the pass runs
}

// A Summary is what a Pass has learnt about a file as a whole.
type Summary struct {
	// Size and SHA256 are those of the stored file. They are set if Pass.Hash is, and all of the file could be had.
	Size   int64
	SHA256 []byte
	// SharedStored and SharedDecoded are the sizes of all the records that share a compressed member.
	SharedStored, SharedDecoded int64
}

// Run is [Map] with the settings of a Pass.
func Run[T any](ctx context.Context, p Pass, work func(*Record) (T, error), emit func(T) error) error {
	anyWork := func(rec *Record) (any, error) { return work(rec) }
	anyEmit := func(result any) error {
		typed, _ := result.(T) // it fails only for a nil interface
		return emit(typed)
	}
	return p.run(ctx, anyWork, anyEmit)
}

// Each is [Source.Each] with the settings of p.
func (p Pass) Each(ctx context.Context, do func(*Record) error) error {
	p.Headers = true // one goroutine gains nothing from having blocks in memory
	return Run(ctx, p, func(rec *Record) (*Record, error) { return rec, nil }, do)
}

// Spool makes the pipes among the files keep what comes through them, in
// temporary files, so that they can be read again. It reads nothing itself.
func (s *Source) Spool() {
	for _, f := range s.Files {
		f.Spool()
	}
}

// Close deletes the temporary files that Spool and Open have made.
func (s *Source) Close() {
	for _, f := range s.Files {
		for ; f != nil; f = f.Parent {
			f.forget()
		}
	}
	s.cache.close()
}
