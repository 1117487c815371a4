package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

// A Folder says where [Options.Each] writes, and in what format.
type Folder struct {
	Path string
	// Roots are the folders or URLs in which the inputs were found. An output has the
	// name of its input relative to the first that holds it, or else its base name.
	Roots []string
	// Format, if set, is the ending of every output, such as "warc.zst".
	// Otherwise each has the name and the format of its input, even if that is ARC.
	Format string
	// Packers returns the Packer for a file of that name. Package ext/codecs has one: Options.For.
	// If it is nil, Options.Packer serves the outputs that are compressed.
	Packers func(name string) (Packer, error)
	// WantsWarcinfo gives an output even to an input that keeps nothing but its warcinfo.
	WantsWarcinfo bool
}

// Each writes one output for each input of src. An input that nothing changes is checked and
// copied byte for byte. One of which nothing is left gives no file, and with Force an older
// output of its name is removed. Revisits and duplicates are followed across all the inputs.
//
// The members of a package are one input. Options.Package makes its output, and those whose Format is "wacz".
func (o Options) Each(ctx context.Context, src *source.Source, to Folder) (Result, error) {
	if o.MaxSize > 0 || o.ByDomain {
		return Result{}, errors.New("convert: Each cannot split its outputs")
	}
	src.Spool()
	e := &eachJob{job: o.newJob(ctx, src), to: to, inputs: inputsOf(src.Files), packers: map[string]Packer{}}
	if to.Format == "" {
		e.conversion = nil
	}
	if err := e.set.MkdirAll(to.Path); err != nil {
		return Result{}, err
	}
	return e.run(e.writeAll)
}

// An input is a file that was given, with the archives that it holds: itself, unless it is a package.
type input struct {
	file     *source.File
	archives []*source.File
	path     string // of its output
}

func (in *input) isPackage() bool { return in.archives[0] != in.file }

func outermost(f *source.File) *source.File {
	for f.Parent != nil {
		f = f.Parent
	}
	return f
}

func inputsOf(files []*source.File) (inputs []*input) {
	byFile := map[*source.File]*input{}
	for _, f := range files {
		given := outermost(f)
		if byFile[given] == nil {
			byFile[given] = &input{file: given}
			inputs = append(inputs, byFile[given])
		}
		byFile[given].archives = append(byFile[given].archives, f)
	}
	return inputs
}

type eachJob struct {
	*job
	to      Folder
	inputs  []*input
	packers map[string]Packer // by ending

	unchanged []*input
	changed   []*target
}

func (e *eachJob) writeAll() error {
	if err := e.nameOutputs(); err != nil {
		return err
	}
	if err := e.hashPackages(); err != nil {
		return err
	}
	if err := e.surveyWith(true); err != nil {
		return err
	}
	for _, in := range e.inputs {
		if err := e.decide(in); err != nil {
			return err
		}
	}
	if err := e.writeChanged(); err != nil {
		return err
	}
	return e.copyUnchanged()
}

// hashPackages notes what the packages are like before they are read, since the survey sees only their members.
func (e *eachJob) hashPackages() (err error) {
	e.packages = map[*source.File]checksum{}
	for _, in := range e.inputs {
		if !in.isPackage() {
			continue
		}
		if e.packages[in.file], err = copyFile(e.ctx, io.Discard, in.file); err != nil {
			return err
		}
	}
	return nil
}

// decide finds out whether an input is left out, copied or written anew.
func (e *eachJob) decide(in *input) (err error) {
	if e.keepsOnlyWarcinfos(in) && !e.to.WantsWarcinfo {
		return e.dropWarcinfos(in)
	}
	t := &target{path: in.path, files: e.survey.withRecords(in.archives), train: e.Train}
	t.packaged = strings.EqualFold(e.to.Format, "wacz") || e.to.Format == "" && in.isPackage()
	if t.packer, err = e.packerOf(in, t.packaged); err != nil {
		return err
	}
	dictionary, err := e.dictionaryOf(in.archives[0], e.survey.files[in.archives[0]].compression)
	if err != nil {
		return err
	}
	isUnchanged := e.staysAsItIs(in, t)
	if isUnchanged && dictionary != nil {
		quotes, err := e.quotesDropped(dictionary)
		if err != nil {
			return err
		}
		isUnchanged = !quotes
	}
	if len(t.files) == 0 && !isUnchanged {
		return e.leaveOut(in)
	}
	if err := e.set.MkdirAll(filepath.Dir(in.path)); err != nil {
		return err
	}
	if isUnchanged {
		e.unchanged = append(e.unchanged, in)
		return nil
	}
	if t.packaged && e.Package == nil {
		return fmt.Errorf("convert: %s is a package, and Options.Package is not set", in.path)
	}
	if dictionary != nil && e.to.Format == "" && len(t.packer.Preamble()) == 0 {
		t.train = true // a new dictionary takes the place of the old
	}
	e.changed = append(e.changed, t)
	return nil
}

// keepsOnlyWarcinfos reports whether an input loses all that its warcinfo records describe.
func (e *eachJob) keepsOnlyWarcinfos(in *input) bool {
	loses := false
	for _, f := range in.archives {
		file := e.survey.files[f]
		if file.kept > len(file.warcinfos) {
			return false
		}
		loses = loses || file.dropped > 0
	}
	return loses
}

func (e *eachJob) dropWarcinfos(in *input) error {
	for _, f := range in.archives {
		for _, line := range e.survey.files[f].warcinfos {
			e.result.Dropped++
			if err := e.report.addLine(line); err != nil {
				return err
			}
		}
	}
	return e.leaveOut(in)
}

func (e *eachJob) leaveOut(in *input) error {
	e.result.Empty = append(e.result.Empty, in.file)
	_, err := e.set.Obsolete(in.path)
	return err
}

// staysAsItIs reports whether a copy of the input is what its target asks for.
func (e *eachJob) staysAsItIs(in *input, t *target) bool {
	if e.Transform != nil || t.packaged != in.isPackage() {
		return false
	}
	compression := ""
	if t.packer != nil {
		_, canTrain := t.packer.(Trainer)
		if e.Recompress || t.train && canTrain || len(t.packer.Preamble()) > 0 {
			return false
		}
		compression = t.packer.Name()
	}
	return !slices.ContainsFunc(in.archives, func(f *source.File) bool {
		file := e.survey.files[f]
		isInFormat := file.compression == compression && !file.isARC && file.SharedDecoded == 0
		changesFormat := e.to.Format != "" && !t.packaged && !isInFormat
		return file.dropped > 0 || file.changed || changesFormat
	})
}

// packerOf returns the Packer for the output of an input. Without a Format, its bytes tell, and not its name.
func (e *eachJob) packerOf(in *input, packaged bool) (Packer, error) {
	ending := strings.ToLower(filepath.Ext(in.path))
	compression := e.survey.files[in.archives[0]].compression
	switch {
	case packaged || e.to.Format == "" && compression == "gzip":
		ending = ".gz"
	case e.to.Format == "" && compression == "zstd":
		ending = ".zst"
	case e.to.Format == "" || ending != ".gz" && ending != ".zst":
		return nil, nil
	}
	if e.packers[ending] != nil {
		return e.packers[ending], nil
	}
	packer := e.Packer
	if e.to.Packers != nil {
		var err error
		if packer, err = e.to.Packers(ending); err != nil {
			return nil, err
		}
	}
	if packer == nil || (packer.Name() == "gzip") != (ending == ".gz") {
		return nil, fmt.Errorf("convert: Folder.Packers must give a Packer for %s", in.path)
	}
	e.packers[ending] = packer
	return packer, nil
}

func (e *eachJob) writeChanged() error {
	// Each trained output has a dictionary of its own, so that it holds nothing of another file. They take much memory.
	var together []*target
	for _, t := range e.changed {
		if !t.train {
			together = append(together, t)
			continue
		}
		if err := e.write(t); err != nil {
			return err
		}
		t.packer = nil
	}
	if err := e.write(together...); err != nil {
		return err
	}
	return e.leaveOutUnwritten()
}

// leaveOutUnwritten deals with the inputs of which a Transform has made nothing.
func (e *eachJob) leaveOutUnwritten() error {
	unwritten := map[string]bool{}
	for _, t := range e.changed {
		unwritten[t.path] = true
	}
	for _, f := range e.set.Files() {
		delete(unwritten, f.Path)
	}
	for _, in := range e.inputs {
		if !unwritten[in.path] {
			continue
		}
		if err := e.leaveOut(in); err != nil {
			return err
		}
	}
	return nil
}

// copyUnchanged copies inputs side by side, since most of the time goes to waiting for the disk.
func (e *eachJob) copyUnchanged() (err error) {
	copies := ordered.New[error](e.src.Options.Workers)
	defer func() {
		for copies.Len() > 0 {
			if copyErr := copies.Pop(); err == nil {
				err = copyErr
			}
		}
	}()
	for _, in := range e.unchanged {
		f, err := e.set.Create(in.path)
		if err != nil {
			return err
		}
		copies.Push(func() error { return e.copyInput(f, in.file) })
		e.result.Unchanged++
		for _, archive := range in.archives {
			e.result.Records += e.survey.files[archive].kept
		}
		if !copies.Full() {
			continue
		}
		if err := copies.Pop(); err != nil {
			return err
		}
	}
	return nil
}

// copyInput copies a file, which must be what the survey has checked.
func (e *eachJob) copyInput(to *output.File, from *source.File) error {
	checked, err := e.checksumOf(from)
	if err != nil {
		return err
	}
	copied, err := copyFile(e.ctx, to, from)
	if err != nil {
		return err
	}
	if copied != checked {
		return &source.Error{File: from, Err: source.ErrChanged}
	}
	if err := to.Finish(); err != nil || !e.Verify {
		return err
	}
	written, err := copyFile(e.ctx, io.Discard, &source.File{Name: to.Name()})
	if err == nil && written != checked {
		return verifyError(errIncomplete)
	}
	return err
}
