package wacz

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/source"
)

// Check is o.Collection, and also checks the packages that the files are in: their manifests, hashes, sizes,
// indexes and lists of pages. It does not verify a signature, and reports one with a warning.
//
// The files of a package must follow each other. It has one Summary,
// which counts the records and the findings of all its members.
func Check(ctx context.Context, c *capture.Collection, o check.Options) error {
	x := newCollectionCheck(ctx, c.Source.Files, o)
	defer x.close()
	inner := check.Options{
		Ignore: o.Ignore, Hash: o.Hash || len(x.packages) > 0,
		OnRecord: x.addRecord, OnFinding: x.addFinding, OnSummary: x.addSummary,
	}
	if err := inner.Collection(ctx, c); err != nil {
		return err
	}
	return ctx.Err()
}

// A collectionCheck stands between package check and the caller, and hands each package what concerns it.
type collectionCheck struct {
	ctx      context.Context
	options  check.Options
	packages map[*Package]*packageCheck // that have no summary yet
	reading  *indexCheck                // of the package whose records came last

	// These go by a file's name, which is all that a finding has.
	isDamaged map[string]bool // it is a package that cannot be opened
	isUnread  map[string]bool // it has been reported as unreadable
}

func newCollectionCheck(ctx context.Context, files []*source.File, o check.Options) *collectionCheck {
	x := &collectionCheck{
		ctx: ctx, options: o, packages: map[*Package]*packageCheck{},
		isDamaged: map[string]bool{}, isUnread: map[string]bool{},
	}
	for _, f := range files {
		if _, ok := f.Contents.(*damage); ok {
			x.isDamaged[f.String()] = true
		}
		p := Of(f)
		if p == nil {
			continue
		}
		if x.packages[p] == nil {
			x.packages[p] = newPackageCheck(x, p)
		}
		x.packages[p].archives = append(x.packages[p].archives, f)
	}
	return x
}

func (x *collectionCheck) close() {
	if x.reading != nil {
		x.reading.close()
	}
}

func (x *collectionCheck) addRecord(rec *source.Record) {
	if c := x.packages[Of(rec.File)]; c != nil {
		if x.reading != nil && x.reading.packageCheck != c {
			x.reading.end()
		}
		x.reading = c.index()
		x.reading.compare(rec)
	}
	if x.options.OnRecord != nil {
		x.options.OnRecord(rec)
	}
}

func (x *collectionCheck) addFinding(f check.Finding) {
	if x.isDamaged[f.File] {
		return // Package check would only call it unreadable.
	}
	if f.Rule == unreadableRule.Name {
		x.isUnread[f.File] = true
	}
	if x.options.OnFinding != nil {
		x.options.OnFinding(f)
	}
}

func (x *collectionCheck) addSummary(f *source.File, s check.Summary) {
	if d, ok := f.Contents.(*damage); ok {
		s = d.check(x.ctx, x.options)
	}
	if c := x.packages[Of(f)]; c != nil {
		if !c.addArchive(f, s) {
			return
		}
		f, s = c.outermost.File, c.finish()
		delete(x.packages, c.outermost)
	}
	if !x.options.Hash {
		s.Size, s.SHA256 = 0, ""
	}
	if x.options.OnSummary != nil && x.ctx.Err() == nil {
		x.options.OnSummary(f, s)
	}
}

// check reports the damage. The file still has a size and a hash, by which its sender can tell where it went wrong.
func (d *damage) check(ctx context.Context, o check.Options) check.Summary {
	s := check.Summary{File: d.file.String()}
	o.Report(&s, badFormat.Finding("%v", d.err))
	if o.Hash {
		_ = addHash(ctx, &s, d.file) // Without one, the file has its error all the same.
	}
	return s
}

// addHash puts the size and SHA-256 of f into its summary.
func addHash(ctx context.Context, s *check.Summary, f *source.File) error {
	h, err := f.Handle(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = h.Close() }()
	hash := sha256.New()
	if err := copyAll(ctx, hash, h.Section(0, -1)); err != nil {
		return err
	}
	size, err := h.Size()
	if err != nil {
		return err
	}
	s.Size, s.SHA256 = size, hex.EncodeToString(hash.Sum(nil))
	return nil
}

// A packageCheck follows a check through the archives of one package, and then checks the rest of it.
type packageCheck struct {
	ctx       context.Context
	options   check.Options
	isUnread  map[string]bool // that of the collectionCheck
	outermost *Package
	total     check.Summary

	archives []*source.File          // those that are checked, in order
	done     int                     // how many of their summaries have come
	sums     map[*source.File][]byte // their SHA-256
	index    func() *indexCheck      // loads the index once
}

func newPackageCheck(x *collectionCheck, p *Package) *packageCheck {
	c := &packageCheck{ctx: x.ctx, options: x.options, isUnread: x.isUnread, outermost: p}
	c.sums = map[*source.File][]byte{}
	c.total.File = p.File.String()
	c.index = sync.OnceValue(func() *indexCheck { return newIndexCheck(c) })
	return c
}

// report passes on a finding about the package or one of its members.
func (c *packageCheck) report(about *source.File, finding check.Finding) {
	if c.ctx.Err() != nil {
		return // Every read fails by now.
	}
	s := check.Summary{File: about.String()}
	c.options.Report(&s, finding)
	c.add(s)
}

// reportError reports err under the file that it names, if it names one.
// A failure of the disk or the network breaks no rule of the format: it makes the file unreadable, once.
func (c *packageCheck) reportError(about *source.File, r check.Rule, err error) {
	if named, ok := errors.AsType[*source.Error](err); ok {
		about, err = named.File, named.Err
	}
	if _, isFailure := errors.AsType[*fs.PathError](err); isFailure {
		if c.isUnread[about.String()] {
			return
		}
		c.isUnread[about.String()] = true
		r = unreadableRule
	}
	c.report(about, r.Finding("%v", about.Unnamed(err)))
}

func (c *packageCheck) add(s check.Summary) {
	c.total.Records += s.Records
	c.total.Digests += s.Digests
	c.total.Errors += s.Errors
	c.total.Warnings += s.Warnings
}

// addArchive takes the summary of an archive, and reports whether that was the last.
func (c *packageCheck) addArchive(f *source.File, s check.Summary) (isLast bool) {
	c.add(s)
	if sum, err := hex.DecodeString(s.SHA256); err == nil && len(sum) > 0 {
		c.sums[f] = sum
	}
	c.done++
	return c.done == len(c.archives)
}

func (c *packageCheck) finish() check.Summary {
	c.index().end()
	for _, p := range c.outermost.withNested() {
		c.checkMembers(p, c.checkManifest(p))
		c.checkDigest(p)
		c.checkLayout(p)
	}
	if c.options.Hash {
		if err := addHash(c.ctx, &c.total, c.outermost.File); err != nil {
			c.reportError(c.outermost.File, badMember, err)
		}
	}
	return c.total
}

// checkManifest returns what the manifest says of each member, or nil if there is none to go by.
func (c *packageCheck) checkManifest(p *Package) map[*member][]Resource {
	manifest, err := p.Manifest(c.ctx)
	if errors.Is(err, fs.ErrNotExist) {
		c.report(p.File, badManifest.Finding("the package has no %s", manifestName))
		return nil
	}
	if err != nil {
		c.reportError(p.File, badManifest, err)
		return nil
	}
	listed := map[*member][]Resource{}
	for _, r := range manifest.Resources {
		m := p.byName[cleanName(r.Path)]
		if m == nil && isPackageName(r.Name) {
			m = p.byName[r.Name] // The path of a nested package may be the URL that it came from.
		}
		if m == nil {
			c.report(p.File, missing.Finding("the manifest lists %.200q, which is not in the package", r.Path))
			continue
		}
		listed[m] = append(listed[m], r)
	}
	return listed
}

func (c *packageCheck) checkMembers(p *Package, listed map[*member][]Resource) {
	for _, m := range p.members {
		if m.name == manifestName || m.name == digestName {
			continue
		}
		if listed != nil && listed[m] == nil {
			c.report(m.file, unlisted.Finding("the member is not in the manifest"))
		}
		sums := map[string][]byte{"sha256": c.sums[m.file]}
		for _, r := range listed[m] {
			if r.Bytes >= 0 && r.Bytes != m.size {
				c.report(m.file, wrongSize.Finding("the member has %d bytes, not the %d listed", m.size, r.Bytes))
			}
			c.checkHash(m, r.Hash, sums)
		}
	}
}

// checkHash compares a member with the hash that is given for it. It keeps in sums what it computes, by algorithm.
func (c *packageCheck) checkHash(m *member, given string, sums map[string][]byte) {
	want, err := digest.Parse(given)
	switch {
	case given == "" || errors.Is(err, digest.ErrUnknown):
		c.report(m.file, noHash.Finding("no hash of a known kind is given for the member"))
		_ = c.copyMember(io.Discard, m) // That leaves its CRC.
		return
	case err != nil:
		c.report(m.file, wrongHash.Finding("the hash given for the member, %.200q, is malformed", given))
		return
	}
	if sums[want.Algorithm] == nil {
		hasher := want.Hasher()
		if !c.copyMember(hasher, m) {
			return
		}
		sums[want.Algorithm] = hasher.Sum(nil)
	}
	got := digest.Digest{Algorithm: want.Algorithm, Sum: sums[want.Algorithm]}
	if got.Equal(want) {
		c.total.Digests++
		return
	}
	finding := wrongHash.Finding("the member does not have the hash that is given for it")
	if hasDoubledHash(c.ctx, m, want) {
		c.total.Digests++
		finding = doubledHash.Finding("the member is intact, but %s", doubledHash.Summary)
	}
	finding.Expected, finding.Actual = given, got.Algorithm+":"+hex.EncodeToString(got.Sum)
	c.report(m.file, finding)
}

// hasDoubledHash reports whether want is the hash that js-wacz, and so Scoop, gives to a WARC.
// It feeds each piece that it reads to the hash twice, which proves the bytes just as well.
func hasDoubledHash(ctx context.Context, m *member, want digest.Digest) bool {
	r, err := m.stream(ctx)
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	hasher, piece := want.Hasher(), make([]byte, 64<<10)
	for err == nil && ctx.Err() == nil {
		var n int
		n, err = io.ReadFull(r, piece)
		hasher.Write(piece[:n])
		hasher.Write(piece[:n])
	}
	return hasher.Digest().Equal(want)
}

// copyMember reports a member that cannot be read.
func (c *packageCheck) copyMember(w io.Writer, m *member) (ok bool) {
	r, err := m.stream(c.ctx)
	if err == nil {
		defer func() { _ = r.Close() }()
		err = copyAll(c.ctx, w, r)
	}
	if err != nil {
		c.reportError(m.file, badMember, err)
	}
	return err == nil
}

// checkDigest checks the manifest against datapackage-digest.json, which is optional.
func (c *packageCheck) checkDigest(p *Package) {
	m, manifest := p.byName[digestName], p.byName[manifestName]
	if m == nil || manifest == nil {
		return
	}
	var d manifestDigest
	text, err := m.read(c.ctx, maxManifestSize)
	if err == nil {
		err = parseJSON(text, &d)
	}
	if err != nil {
		c.reportError(m.file, badManifest, err)
		return
	}
	c.checkHash(manifest, labelled(d.Hash, ""), map[string][]byte{})
	if d.SignedData != nil {
		c.report(m.file, signed.Finding("%s", signed.Summary))
	}
}

func (c *packageCheck) checkLayout(p *Package) {
	for _, m := range p.own {
		if !m.isStored() {
			c.report(m.file, unplayable.Finding("the WARC is deflated, so viewers cannot seek in it"))
		}
	}
	for _, list := range p.pageLists() {
		if err := list.eachPageLine(c.ctx, func(Page, []byte) error { return nil }); err != nil {
			c.reportError(list.file, badPages, err)
		}
	}
	if len(p.own) == 0 {
		return // It only holds other packages.
	}
	if p.byName[pagesName] == nil {
		c.report(p.File, unplayable.Finding("the package has no %s", pagesName))
	}
	if len(p.indexMembers()) == 0 {
		c.report(p.File, missing.Finding("the package has no index"))
	}
}
