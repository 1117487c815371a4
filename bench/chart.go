package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// charted are the rows that read a .warc.gz and do nothing else.
var charted = []string{"warc ls", "warc ls, one core", "libdeflate-gunzip -t", "FastWARC", "gowarc", "warcio", "jwarc"}

const (
	chartHead = `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d"
 font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="26" font-weight="bold">Seconds to read a .warc.gz of web pages (shorter is better)</text>
`
	chartLabel = `<text x="180" y="%d" text-anchor="end">%s</text>`
	chartBar   = `<rect x="190" y="%d" width="%.0f" height="20" fill="%s"/>`
	chartValue = `<text x="%.0f" y="%d">%.2f</text>` + "\n"
)

func drawChart(rows []*row) []byte {
	shown := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !slices.Contains(charted, r.name) })
	slices.SortFunc(shown, func(a, b *row) int { return cmp.Compare(median(a.times), median(b.times)) })
	slowest := median(shown[len(shown)-1].times)
	svg := fmt.Appendf(nil, chartHead, 50+28*len(shown))
	for i, r := range shown {
		y, width, colour := 42+28*i, 420*median(r.times)/slowest, "#9aa5b1"
		if strings.HasPrefix(r.name, "warc ") {
			colour = "#0b7285"
		}
		svg = fmt.Appendf(svg, chartLabel, y+15, html.EscapeString(r.name))
		svg = fmt.Appendf(svg, chartBar, y, width, colour)
		svg = fmt.Appendf(svg, chartValue, 196+width, y+15, median(r.times))
	}
	return append(svg, "</svg>\n"...)
}
