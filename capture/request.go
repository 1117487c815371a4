package capture

import (
	"context"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// Only its request tells that a response answers HEAD or OPTIONS. That is
// looked for beside the response, which takes time, and on a server more requests.

func isSideMethod(method string) bool {
	return strings.EqualFold(method, "HEAD") || strings.EqualFold(method, "OPTIONS")
}

// SideMethod returns "HEAD" or "OPTIONS" if rec answers such a request, and so does not
// hold the document of its URL. Otherwise it returns "". It consumes nothing of rec.
func (c *Collection) SideMethod(ctx context.Context, rec *source.Record) (string, error) {
	method, err := c.methodOf(ctx, rec, false)
	if !isSideMethod(method) {
		method = ""
	}
	return method, err
}

// methodOf returns the method of the request that rec answers, or "" if that is not known.
// It looks for the request if the answer gives cause, or if it is to be thorough.
func (c *Collection) methodOf(ctx context.Context, rec *source.Record, thorough bool) (method string, _ error) {
	m, err := rec.HTTP()
	if err != nil || m.Status == "" {
		return "", nil //nolint:nilerr // it comes again when the document is read
	}
	if !thorough && !mayAnswerSideMethod(rec, m) {
		return "", nil
	}
	err = c.Source.Neighbours(ctx, rec.Place(), func(other *source.Record) bool {
		method = methodFor(rec, other)
		return method != ""
	})
	if method == "" && lacksPromisedBody(rec, m) {
		method = "HEAD" // whose request is elsewhere, or was not kept
	}
	return method, err
}

func bodySize(rec *source.Record, m *httpmsg.Message) int64 {
	return rec.Position().Size - int64(len(m.Head))
}

func hasNoBody(rec *source.Record, m *httpmsg.Message) bool {
	if isRevisit(rec) {
		return digestOf(rec.Record).isOfNothing() && m.Status != "304"
	}
	return bodySize(rec, m) == 0
}

func mayAnswerSideMethod(rec *source.Record, m *httpmsg.Message) bool {
	const shortBody = 256
	size := bodySize(rec, m)
	switch {
	case hasNoBody(rec, m), m.Header.Has("Allow"):
		return true
	case m.Header.Has("Access-Control-Allow-Methods") && size <= 4*shortBody:
		return true
	case slices.Contains([]string{"400", "401", "403", "405", "501"}, m.Status): // which may refuse the method
		return true
	case isRevisit(rec):
		return false
	case rec.File.IsRemote():
		return size <= int64(len("0\r\n\r\n")) && m.Chunked()
	}
	return size <= shortBody
}

func lacksPromisedBody(rec *source.Record, m *httpmsg.Message) bool {
	if m.Status != "200" || !hasNoBody(rec, m) || rec.Header.Has(warc.HeaderTruncated) && !isRevisit(rec) {
		return false
	}
	hasLength := strings.TrimLeft(m.Header.Get("Content-Length"), "0") != ""
	return hasLength || m.Header.Has("Transfer-Encoding") && !isRevisit(rec)
}

// methodFor returns the method of other if that is the request for response, and otherwise "".
func methodFor(response, other *source.Record) string {
	if other.Type() != warc.TypeRequest || other.TargetURI() != response.TargetURI() {
		return ""
	}
	names := func(a, b *source.Record) bool {
		isB := func(id string) bool { return bareID(id) == bareID(b.RecordID()) }
		return slices.ContainsFunc(a.Header.Values(warc.HeaderConcurrentTo), isB)
	}
	hasLinks := response.Header.Has(warc.HeaderConcurrentTo) || other.Header.Has(warc.HeaderConcurrentTo)
	isPair := names(response, other) || names(other, response) || !hasLinks && dateOf(other).Equal(dateOf(response))
	m, err := other.HTTP()
	if !isPair || err != nil {
		return ""
	}
	return m.Method
}
