package codecs_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestZstdWhoseStartIsDamaged(t *testing.T) {
	pages := site()
	in := WriteFile(t, t.TempDir(), "in.warc", strings.Join(pages, ""))
	for _, tc := range []struct {
		name, start string
		train       bool
		lost        int
	}{
		{name: "one byte", start: "x", lost: 1},
		{name: "a sector", start: strings.Repeat("\x00", 512), lost: 1},
		{name: "one byte of a dictionary", start: "x", train: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out.warc.zst")
			o := convert.Options{Packer: Must(codecs.Options{Level: 1}.For(".zst")), Train: tc.train}
			Must(o.ToWARC(t.Context(), withoutURI("", in), out))
			damaged := tc.start + ReadFile(t, out)[len(tc.start):]
			for kind, input := range map[string]io.Reader{
				"file": strings.NewReader(damaged), "pipe": io.MultiReader(strings.NewReader(damaged)),
			} {
				recovering, reports, read := options, 0, 0
				recovering.OnDamage = func(*warc.Error) { reports++ }
				for _, err := range Must(recovering.NewReader(input)).All() {
					Must(0, err)
					read++
				}
				Equal(t, "records from a "+kind, read, len(pages)-tc.lost)
				Equal(t, "reports from a "+kind, reports, 1)
			}
		})
	}
}
