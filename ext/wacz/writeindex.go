package wacz

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/spool"
)

const (
	// blockLines is the usual length of a block of the index. A shorter index needs no blocks.
	blockLines = 1024
	sortMemory = 16 << 20

	summaryMeta = `!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}` + "\n"
	summaryLine = `%s {"offset": %d, "length": %d, "digest": "sha256:%x"}` + "\n"
)

func addIndex(ctx context.Context, z *zipWriter, index *cdx.Builder) error {
	if index.Len() <= blockLines {
		return z.add(indexFolder+"index.cdx", func(w io.Writer) error {
			return index.Sorted(ctx, func(line []byte) error {
				_, err := fmt.Fprintf(w, "%s\n", line)
				return err
			})
		})
	}
	var summary spool.Buffer
	defer summary.Reset()
	err := z.add(indexFolder+"index.cdx.gz", func(w io.Writer) error { return writeBlocks(ctx, w, &summary, index) })
	if err != nil {
		return err
	}
	return z.add(indexFolder+"index.idx", func(w io.Writer) error {
		_, err := summary.WriteTo(w)
		return err
	})
}

// writeBlocks writes the index as gzip members, and a line for each to its summary.
//
// The keys are pywb's, which drop a closing slash. ReplayWeb.page keeps it in the key by which it picks a block,
// so a block must not end between /a and /a/, where such keys as /a.css are.
func writeBlocks(ctx context.Context, w, summary io.Writer, index *cdx.Builder) error {
	const longest = 2 * blockLines
	heads := bufio.NewWriter(summary)
	_, _ = heads.WriteString(summaryMeta) // Flush returns the error.
	blocks := &cdx.BlockWriter{W: w, Lines: longest, OnBlock: func(b cdx.Block) error {
		_, err := fmt.Fprintf(heads, summaryLine, b.First, b.Offset, b.Length, sha256.Sum256(b.Data))
		return err
	}}
	var reach, slashed []byte // The lines before reach belong in the current block.
	lines := 0
	err := index.Sorted(ctx, func(line []byte) error {
		if lines == longest || lines >= blockLines && bytes.Compare(line, reach) > 0 {
			if err := blocks.Flush(); err != nil {
				return err
			}
			lines = 0
		}
		lines++
		key, _, _ := bytes.Cut(line, []byte(" "))
		slashed = append(append(slashed[:0], key...), "/!"...)
		if bytes.Compare(slashed, reach) > 0 {
			reach, slashed = slashed, reach
		}
		return blocks.WriteLine(line)
	})
	if err != nil {
		return err
	}
	if err := blocks.Flush(); err != nil {
		return err
	}
	return heads.Flush()
}
