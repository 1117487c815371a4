package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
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
		s := &statistics{Files: len(src.Files)}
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

	types, statuses, mediaTypes, hosts tally

	sharedDecoded int64 // the size of those records of the current file that share a member
}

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
	for i, t := range []*tally{&s.types, &s.statuses, &s.mediaTypes, &s.hosts} {
		b = append(appendKey(b, keys[i]), '{')
		for n, row := range t.byName() {
			if n > 0 {
				b = append(b, ',')
			}
			b = appendJSONString(b, string(t.nameOf(row)))
			b = fmt.Appendf(b, `:{"records":%d,"bytes":%d}`, row.records, row.bytes)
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
	a.printTable("type", &s.types, top)
	a.printTable("status", &s.statuses, top)
	a.printTable("media type", &s.mediaTypes, top)
	a.printTable("host", &s.hosts, top)
}

func (a *app) printTable(title string, t *tally, top int) {
	rows := t.largestFirst()
	if len(rows) == 0 {
		return
	}
	a.println("")
	a.println(fmt.Sprintf("%-32s %10s %9s", title, "records", "bytes"))
	for i, row := range rows {
		if i == top && top > 0 {
			a.println(fmt.Sprintf("and %d more", len(rows)-top))
			break
		}
		name := printable(string(t.nameOf(row)))
		line := fmt.Sprintf("%-32s %10d %9s", name, row.records, humanize.Bytes(uint64(row.bytes)))
		if a.terminal {
			line += "  " + cmp.Or(strings.Repeat("█", int(24*row.records/rows[0].records)), "▏")
		}
		a.println(line)
	}
}
