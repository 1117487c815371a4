package capture

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// comparePlaces gives the order in which a scan comes to two places. Files that are not the Source's come first.
func (c *Collection) comparePlaces(a, b source.Place) int {
	if a.File == b.File {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Skip, b.Skip))
	}
	numbers := c.fileNumbers()
	return cmp.Or(numbers[a.File]-numbers[b.File], strings.Compare(a.File.Name, b.File.Name))
}

func (c *Collection) sortByPlace(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return c.comparePlaces(a.Place, b.Place) })
}

// A numbering counts files from 1.
type numbering struct {
	files   []*source.File
	numbers map[*source.File]int
}

// fileNumbers returns those of the Source's files, which a selection may set after the first look-up.
func (c *Collection) fileNumbers() map[*source.File]int {
	files := c.Source.Files
	known := c.tables.numbering.Load()
	if known != nil && len(known.files) == len(files) && (len(files) == 0 || &known.files[0] == &files[0]) {
		return known.numbers
	}
	numbers := make(map[*source.File]int, len(files))
	for i, f := range slices.Backward(files) {
		numbers[f] = i + 1
	}
	c.tables.numbering.Store(&numbering{files, numbers})
	return numbers
}
