package selection

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// List returns the names in a plain or gzip file that has one on each line, taken as relative to base.
func List(ctx context.Context, list *source.File, base string) (names []string, err error) {
	err = text.Each(ctx, list, func(_ int, line []byte) error {
		name := string(line)
		if len(name) > 1 && name[0] == '"' && name[len(name)-1] == '"' { // as Windows copies a path
			name = name[1 : len(name)-1]
		}
		if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) || strings.HasPrefix(name, "WARC/") {
			return fmt.Errorf("%.60q is not the name of a file", name)
		}
		if name[0] != '#' {
			names = append(names, source.Join(base, name))
		}
		return nil
	})
	return names, err
}
