package main

import (
	"bytes"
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
		s := &statistics{Files: len(src.Files), types: table{}, statuses: table{}, mediaTypes: table{}, hosts: table{}}
		pass := source.Pass{Source: src, Headers: true, OnFile: s.addFile}
		if err := source.Run(ctx, pass, measure, s.add); err != nil {
			return err
		}
		if s.Stored > 0 {
			s.Ratio = float64(s.Decoded) / float64(s.Stored)
		}
		a.report.endProgress()
		if asJSON {
			return a.printStatisticsJSON(s)
		}
		a.printStatistics(s, top)
		return nil
	})
}

type statistics struct {
	Files   int       `json:"files"`
	Records int64     `json:"records"`
	Bytes   int64     `json:"bytes"`
	Decoded int64     `json:"uncompressed_bytes"` // with headers and trailers
	Stored  int64     `json:"stored_bytes"`
	Ratio   float64   `json:"compression_ratio"`
	First   time.Time `json:"first_date,omitzero"`
	Last    time.Time `json:"last_date,omitzero"`

	types, statuses, mediaTypes, hosts table

	sharedDecoded int64 // the size of those records of the current file that share a member
}

type tally struct{ records, bytes int64 }

type table map[string]*tally

func (t table) add(name string, size int64) {
	name = cmp.Or(name[:min(len(name), 255)], "-")
	row := t[name]
	if row == nil {
		row = new(tally)
		t[strings.Clone(name)] = row
	}
	row.records++
	row.bytes += size
}

func (t table) names() []string { return slices.AppendSeq(make([]string, 0, len(t)), maps.Keys(t)) }

// A measurement is what the statistics take from one record.
type measurement struct {
	size, stored, decoded        int64
	date                         time.Time
	typ, status, mediaType, host string
	isCapture                    bool
}

func measure(rec *source.Record) (measurement, error) {
	m, err := httpOf(rec)
	if err != nil {
		return measurement{}, err
	}
	if err := rec.Finish(); err != nil {
		return measurement{}, err
	}
	at := rec.Position()
	x := measurement{size: at.Size, decoded: rec.DecodedLength(), typ: rec.Type(), isCapture: rec.HasPayload()}
	if !at.Shared {
		x.stored = at.Length
	}
	if date, err := rec.Date(); err == nil && date.Year() >= 0 && date.Year() <= 9999 {
		x.date = date
	}
	if x.isCapture {
		x.status, x.mediaType, x.host = m.Status, strings.ToLower(m.MediaType()), uri.Host(rec.TargetURI())
	}
	return x, nil
}

func (s *statistics) add(x measurement) error {
	s.Records++
	s.Bytes += x.size
	s.Stored += x.stored
	s.Decoded += x.decoded
	if x.stored == 0 {
		s.sharedDecoded += x.decoded
	}
	if !x.date.IsZero() && (s.First.IsZero() || x.date.Before(s.First)) {
		s.First = x.date
	}
	if x.date.After(s.Last) {
		s.Last = x.date
	}
	s.types.add(x.typ, x.size)
	if x.status != "" {
		s.statuses.add(x.status, x.size)
	}
	if x.isCapture {
		s.mediaTypes.add(x.mediaType, x.size)
		s.hosts.add(x.host, x.size)
	}
	return nil
}

// addFile gives the records that share members their part of the size of those.
func (s *statistics) addFile(_ *source.File, file source.Summary) error {
	if file.SharedDecoded > 0 {
		share := float64(s.sharedDecoded) / float64(file.SharedDecoded)
		s.Stored += int64(share * float64(file.SharedStored))
	}
	s.sharedDecoded = 0
	return nil
}

// printStatisticsJSON writes the tables row by row, since there may be millions of hosts.
func (a *app) printStatisticsJSON(s *statistics) error {
	b := bytes.TrimSuffix(appendJSON(nil, s), []byte("}"))
	keys := []string{"types", "statuses", "media_types", "hosts"}
	for i, t := range []table{s.types, s.statuses, s.mediaTypes, s.hosts} {
		b = append(appendKey(b, keys[i]), '{')
		names := t.names()
		slices.Sort(names)
		for n, name := range names {
			if n > 0 {
				b = append(b, ',')
			}
			b = appendJSONString(b, name)
			b = fmt.Appendf(b, `:{"records":%d,"bytes":%d}`, t[name].records, t[name].bytes)
			if _, err := a.out.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
		b = append(b, '}')
	}
	return a.emit(append(b, "}\n"...))
}

func (a *app) printStatistics(s *statistics, top int) {
	a.println(fmt.Sprintf("%s in %s", plural(s.Records, "record"), plural(s.Files, "file")))
	if s.Records == 0 {
		return
	}
	stored, decoded := humanize.Bytes(uint64(s.Stored)), humanize.Bytes(uint64(s.Decoded))
	a.println(fmt.Sprintf("%s stored, %s uncompressed, ratio %.2f", stored, decoded, s.Ratio))
	if !s.First.IsZero() {
		a.println(fmt.Sprintf("from %s to %s", s.First.Format(time.RFC3339), s.Last.Format(time.RFC3339)))
	}
	a.printTable("type", s.types, top)
	a.printTable("status", s.statuses, top)
	a.printTable("media type", s.mediaTypes, top)
	a.printTable("host", s.hosts, top)
}

func (a *app) printTable(title string, t table, top int) {
	if len(t) == 0 {
		return
	}
	names := t.names()
	slices.SortFunc(names, func(x, y string) int {
		return cmp.Or(cmp.Compare(t[y].records, t[x].records), cmp.Compare(x, y))
	})
	a.println("")
	a.println(fmt.Sprintf("%-32s %10s %9s", title, "records", "bytes"))
	for i, name := range names {
		if i == top && top > 0 {
			a.println(fmt.Sprintf("and %d more", len(names)-top))
			break
		}
		line := fmt.Sprintf("%-32s %10d %9s", printable(name), t[name].records, humanize.Bytes(uint64(t[name].bytes)))
		if a.terminal {
			line += "  " + cmp.Or(strings.Repeat("█", int(24*t[name].records/t[names[0]].records)), "▏")
		}
		a.println(line)
	}
}
