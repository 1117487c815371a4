package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// drawChart draws the time to read a .warc.gz: ours, libdeflate's, gowarc's, and that of each peer whose name has no colon.
func drawChart() []byte {
	shown := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool {
		own := strings.Contains(r.command, "SELF") || strings.Contains(r.command, "WARC ") || strings.HasPrefix(r.name, "libdeflate")
		return strings.Contains(r.name, ":") || own && !slices.Contains([]string{"warc ls", "warc ls, one core", "gowarc", rows[0].name}, r.name)
	})
	slices.SortFunc(shown, func(a, b *row) int { return cmp.Compare(a.ratio(), b.ratio()) })
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d" font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="26" font-weight="bold">Seconds to read a .warc.gz of web pages (shorter is better)</text>
`, 50+28*len(shown))
	for i, r := range shown {
		y, width, colour := 42+28*i, 420*r.ratio()/shown[len(shown)-1].ratio(), "#9aa5b1"
		if strings.HasPrefix(r.name, "warc ") {
			colour = "#0b7285"
		}
		svg = fmt.Appendf(svg, `<text x="180" y="%d" text-anchor="end">%s</text><rect x="190" y="%d" width="%.0f" height="20" fill="%s"/><text x="%.0f" y="%[1]d">%.2[7]f</text>`+"\n",
			y+15, html.EscapeString(r.name), y, width, colour, 196+width, median(r.times))
	}
	return append(svg, "</svg>\n"...)
}
