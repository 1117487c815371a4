package s3

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
)

// emptySHA256 is the hash of a request's body, which is always empty.
const emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// An Error is a request that S3 refused. It matches [fs.ErrNotExist] if the
// bucket or key is not there, and [fs.ErrPermission] otherwise.
type Error struct {
	StatusCode int    `xml:"-"`
	Code       string // such as NoSuchKey or SignatureDoesNotMatch
	Message    string
	// Unsigned is set if no credentials were found.
	Unsigned bool `xml:"-"`
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%d %.80s", e.StatusCode, cmp.Or(e.Code, http.StatusText(e.StatusCode)))
	if e.Message != "" {
		text += fmt.Sprintf(": %.300s", e.Message)
	}
	if e.Unsigned && e.StatusCode != http.StatusNotFound {
		text += " (no AWS credentials were found, so the request was not signed)"
	}
	return text
}

func (e *Error) Unwrap() error {
	if e.StatusCode == http.StatusNotFound {
		return fs.ErrNotExist
	}
	return fs.ErrPermission
}

// A transport turns a request for an s3 URL into a signed one for the bucket's endpoint.
type transport struct {
	settings
	base    http.RoundTripper
	regions sync.Map // of the buckets that are not in the configured one
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != Scheme {
		return t.base.RoundTrip(req) // A redirect, which gets no credentials.
	}
	bucket, region := req.URL.Host, t.region
	if learnt, ok := t.regions.Load(bucket); ok {
		region = learnt.(string)
	}
	resp, err := t.send(req, region)
	if err != nil {
		return nil, err
	}
	actual := resp.Header.Get("X-Amz-Bucket-Region")
	if resp.StatusCode >= http.StatusMultipleChoices && actual != region && isHostLike(actual) {
		_ = resp.Body.Close()
		t.regions.Store(bucket, actual)
		resp, err = t.send(req, actual)
		if err != nil {
			return nil, err
		}
	}
	switch resp.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, t.refusal(resp)
	case http.StatusOK:
		if resp.Header.Get("Content-Range") != "" {
			resp.StatusCode = http.StatusPartialContent // rclone calls a range 200.
		}
	}
	return resp, nil
}

// send signs a request for a region, and makes it.
func (t *transport) send(req *http.Request, region string) (*http.Response, error) {
	keys, err := t.credentials.GetWithContext(&credentials.CredContext{Client: t.client, Context: req.Context()})
	if err != nil {
		return nil, fmt.Errorf("%w: getting AWS credentials: %w", fs.ErrPermission, err)
	}
	req = req.Clone(req.Context())
	req.URL = t.locate(req.URL, region)
	req.Host = req.URL.Host
	req.Header.Set("X-Amz-Content-Sha256", emptySHA256)
	return t.base.RoundTrip(signer.SignV4(*req, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, region))
}

// locate returns the HTTP address of an s3 URL.
func (t *transport) locate(name *url.URL, region string) *url.URL {
	bucket := name.Host
	u := &url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com", RawQuery: name.RawQuery}
	if strings.HasPrefix(region, "cn-") {
		u.Host += ".cn"
	}
	switch {
	case t.endpoint != nil:
		u.Scheme, u.Host = t.endpoint.Scheme, t.endpoint.Host
		u.Path = strings.TrimSuffix(t.endpoint.Path, "/") + "/" + bucket + name.Path
	case strings.ContainsAny(bucket, "._") || bucket != strings.ToLower(bucket):
		u.Path = "/" + bucket + name.Path // No certificate covers such a name as a host.
	default:
		u.Host = bucket + "." + u.Host
		u.Path = name.Path
	}
	u.RawPath = s3utils.EncodePath(u.Path) // The path is sent as it is signed.
	return u
}

// refusal reads the reason that S3 gives in a response, and closes that.
func (t *transport) refusal(resp *http.Response) *Error {
	defer func() { _ = resp.Body.Close() }()
	e := &Error{StatusCode: resp.StatusCode, Unsigned: t.credentials == nil}
	_ = xml.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(e) // Without a body, the status says enough.
	return e
}
