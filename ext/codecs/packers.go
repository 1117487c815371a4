package codecs

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/convert"
)

// ErrLevel is matched by the error for a level that a compression does not have.
var ErrLevel = errors.New("no such compression level")

// Options holds the settings for writing. The zero value is the default.
type Options struct {
	// Level is that of the gzip or zstd program: 1 to 9, or 1 to 22. With 0,
	// web pages take about as much room as in a file from wget.
	Level int
	// Dictionary is for zstd, and comes from "zstd --train".
	Dictionary []byte
}

// For returns the Packer for a file of that name: gzip for .gz, zstd for .zst, and otherwise nil.
func (o Options) For(name string) (convert.Packer, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		return o.gzip()
	case ".zst":
		return o.zstd()
	}
	return nil, nil
}

func (o Options) checkLevel(compression string, highest int) error {
	if o.Level < 0 || o.Level > highest {
		return fmt.Errorf("%w: %s has 1 to %d", ErrLevel, compression, highest)
	}
	return nil
}
