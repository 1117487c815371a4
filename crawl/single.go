package crawl

import (
	"fmt"
	"os"

	"github.com/go-filesystems/warc/internal/output"
)

// singleFile is the naming of a Writer from CreateFile.
type singleFile struct {
	path       string
	replace    bool
	hasRecords bool
}

// create leaves alone the unfinished file of a Writer that crashed, or that is still at work.
func (s *singleFile) create() (*output.File, error) {
	unfinished := s.path + openSuffix
	for n := 1; exists(unfinished); n++ {
		unfinished = fmt.Sprint(s.path, ".", n, openSuffix)
	}
	return output.CreateAs(unfinished, s.path, s.replace)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *singleFile) added(*Record, *output.File, int64, int64) { s.hasRecords = true }

func (s *singleFile) finish(file *output.File) error {
	if !s.hasRecords {
		file.Discard()
		return nil
	}
	if err := file.Commit(); err != nil {
		return fmt.Errorf("the records are left in %s: %w", file.Name(), err)
	}
	return nil
}
