package convert

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/output"
)

// pieces are the files of an archive: one, or numbered ones if the job has a MaxSize.
type pieces struct {
	*output.Series
	job    *job
	target *target
	naming

	files   []*output.File
	records int

	warcinfos warcinfos
	has       map[int]bool // the warcinfos in the current file
	hasIndex  bool
}

// A naming is the path of an archive, cut where a piece has its number.
type naming struct{ prefix, ending string }

func namingOf(t *target) naming {
	prefix := strings.TrimSuffix(t.path, filepath.Ext(t.path))
	switch {
	case t.packaged:
		return naming{prefix, ".warc.gz"}
	case t.packer != nil:
		prefix = strings.TrimSuffix(prefix, filepath.Ext(prefix))
	}
	if isWET := strings.HasPrefix(t.path[len(prefix):], ".wet"); isWET {
		prefix = strings.TrimSuffix(prefix, ".warc")
	}
	return naming{prefix, t.path[len(prefix):]}
}

func (n naming) piece(number int) string { return crawl.FileName(n.prefix, number, n.ending) }

// numberOf returns the number of the piece with that base name.
func (n naming) numberOf(base string) (number int, ok bool) {
	digits := strings.TrimSuffix(base[strings.LastIndex(base, "--")+1:], n.ending)
	number, err := strconv.Atoi(strings.TrimPrefix(digits, "-"))
	return number, err == nil && filepath.Base(n.piece(number)) == base
}

// firstPath returns the path of the first file that appears for a target.
func (j *job) firstPath(t *target) string {
	if j.MaxSize == 0 || t.packaged {
		return t.path
	}
	return namingOf(t).piece(0)
}

func (j *job) newPieces(t *target) *pieces {
	p := &pieces{Series: &j.series, job: j, target: t, naming: namingOf(t), has: map[int]bool{}}
	p.MaxSize, p.Start, p.Done = j.MaxSize, p.startFile, (*output.File).Finish
	return p
}

// dir returns the folder of the output, which has room for temporary files of its size.
func (p *pieces) dir() string { return filepath.Dir(p.target.path) }

func (p *pieces) preamble() []byte {
	if p.target.packer == nil {
		return nil
	}
	return p.target.packer.Preamble()
}

func (p *pieces) startFile() (f *output.File, head []byte, err error) {
	path := p.prefix + p.ending
	if p.MaxSize > 0 {
		path = p.piece(len(p.files))
	}
	if p.target.packaged {
		f, err = output.Create(path, true) // it is never committed
	} else {
		f, err = p.job.set.Create(path)
	}
	if err != nil {
		return nil, nil, err
	}
	p.files = append(p.files, f)
	clear(p.has)
	return f, p.preamble(), nil
}

// lacking returns the size of those of the warcinfos that the current file does not have.
func (p *pieces) lacking(warcinfos []int) (size int64) {
	for _, number := range warcinfos {
		if !p.has[number] {
			size += p.warcinfos.size(number)
		}
	}
	return size
}

// writeWarcinfos writes those of the warcinfos that the current file does not have.
func (p *pieces) writeWarcinfos(warcinfos []int) error {
	for _, number := range warcinfos {
		if p.has[number] {
			continue
		}
		p.has[number] = true
		p.records++
		if err := p.warcinfos.writeTo(p, number); err != nil {
			return err
		}
	}
	return nil
}

func (p *pieces) finish() error {
	if err := p.EndFile(); err != nil {
		return err
	}
	if p.MaxSize == 0 || p.target.packaged {
		return nil
	}
	return p.retireEarlierOutput()
}

// retireEarlierOutput has the job remove what would pass for a part of its output:
// the higher numbers of an earlier one, and an index of earlier pieces.
func (p *pieces) retireEarlierOutput() error {
	entries, err := os.ReadDir(p.dir())
	if err != nil {
		return err
	}
	for _, e := range entries {
		number, isPiece := p.numberOf(e.Name())
		if !isPiece || number < len(p.files) {
			continue
		}
		if _, err := p.job.set.Obsolete(p.piece(number)); err != nil {
			return err
		}
	}
	if !p.hasIndex && p.isIndexOfPieces(p.indexPath()) {
		_, err = p.job.set.Obsolete(p.indexPath())
	}
	return err
}

func (p *pieces) indexPath() string { return p.prefix + ".idx" }

// isIndexOfPieces goes by the first line, since other kinds of index have the same ending.
func (p *pieces) isIndexOfPieces(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	lines := bufio.NewScanner(f)
	lines.Scan()
	first, err := crawl.ParseLine(lines.Text())
	_, isPiece := p.numberOf(first.File)
	return err == nil && isPiece
}

func (p *pieces) close() {
	p.warcinfos.close()
	if !p.target.packaged {
		return
	}
	for _, f := range p.files {
		f.Discard()
	}
}
