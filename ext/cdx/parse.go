package cdx

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// A parser reads lines, by the last legend that it has seen.
type parser struct{ legend []string }

var errNotEntry = errors.New("not a line of a CDXJ or CDX index")

// skips reports whether a line is a legend or a comment.
func (p *parser) skips(line []byte) bool {
	if rest, ok := bytes.CutPrefix(line, []byte("CDX ")); ok {
		p.legend = strings.Fields(string(rest))
		return true
	}
	return line[0] == '#' || bytes.HasPrefix(line, []byte("!meta")) || bytes.HasPrefix(line, []byte("!OpenWayback")) || line[0] == '@'
}

func isCDXJ(line []byte) bool { return line[len(line)-1] == '}' && bytes.Contains(line, []byte(" {")) }

func (p *parser) parse(line []byte) (e Entry, err error) {
	var length, offset string
	if isCDXJ(line) {
		e, length, offset, err = parseCDXJ(line)
	} else {
		e, length, offset, err = p.parseCDX(line)
	}
	if err == nil && (e.Timestamp == "" || !uri.IsDigits(e.Timestamp)) {
		err = errNotEntry
	}
	for _, f := range []struct {
		text string
		n    *int64
	}{{length, &e.Length}, {offset, &e.Offset}} {
		n, bad := strconv.ParseUint(f.text, 10, 62)
		if *f.n = int64(n); f.text == "" {
			*f.n = -1
		} else if bad != nil && err == nil {
			err = fmt.Errorf("%.40q is not an offset or length", f.text)
		}
	}
	if err != nil {
		return Entry{}, fmt.Errorf("%.80q: %w", line, err)
	}
	return e, nil
}

func parseCDXJ(line []byte) (e Entry, length, offset string, err error) {
	head, _, _ := bytes.Cut(line, []byte(" {"))
	var v struct {
		URL, Mime, Digest, Filename, RequestBody, Method string
		Status, Length, Offset                           json.RawMessage // other tools write numbers
	}
	if words := strings.Fields(string(head)); len(words) == 2 && json.Unmarshal(line[len(head):], &v) == nil {
		bare := func(m json.RawMessage) string { return strings.TrimSuffix(strings.Trim(string(m), `"`), "-") }
		return Entry{Key: words[0], Timestamp: words[1], URL: v.URL, MediaType: v.Mime, Status: bare(v.Status), Digest: v.Digest,
			Filename: v.Filename, RequestBody: v.RequestBody, Method: v.Method}, bare(v.Length), bare(v.Offset), nil
	}
	return Entry{}, "", "", errNotEntry
}

func (p *parser) parseCDX(line []byte) (e Entry, length, offset string, _ error) {
	values, legend := strings.FieldsFunc(string(line), func(r rune) bool { return r == ' ' || r == '\t' }), p.legend
	if legend == nil { // as after grep
		legend = strings.Fields(map[int]string{9: "N b a m s k r V g", 11: "N b a m s k r M S V g"}[len(values)])
		if len(values) == 11 && strings.HasPrefix(values[10], "<urn:") {
			legend = strings.Fields("a b a m s k r M V g u")
		}
	}
	// wget does not escape the spaces in a file name.
	if g, extra := slices.Index(legend, "g"), len(values)-len(legend); g >= 0 && extra > 0 {
		values = slices.Replace(values, g, g+extra+1, strings.Join(values[g:g+extra+1], " "))
	}
	if len(values) != len(legend) {
		return Entry{}, "", "", errNotEntry
	}
	columns := map[string]*string{"N": &e.Key, "b": &e.Timestamp, "a": &e.URL, "m": &e.MediaType, "s": &e.Status,
		"k": &e.Digest, "S": &length, "V": &offset, "g": &e.Filename}
	for i, name := range legend {
		if column := columns[name]; column != nil && values[i] != "-" {
			*column = values[i]
		}
	}
	e.Filename = strings.ReplaceAll(e.Filename, "%20", " ")
	if !strings.Contains(e.Key, ")") {
		e.Key = Key(cmp.Or(e.URL, e.Key))
	}
	if len(e.Digest) == 32 && strings.ToUpper(e.Digest) == e.Digest {
		e.Digest = "sha1:" + e.Digest
	}
	return e, length, offset, nil
}
