package selection

import (
	"hash/maphash"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// A firstPass is what went wrong when the source was read before the job.
type firstPass struct {
	hadProblems bool
	failed      []*source.File
}

// newPass returns a pass over all that a filter reads. Damage is left for the job to report, since
// it will come again. A failure may not, and a choice made without that file is in doubt.
func (r *rule) newPass(filter source.Filter, first *firstPass) source.Pass {
	pass := source.Pass{Source: r.src, Filter: &filter, Headers: true}
	pass.OnProblem = func(e *source.Error) error {
		first.hadProblems = true
		if e.Index != "" && e.Kind == source.Content {
			return e
		}
		if e.Kind != source.Failure {
			return nil
		}
		if r.s.Captures || r.s.Invert {
			return e
		}
		first.failed = append(first.failed, e.File)
		return r.src.Report(e)
	}
	return pass
}

// A fingerprint tells whether a record is the one that was in its place before. Zero fits any.
type fingerprint uint32

var seed = maphash.MakeSeed()

func fingerprintOf(rec *source.Record) fingerprint {
	if rec.Rebuilt {
		return 0 // its fields may have been mended
	}
	parts := [3]string{rec.TargetURI(), rec.Header.Get(warc.HeaderDate), rec.RecordID()}
	if rec.ARC { // which a conversion shows with other fields, and with records of its own
		if !rec.HasPayload() {
			return 0
		}
		parts = [3]string{string(rec.RawHeader())}
	}
	return fingerprint(maphash.Comparable(seed, parts)) | 1
}

func (f fingerprint) fits(rec *source.Record) bool {
	found := fingerprintOf(rec)
	return f == 0 || found == 0 || f == found
}
