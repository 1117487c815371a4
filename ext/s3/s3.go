// Package s3 reads archives from Amazon S3 and from services that speak its protocol.
//
// A [Client] signs requests and lists keys, and [Client.AddTo] makes its objects
// and prefixes the inputs of any job. Ranges, time-outs and retries are those of
// package remote. Credentials and signatures come from minio-go, of which only
// those two packages are linked, so that a program starts quickly.
package s3

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/go-filesystems/warc/remote"
)

// Scheme is the scheme of the names that a Client opens.
const Scheme = "s3"

// A Client opens names of the form s3://bucket/key, where the key is written as
// it is, with no escapes. It is safe for concurrent use.
//
// The zero Client takes its credentials, region and endpoint from the usual AWS
// environment variables and files, which it reads when it is first used.
type Client struct {
	// Remote holds the time-outs and retries. Its Client, if set, carries the signed requests.
	Remote remote.Options

	once    sync.Once
	signing remote.Options // Remote, with a Client that signs
	err     error
}

// Object returns the object with a name. It makes no request to S3 yet.
func (c *Client) Object(ctx context.Context, name string) (*remote.File, error) {
	bucket, key, err := split(name)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, fmt.Errorf("%w: the name is that of a bucket, not of an object", fs.ErrInvalid)
	}
	return c.get(ctx, &url.URL{Scheme: Scheme, Host: bucket, Path: "/" + key})
}

// get returns the answer to a GET of an s3 URL, as a file.
func (c *Client) get(ctx context.Context, u *url.URL) (*remote.File, error) {
	c.once.Do(c.configure)
	if c.err != nil {
		return nil, c.err
	}
	return c.signing.Open(ctx, u.String()), nil
}

func (c *Client) configure() {
	var client http.Client
	if c.Remote.Client != nil {
		client = *c.Remote.Client
	}
	if client.Transport == nil {
		client.Transport = http.DefaultTransport
	}
	settings, err := readSettings(client.Transport)
	if err != nil {
		c.err = err
		return
	}
	client.Transport = &transport{settings: settings, base: client.Transport}
	c.signing = c.Remote
	c.signing.Client = &client
}

// split returns the parts of s3://bucket/key.
func split(name string) (bucket, key string, err error) {
	scheme, rest, _ := strings.Cut(name, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	if !strings.EqualFold(scheme, Scheme) || !isHostLike(bucket) {
		return "", "", fmt.Errorf("%w: the name is not of the form s3://bucket/key", fs.ErrInvalid)
	}
	return bucket, key, nil
}

// isHostLike reports whether a bucket or region can stand in a host name without changing the rest of the URL.
func isHostLike(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
	return name != "" && strings.Trim(name, allowed) == ""
}
