package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/go-filesystems/warc/internal/syntax"
	"github.com/go-filesystems/warc/source"
)

// Files can share a zstd dictionary, so one that loses nothing may still hold a piece of a dropped record.
//
// The dictionary is cut into snippets. It quotes a dropped record if one of them is in such a record, and in no kept
// one: what pages have in common, such as a menu, gives nothing away. The files that share it are searched for both.

const (
	snippetSize = 32
	snippetStep = 16 // so any piece of 47 bytes holds a snippet
)

// An oldDictionary is one that inputs have.
type oldDictionary struct {
	files              []*source.File
	isSearched, quotes bool
}

// quotesDropped reports whether a dictionary is that of an input, and quotes a record that the survey has dropped.
func (j *job) quotesDropped(dictionary []byte) (_ bool, err error) {
	if j.survey == nil || j.result.Dropped == 0 {
		return false, nil
	}
	if j.survey.dictionaries == nil {
		if j.survey.dictionaries, err = j.oldDictionaries(); err != nil {
			return false, err
		}
	}
	old := j.survey.dictionaries[keyOfBytes(dictionary)]
	if old == nil {
		return false, nil
	}
	if !old.isSearched {
		old.isSearched = true
		old.quotes, err = j.searchQuotes(dictionary, old.files)
	}
	return old.quotes, err
}

func (j *job) oldDictionaries() (map[key]*oldDictionary, error) {
	all := map[key]*oldDictionary{}
	for _, f := range j.src.Files {
		dictionary, err := j.dictionaryOf(f, j.survey.files[f].compression)
		if err != nil {
			return nil, err
		}
		k := keyOfBytes(dictionary)
		if all[k] == nil {
			all[k] = new(oldDictionary)
		}
		all[k].files = append(all[k].files, f)
	}
	return all, nil
}

// errAllKept ends the search of the kept records.
var errAllKept = errors.New("every snippet is in a kept record")

func (j *job) searchQuotes(dictionary []byte, files []*source.File) (bool, error) {
	losesNothing := func(f *source.File) bool { return j.survey.files[f].dropped == 0 }
	losing := slices.DeleteFunc(slices.Clone(files), losesNothing)
	if len(losing) == 0 {
		return false, nil
	}
	all := snippetsOf(dictionary)
	quoted := map[key]bool{}
	err := j.searchRecords(losing, false, all, func(found []key) error {
		for _, k := range found {
			quoted[k] = true
		}
		return nil
	})
	if err != nil || len(quoted) == 0 {
		return false, err
	}
	err = j.searchRecords(files, true, all, func(found []key) error {
		for _, k := range found {
			delete(quoted, k)
		}
		if len(quoted) == 0 {
			return errAllKept
		}
		return nil
	})
	if errors.Is(err, errAllKept) {
		return false, nil
	}
	return err == nil, err
}

// searchRecords calls do with the snippets in each record of the files that is kept, or in each that is not.
func (j *job) searchRecords(files []*source.File, kept bool, s *snippets, do func([]key) error) error {
	pass := j.quietPass(files)
	pass.All, pass.Headers = true, false
	search := func(rec *source.Record) ([]key, error) {
		if selected, err := j.src.Selects(rec); err != nil || selected != kept {
			return nil, err
		}
		finder := &snippetFinder{snippets: s, rest: bytes.Clone(rec.RawHeader())}
		if _, err := rec.WriteTo(finder); err != nil {
			return nil, err
		}
		_, err := io.WriteString(finder, syntax.Trailer)
		return finder.found, err
	}
	return source.Run(j.ctx, pass, search, do)
}

// snippets are those of a dictionary.
type snippets struct {
	keys   keySet
	starts [1 << 20]bool // by startOfSnippet, to pass over most places quickly
}

func snippetsOf(dictionary []byte) *snippets {
	s := new(snippets)
	for at := 0; at+snippetSize <= len(dictionary); at += snippetStep {
		snippet := dictionary[at : at+snippetSize]
		s.keys = append(s.keys, keyOfBytes(snippet))
		s.starts[startOfSnippet(snippet)] = true
	}
	slices.Sort(s.keys)
	return s
}

// startOfSnippet hashes the first 8 bytes of b to 20 bits.
func startOfSnippet(b []byte) uint64 { return binary.LittleEndian.Uint64(b) * 0x9e3779b97f4a7c15 >> 44 }

// A snippetFinder lists the snippets in what is written to it.
type snippetFinder struct {
	*snippets
	rest  []byte // not searched yet
	found []key
}

func (f *snippetFinder) Write(p []byte) (int, error) {
	f.rest = append(f.rest, p...)
	text := f.rest
	for ; len(text) >= snippetSize; text = text[1:] {
		if !f.starts[startOfSnippet(text)] {
			continue
		}
		if k := keyOfBytes(text[:snippetSize]); f.keys.has(k) {
			f.found = append(f.found, k)
		}
	}
	if len(f.found) > 2*len(f.keys) { // a long record repeats them
		slices.Sort(f.found)
		f.found = slices.Compact(f.found)
	}
	f.rest = append(f.rest[:0], text...)
	return len(p), nil
}
