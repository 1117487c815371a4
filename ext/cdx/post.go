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
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/go-filesystems/warc/internal/uri"
)

// This file makes POST keys, by IIPC's guideline on non-GET requests: the method and the body join
// the URL's query before the key is made. Where tools differ, pywb is followed, since it does the look-up.

const (
	methodArgument = "__wb_method="
	maxQuery       = 4096 // characters
	maxPostBody    = 1 << 20
)

// RequestKey returns the key of the answer to a request, in an index with POST keys.
// For GET and HEAD it is that of the URL.
func RequestKey(method, url, contentType string, body []byte) string {
	return newRequest(method, contentType, body).key(url)
}

// isRequestKey reports whether a key holds a part of its request.
func isRequestKey(key string) bool { return strings.Contains(key, "__wb_") }

// hasQueryBody reports whether the body of such a request goes into its key.
func hasQueryBody(method string) bool { return method == http.MethodPost || method == http.MethodPut }

// A request is what goes into a key, besides the URL.
type request struct{ method, query string }

func newRequest(method, contentType string, body []byte) request {
	r := request{method: strings.ToUpper(method)}
	if hasQueryBody(r.method) && len(body) > 0 {
		query := bodyQuery(contentType, body[:min(len(body), maxPostBody)])
		r.query = fmt.Sprintf("%.*s", maxQuery, query)
	}
	return r
}

func (r request) key(url string) string {
	url = entryURL(url)
	if r.method == "" || r.method == http.MethodGet || r.method == http.MethodHead {
		return Key(url)
	}
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	url += separator + methodArgument + r.method
	if r.query != "" {
		url += "&" + r.query
	}
	return Key(url)
}

// bodyQuery turns a request's body into a query.
func bodyQuery(contentType string, body []byte) string {
	var query string
	var ok bool
	switch {
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		query = validUTF8(uri.Unescape(strings.ReplaceAll(string(body), "+", " ")))
		ok = utf8.Valid(body)
	case strings.HasPrefix(contentType, "multipart/"):
		query, ok = multipartQuery(contentType, body)
	case strings.HasPrefix(contentType, "application/json"):
		query, _ = jsonQuery(body)
		ok = true // a malformed one adds nothing
	case strings.HasPrefix(contentType, "text/plain"):
		query, ok = jsonQuery(body)
	}
	if !ok {
		return "__wb_post_data=" + base64.StdEncoding.EncodeToString(body[:min(len(body), maxQuery)])
	}
	return query
}

// validUTF8 replaces each malformed sequence, as Python does. strings.ToValidUTF8 would join neighbouring ones.
func validUTF8(s string) string {
	valid, _ := unicode.UTF8.NewDecoder().String(s) // it does not fail
	return valid
}

func argument(name, value string) string { return url.QueryEscape(name) + "=" + url.QueryEscape(value) }

// multipartQuery lists the parts of a form, as far as they can be read.
func multipartQuery(contentType string, body []byte) (query string, ok bool) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	if parameters["boundary"] == "" {
		return "", false
	}
	parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
	var arguments []string
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return strings.Join(arguments, "&"), true
		}
		contents, _ := io.ReadAll(part) // an error comes again from the next part
		value := string(contents)
		if part.FileName() == "" {
			value = validUTF8(value)
		}
		arguments = append(arguments, argument(part.FormName(), value))
	}
}

// jsonQuery lists the leaves of a document, in order and under their nearest key.
func jsonQuery(body []byte) (query string, ok bool) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) || !json.Valid(body) {
		return "", false
	}
	tokens := json.NewDecoder(bytes.NewReader(body))
	tokens.UseNumber()
	f := flattener{seen: map[string]int{}}
	f.add("", readJSON(tokens))
	return strings.Join(f.arguments, "&"), true
}

// A jsonValue is a leaf, an array or an object. Unlike a map, it keeps the order of names.
type jsonValue struct {
	text     string // of a leaf
	isLeaf   bool
	children []jsonValue
	names    []string // of an object's children
}

// readJSON reads the next value of a valid document. A name that is repeated keeps its first place and its last value.
func readJSON(tokens *json.Decoder) (v jsonValue) {
	token, _ := tokens.Token()
	opening, ok := token.(json.Delim)
	if !ok {
		return jsonValue{text: leafText(token), isLeaf: true}
	}
	places := map[string]int{}
	for tokens.More() {
		if opening == '{' {
			token, _ := tokens.Token()
			name, _ := token.(string)
			if i, repeated := places[name]; repeated {
				v.children[i] = readJSON(tokens)
				continue
			}
			places[name] = len(v.names)
			v.names = append(v.names, name)
		}
		v.children = append(v.children, readJSON(tokens))
	}
	_, _ = tokens.Token() // the closing bracket
	return v
}

// leafText writes a value as pywb does: a whole number has no fraction or exponent, however it was written.
func leafText(token json.Token) string {
	if token == nil {
		return "null"
	}
	number, ok := token.(json.Number)
	if !ok {
		return fmt.Sprint(token)
	}
	x, _ := number.Float64()
	switch {
	case x == 0:
		return "0"
	case !strings.ContainsAny(number.String(), ".eE"):
		return number.String()
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 0, 64)
	case math.Abs(x) < 1e-4:
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// A flattener collects leaves as arguments. It numbers the names that come again.
type flattener struct {
	seen      map[string]int
	arguments []string
	length    int // of the arguments
}

func (f *flattener) add(name string, v jsonValue) {
	for i, child := range v.children {
		if v.names != nil {
			name = v.names[i]
		}
		f.add(name, child)
	}
	if !v.isLeaf || name == "" || f.length > maxQuery {
		return
	}
	f.seen[name]++
	if count := f.seen[name]; count > 1 {
		name = fmt.Sprintf("%s.%d_", name, count)
	}
	next := argument(name, v.text)
	f.arguments = append(f.arguments, next)
	f.length += len(next)
}

// HasMethod reports whether a key is that of a request other than GET, with its method and body in it.
func HasMethod(key string) bool { return strings.Contains(key, methodArgument) }
