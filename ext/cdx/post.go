package cdx

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

const (
	maxQuery    = 4096 // characters
	maxPostBody = 1 << 20
)

// postQuery turns a request's body into a query, by IIPC's guideline on non-GET requests.
func postQuery(contentType string, body []byte) string {
	var query string
	var ok bool
	switch {
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		query, ok = strings.ToValidUTF8(uri.Unescape(strings.ReplaceAll(string(body), "+", " ")), "\ufffd"), utf8.Valid(body)
	case strings.HasPrefix(contentType, "multipart/"):
		query, ok = multipartQuery(contentType, body)
	case strings.HasPrefix(contentType, "application/json"):
		query, _ = jsonQuery(body)
		ok = true
	case strings.HasPrefix(contentType, "text/plain"):
		query, ok = jsonQuery(body)
	}
	if !ok {
		query = "__wb_post_data=" + base64.StdEncoding.EncodeToString(body[:min(len(body), maxQuery)])
	}
	return fmt.Sprintf("%.*s", maxQuery, query)
}

func argument(name, value string) string { return url.QueryEscape(name) + "=" + url.QueryEscape(value) }

func multipartQuery(contentType string, body []byte) (string, bool) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
	var arguments []string
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return strings.Join(arguments, "&"), err == io.EOF
		}
		value, _ := io.ReadAll(part) // an error comes again from the next part
		arguments = append(arguments, argument(part.FormName(), string(value)))
	}
}

// jsonQuery lists the leaves of a document, or of one on each line, in order and under their nearest key.
func jsonQuery(body []byte) (string, bool) {
	f := flattener{tokens: json.NewDecoder(bytes.NewReader(body)), seen: map[string]int{}}
	f.tokens.UseNumber()
	for first := true; first || f.tokens.More(); first = false {
		if !f.value("", 0) {
			return "", false
		}
	}
	return strings.Join(f.arguments, "&"), true
}

type flattener struct {
	tokens    *json.Decoder
	seen      map[string]int
	arguments []string
}

func (f *flattener) value(name string, depth int) bool {
	token, err := f.tokens.Token()
	if err != nil || depth > 1000 {
		return false
	}
	if open, ok := token.(json.Delim); ok {
		for f.tokens.More() {
			if open == '{' {
				key, _ := f.tokens.Token() // an error comes again from the value
				name, _ = key.(string)
			}
			if !f.value(name, depth+1) {
				return false
			}
		}
		_, err := f.tokens.Token()
		return err == nil
	}
	if name != "" && len(f.arguments) < maxQuery {
		if f.seen[name]++; f.seen[name] > 1 {
			name = fmt.Sprint(name, ".", f.seen[name], "_")
		}
		f.arguments = append(f.arguments, argument(name[:min(len(name), maxQuery)], pythonText(token)))
	}
	return true
}

// pythonText writes a JSON value as Python prints it, because that is what goes into pywb's keys.
func pythonText(token json.Token) string {
	switch v := token.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	case json.Number:
		x, _ := v.Float64()
		switch size := math.Abs(x); {
		case !strings.ContainsAny(v.String(), ".eE"):
		case size != 0 && (size < 1e-4 || size >= 1e16):
			return strconv.FormatFloat(x, 'e', -1, 64)
		case x == math.Trunc(x):
			return strconv.FormatFloat(x, 'f', 1, 64)
		default:
			return strconv.FormatFloat(x, 'f', -1, 64)
		}
	}
	return fmt.Sprint(token)
}
