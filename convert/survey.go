package convert

import (
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/dedupe"
	"github.com/go-filesystems/warc/source"
)

// A survey is what a job learns of its inputs before it writes: which records
// are selected, which revisits lose their original, and which payloads repeat.
//
// It remembers records by place. The reading that writes them must come to
// the same headers at the same places, or the job fails with source.ErrChanged.
type survey struct {
	files    map[*source.File]*tally
	tallies  []tally // by the number of the file
	readsAll bool    // the records that are not selected too
	selected keySet  // places
	whole    keySet  // the places of the revisits that become full records

	needs        list[need]
	overlap      overlap
	duplicates   *duplicates            // nil unless the job deduplicates
	dictionaries map[key]*oldDictionary // by content; nil until one is asked about
}

// A tally sums up one file.
type tally struct {
	source.Summary
	number        int32
	kept, dropped int
	changed       bool // a kept record is not copied as it is
	isARC         bool
	compression   string
	fingerprint   fingerprint
	// warcinfos describes the kept records for as long as they are all warcinfos.
	warcinfos []recordLine
}

// A need says that a kept revisit depends on another record.
type need struct {
	Revisit, On key // places
	File        int32
}

// A fingerprint is a hash of the places and headers of a file's selected records.
type fingerprint uint64

func fingerprintOf(rec *source.Record) fingerprint {
	return fingerprint(keyOf([2]key{keyOf(rec.Place()), keyOfBytes(rec.RawHeader())}))
}

// A finding is what a worker has learnt of a record.
type finding struct {
	record      *source.Record
	selected    bool
	fingerprint fingerprint
	payloadKeys payloadKeys
	digest      string          // of a payload whose record states none
	payload     *dedupe.Payload // if it can be deduplicated
	dependence  dependence      // of a revisit
}

// needsSurvey reports whether ToWARC must read its inputs twice.
// A selection that seeks is spared that, since each of its records may cost a request.
func (j *job) needsSurvey() bool {
	readsAllToSelect := j.src.Narrowed() && !j.src.Skips() && j.Transform == nil
	return readsAllToSelect || j.Revisits == Dedupe || j.Report != ""
}

func (j *job) takeSurvey() error { return j.surveyWith(j.Report != "") }

// surveyWith reads the inputs. If whole is set, it reads and hashes all of each, even where a selection could seek.
func (j *job) surveyWith(whole bool) (err error) {
	s := &survey{files: map[*source.File]*tally{}, tallies: make([]tally, len(j.src.Files))}
	j.survey = s
	for i, f := range j.src.Files {
		s.tallies[i].number = int32(i)
		s.files[f] = &s.tallies[i]
	}
	if j.Revisits == Dedupe {
		s.duplicates = newDuplicates()
		if err := j.addOriginals(s.duplicates); err != nil {
			return err
		}
	}

	pass := j.pass(j.src.Files)
	s.readsAll = whole || !j.src.Skips()
	pass.All, pass.Hash = s.readsAll, whole
	pass.OnFile = func(f *source.File, summary source.Summary) error {
		s.files[f].Summary = summary
		return nil
	}
	if err := source.Run(j.ctx, pass, j.examine, j.note); err != nil {
		return err
	}
	if err := j.endReading(); err != nil {
		return err
	}
	if err := s.settle(); err != nil {
		return err
	}
	if j.result.SharedPayloads, err = s.overlap.count(s.whole); err != nil {
		return err
	}
	return j.reportInputs()
}

// examine does the part of the survey that needs no other record's finding.
func (j *job) examine(rec *source.Record) (f *finding, err error) {
	f = &finding{record: rec, fingerprint: fingerprintOf(rec)}
	if f.selected, err = j.src.Selects(rec); err != nil {
		return nil, err
	}
	if j.src.Narrowed() {
		if f.payloadKeys, f.digest, err = payloadKeysOf(rec); err != nil {
			return nil, err
		}
	}
	switch {
	case !f.selected || j.Transform != nil:
	case isRevisit(rec) && j.mayOrphan():
		f.dependence, err = j.dependenceOf(rec)
	case j.Revisits == Dedupe:
		f.payload, err = j.examinePayload(rec, j.src.Narrowed())
	}
	return f, err
}

// note adds a finding to the survey.
func (j *job) note(f *finding) error {
	s, rec := j.survey, f.record
	file := s.files[rec.File]
	file.isARC, file.compression = rec.ARC, rec.Compression()
	place := keyOf(rec.Place())
	if f.dependence.hasPayload && j.src.Narrowed() {
		f.payloadKeys.Revisit = place
	}
	if err := s.overlap.add(f.payloadKeys, f.selected); err != nil {
		return err
	}
	if !f.selected {
		file.dropped++
		j.result.Dropped++
		return j.report.addDropped(rec, f.digest)
	}

	if describesFile(rec) && len(file.warcinfos) == file.kept {
		file.warcinfos = append(file.warcinfos, lineOf(dropped, rec))
	} else {
		file.warcinfos = nil
	}
	file.kept++
	file.fingerprint += f.fingerprint
	file.changed = file.changed || isRevisit(rec) && j.Revisits == Undedupe
	if rec.HasPayload() && j.mayOrphan() {
		s.selected = append(s.selected, place)
	}
	for _, on := range f.dependence.on {
		if err := s.needs.add(need{Revisit: place, On: on, File: file.number}); err != nil {
			return err
		}
	}
	if f.dependence.orphan && j.src.Narrowed() {
		j.result.Orphans++
	}
	if f.payload == nil {
		return nil
	}
	if rec.ARC && j.conversion == nil {
		file = nil // ARC has no revisits, so the record can only be an original
	}
	return s.duplicates.add(rec, f.payload, file)
}

// settle decides what depends on all the findings, and forgets the rest.
func (s *survey) settle() error {
	slices.Sort(s.selected)
	var needed keySet
	err := s.needs.each(func(n need) error {
		if s.selected.has(n.On) {
			needed = append(needed, n.On)
		} else {
			s.whole = append(s.whole, n.Revisit)
			s.tallies[n.File].changed = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(s.whole)
	slices.Sort(needed)
	s.selected = nil
	if s.duplicates == nil {
		return nil
	}
	return s.duplicates.settle(needed, s.tallies)
}

// withRecords returns those of the files from which a record is kept.
func (s *survey) withRecords(files []*source.File) []*source.File {
	return slices.DeleteFunc(slices.Clone(files), func(f *source.File) bool { return s.files[f].kept == 0 })
}

func (s *survey) close() {
	if s == nil {
		return
	}
	s.needs.close()
	s.overlap.kept.close()
	if s.duplicates != nil {
		s.duplicates.close()
	}
}

func isRevisit(rec *source.Record) bool { return rec.Type() == warc.TypeRevisit }

// describesFile reports whether rec is a warcinfo, or the header of an ARC file that has become a resource.
func describesFile(rec *source.Record) bool {
	return rec.Type() == warc.TypeWarcinfo || rec.ARC && strings.HasPrefix(rec.TargetURI(), "filedesc:")
}
