package wacz

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// The members that every package has, or should.
const (
	manifestName = "datapackage.json"
	digestName   = "datapackage-digest.json"
	pagesName    = pagesFolder + "pages.jsonl"
)

// maxManifestSize is room for as many members as the ZIP directory can have.
const maxManifestSize = 16 << 20

// A Manifest is a package's datapackage.json.
type Manifest struct {
	Profile      string     `json:"profile"`
	Version      string     `json:"wacz_version"`
	Title        string     `json:"title,omitempty"`
	Description  string     `json:"description,omitempty"`
	Created      string     `json:"created,omitempty"`
	Software     string     `json:"software,omitempty"`
	MainPageURL  string     `json:"mainPageUrl,omitempty"`
	MainPageDate string     `json:"mainPageDate,omitempty"`
	Resources    []Resource `json:"resources"`
}

// A Resource is what a Manifest says of a member.
type Resource struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`  // such as sha256:HEX; empty if it is not given
	Bytes int64  `json:"bytes"` // -1 if it is not given
}

// metadata is where a manifest of version 1.0 describes its package.
type metadata struct {
	Title       string `json:"title,omitempty"`
	Description string `json:"desc,omitempty"`
}

// A manifestDigest is a package's datapackage-digest.json.
type manifestDigest struct {
	Path       string         `json:"path"`
	Hash       string         `json:"hash"`
	SignedData map[string]any `json:"signedData,omitempty"`
}

// Manifest returns the datapackage.json of p. If there is none, the error matches fs.ErrNotExist.
func (p *Package) Manifest(ctx context.Context) (Manifest, error) {
	m := p.byName[manifestName]
	if m == nil {
		return Manifest{}, &source.Error{File: p.File, Err: fmt.Errorf("%s: %w", manifestName, fs.ErrNotExist)}
	}
	text, err := m.read(ctx, maxManifestSize)
	if err != nil {
		return Manifest{}, &source.Error{File: m.file, Err: err}
	}
	manifest, err := parseManifest(text)
	if err != nil {
		return Manifest{}, &source.Error{File: m.file, Err: err}
	}
	return manifest, nil
}

// parseManifest reads a manifest of version 1.0 or later.
func parseManifest(text []byte) (Manifest, error) {
	type fixity struct {
		Hash  string
		Bytes json.Number
	}
	var file struct {
		Manifest
		Metadata  metadata
		Resources []struct {
			Name, Path string
			fixity
			Stats   fixity // version 1.0
			Hashing string // version 1.0
		} `json:"resources"`
	}
	if err := parseJSON(text, &file); err != nil {
		return Manifest{}, formatError("not a manifest: %w", err)
	}
	m := file.Manifest
	m.Title = cmp.Or(m.Title, file.Metadata.Title)
	m.Description = cmp.Or(m.Description, file.Metadata.Description)
	for _, r := range file.Resources {
		hash := labelled(cmp.Or(r.Hash, r.Stats.Hash), r.Hashing)
		size, err := cmp.Or(r.Bytes, r.Stats.Bytes).Int64()
		if err != nil {
			size = -1
		}
		m.Resources = append(m.Resources, Resource{Name: r.Name, Path: r.Path, Hash: hash, Bytes: size})
	}
	return m, nil
}

// labelled gives a hash its label, if it has none. The algorithm may be empty too:
// a data package's default is then MD5, but WACZ tools mean SHA-256.
func labelled(hash, algorithm string) string {
	switch {
	case hash == "" || strings.Contains(hash, ":"):
		return hash
	case algorithm != "":
		return algorithm + ":" + hash
	case len(hash) == 2*md5.Size:
		return "md5:" + hash
	}
	return "sha256:" + hash
}

// parseJSON allows the byte order mark that an editor may have added.
func parseJSON(text []byte, v any) error {
	return json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), v)
}
