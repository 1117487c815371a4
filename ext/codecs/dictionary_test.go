package codecs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// site returns pages that have a menu in common, and are enough to be worth a dictionary.
func site() (pages []string) {
	rng := rand.New(rand.NewPCG(4, 4))
	menu := Text(rng, 20_000)
	for i := range 200 {
		pages = append(pages, Response(fmt.Sprintf("http://a/%03d", i), "text/html", menu+Noise(rng, 3000)))
	}
	return pages
}

// dictionaryOf returns the skippable frame at the start of an archive, or "".
func dictionaryOf(archive string) string {
	dictionary, _, _ := strings.Cut(archive, "\x28\xb5\x2f\xfd")
	return dictionary
}

// withoutURI returns the records of some files, less those of one URI.
func withoutURI(uri string, paths ...string) *source.Source {
	src := &source.Source{Files: source.Files(paths...), Options: options}
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) { return rec.TargetURI() != uri, nil }})
	return src
}

func TestNoDictionaryKeepsADroppedRecord(t *testing.T) {
	dir, fast := t.TempDir(), codecs.Options{Level: 3}
	in := WriteFile(t, dir, "in.warc", strings.Join(site(), ""))
	train := convert.Options{Packer: Must(fast.For(".zst")), Train: true, MaxSize: 500_000}
	pieces := Must(train.ToWARC(t.Context(), withoutURI("", in), filepath.Join(dir, "p.warc.zst"))).Files
	Equal(t, "there are several pieces", len(pieces) > 1, true)
	shared := dictionaryOf(ReadFile(t, pieces[0]))
	_, rest, found := strings.Cut(shared, "WARC-Target-URI: ")
	Equal(t, "the dictionary quotes a record", found, true)
	secret, _, _ := strings.Cut(rest, "\r\n")

	t.Run("trained on a selection", func(t *testing.T) {
		result := Must(train.ToWARC(t.Context(), withoutURI(secret, in), filepath.Join(t.TempDir(), "p.warc.zst")))
		dictionary := dictionaryOf(ReadFile(t, result.Files[0]))
		Equal(t, "there is a dictionary", dictionary != "", true)
		Equal(t, "it quotes the dropped record", strings.Contains(dictionary, secret), false)
	})
	t.Run("shared by pieces", func(t *testing.T) {
		folder := convert.Folder{Path: t.TempDir(), Packers: fast.For}
		result := Must(convert.Options{Verify: true}.Each(t.Context(), withoutURI(secret, pieces...), folder))
		Equal(t, "the number of files", len(result.Files), len(pieces))
		for _, path := range result.Files {
			Equal(t, path+" quotes the dropped record", strings.Contains(ReadFile(t, path), secret), false)
		}
	})
	t.Run("not quoted, and so kept where nothing is lost", func(t *testing.T) {
		unquoted := "http://a/000"
		for i := 0; strings.Contains(shared, unquoted); i++ {
			unquoted = fmt.Sprintf("http://a/%03d", i)
		}
		folder := convert.Folder{Path: t.TempDir(), Packers: fast.For}
		result := Must(convert.Options{}.Each(t.Context(), withoutURI(unquoted, pieces...), folder))
		Equal(t, "Unchanged", result.Unchanged, len(pieces)-1)
		first := ReadFile(t, filepath.Join(folder.Path, filepath.Base(pieces[0])))
		Equal(t, "the piece that loses it keeps its dictionary", dictionaryOf(first) == shared, false)
	})
	t.Run("given again", func(t *testing.T) {
		o := convert.Options{Packer: Must(codecs.Zstd([]byte(shared[8:])))}
		_, err := o.ToWARC(t.Context(), withoutURI(secret, pieces...), filepath.Join(t.TempDir(), "out.warc.zst"))
		Equal(t, fmt.Sprint(err, " matches ErrDictionary"), errors.Is(err, convert.ErrDictionary), true)
	})
}

// The zstd program takes pieces from anywhere in its samples.
func TestASharedDictionaryKeepsNoPieceOfADroppedBody(t *testing.T) {
	pages, fast := site(), codecs.Options{Level: 3}
	piece := pages[0][len(pages[0])-1000:][:47]
	samples := [][]byte{[]byte(piece)}
	for _, page := range pages[1:] {
		samples = append(samples, []byte(page))
	}
	packer := Must(Must(fast.For(".zst")).(convert.Trainer).Train(samples, 2<<20))
	dir := t.TempDir()
	var inputs []string
	for i, records := range [][]string{pages[:5], pages[5:10]} {
		plain := WriteFile(t, dir, fmt.Sprint(i, ".warc"), strings.Join(records, ""))
		Must(convert.Options{Packer: packer}.ToWARC(t.Context(), withoutURI("", plain), plain+".zst"))
		inputs = append(inputs, plain+".zst")
	}
	Equal(t, "the other input has the piece", strings.Contains(ReadFile(t, inputs[1]), piece), true)

	folder := convert.Folder{Path: t.TempDir(), Packers: fast.For}
	result := Must(convert.Options{}.Each(t.Context(), withoutURI("http://a/000", inputs...), folder))
	Equal(t, "the number of files", len(result.Files), 2)
	for _, path := range result.Files {
		Equal(t, path+" has the piece", strings.Contains(ReadFile(t, path), piece), false)
	}
}
