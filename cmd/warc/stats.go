package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

func (a *app) stats() *cobra.Command {
	var asJSON bool
	var top int
	cmd := &cobra.Command{
		Use:   "stats [flags] FILE...",
		Short: "Count records and bytes by type, status, media type and host",
		Long: `Count records and the bytes of their blocks by type, and captures by status, media
type and host. Also give the range of dates and the compression ratio.`,
		Example: `  warc stats crawl.warc.gz
  warc stats --json --from 2019 crawls/ | jq .hosts`,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with every row")
	cmd.Flags().IntVar(&top, "top", 10, "print the first `N` rows of each table; 0 prints all")
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		s := &statistics{Files: len(src.Files), Types: table{}, Statuses: table{}, MediaTypes: table{}, Hosts: table{}}
		if err := src.Each(ctx, s.add); err != nil {
			return err
		}
		if s.Stored > 0 {
			s.Ratio = float64(s.Decoded) / float64(s.Stored)
		}
		if a.report.endProgress(); asJSON {
			a.printJSON(s)
		} else {
			a.printStatistics(s, top)
		}
		return nil
	})
}

type statistics struct {
	Files int `json:"files"`
	tally
	Decoded    int64     `json:"uncompressed_bytes"` // with headers and trailers
	Stored     int64     `json:"stored_bytes"`
	Ratio      float64   `json:"compression_ratio"`
	First      time.Time `json:"first_date,omitzero"`
	Last       time.Time `json:"last_date,omitzero"`
	Types      table     `json:"types"`
	Statuses   table     `json:"statuses"`
	MediaTypes table     `json:"media_types"`
	Hosts      table     `json:"hosts"`
}

type tally struct {
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

type table map[string]*tally

func (t table) add(name string, size int64) {
	name = cmp.Or(name[:min(len(name), 255)], "-")
	row := t[name]
	if row == nil {
		row = new(tally)
		t[strings.Clone(name)] = row
	}
	row.Records, row.Bytes = row.Records+1, row.Bytes+size
}

func (s *statistics) add(rec *source.Record) error {
	m, err := httpOf(rec)
	if err == nil {
		err = rec.Finish()
	}
	if err != nil {
		return err
	}
	size := rec.Position().Size
	stored, decoded := rec.Sizes()
	s.Records, s.Bytes, s.Stored, s.Decoded = s.Records+1, s.Bytes+size, s.Stored+stored, s.Decoded+decoded
	if date, err := rec.Date(); err == nil && date.Year() >= 0 && date.Year() <= 9999 {
		if s.First.IsZero() || date.Before(s.First) {
			s.First = date
		}
		if date.After(s.Last) {
			s.Last = date
		}
	}
	s.Types.add(rec.Type(), size)
	if rec.HasPayload() {
		if m.Status != "" {
			s.Statuses.add(m.Status, size)
		}
		s.MediaTypes.add(strings.ToLower(m.MediaType()), size)
		s.Hosts.add(uri.Host(rec.TargetURI()), size)
	}
	return nil
}

func (a *app) printStatistics(s *statistics, top int) {
	a.println(fmt.Sprintf("%s in %s", plural(s.Records, "record"), plural(s.Files, "file")))
	if s.Records == 0 {
		return
	}
	a.println(fmt.Sprintf("%s stored, %s uncompressed, ratio %.2f", humanize.Bytes(uint64(s.Stored)), humanize.Bytes(uint64(s.Decoded)), s.Ratio))
	if !s.First.IsZero() {
		a.println(fmt.Sprintf("from %s to %s", s.First.Format(time.RFC3339), s.Last.Format(time.RFC3339)))
	}
	a.printTable("type", s.Types, top)
	a.printTable("status", s.Statuses, top)
	a.printTable("media type", s.MediaTypes, top)
	a.printTable("host", s.Hosts, top)
}

func (a *app) printTable(title string, t table, top int) {
	if len(t) == 0 {
		return
	}
	names := slices.SortedFunc(maps.Keys(t), func(x, y string) int { return cmp.Or(cmp.Compare(t[y].Records, t[x].Records), cmp.Compare(x, y)) })
	a.println("")
	a.println(fmt.Sprintf("%-32s %10s %9s", title, "records", "bytes"))
	for i, name := range names {
		if i == top && top > 0 {
			a.println(fmt.Sprintf("and %d more", len(names)-top))
			break
		}
		line := fmt.Sprintf("%-32s %10d %9s", printable(name), t[name].Records, humanize.Bytes(uint64(t[name].Bytes)))
		if a.terminal {
			line += "  " + cmp.Or(strings.Repeat("█", int(24*t[name].Records/t[names[0]].Records)), "▏")
		}
		a.println(line)
	}
}
