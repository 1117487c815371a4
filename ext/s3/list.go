package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
)

// maxPageSize is well above a page of 1,000 keys of 1,024 bytes, all escaped.
const maxPageSize = 16 << 20

// A page is an answer to ListObjectsV2.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	Contents              []object
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
}

type object struct {
	Key  string
	Size int64
}

// List calls do for each object whose name starts with prefix, which is s3://bucket/ or longer.
func (c *Client) List(ctx context.Context, prefix string, do func(name string, size int64) error) error {
	bucket, keyPrefix, err := split(prefix)
	if err != nil {
		return err
	}
	query := url.Values{"list-type": {"2"}, "prefix": {keyPrefix}, "encoding-type": {"url"}}
	tokens := map[string]bool{}
	for {
		p, err := c.readPage(ctx, bucket, query)
		if err != nil {
			return err
		}
		for _, o := range p.Contents {
			if err := do(Scheme+"://"+bucket+"/"+o.Key, o.Size); err != nil {
				return err
			}
		}
		if !p.IsTruncated {
			return nil
		}
		token := p.NextContinuationToken
		if token == "" || tokens[token] {
			return errors.New("the server's listing is incomplete, and does not lead to its next page")
		}
		tokens[token] = true
		query.Set("continuation-token", token)
	}
}

// readPage returns one page of a listing, with its keys unescaped.
func (c *Client) readPage(ctx context.Context, bucket string, query url.Values) (*page, error) {
	answer, err := c.get(ctx, &url.URL{Scheme: Scheme, Host: bucket, Path: "/", RawQuery: query.Encode()})
	if err != nil {
		return nil, err
	}
	body := answer.Section(0, -1)
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(io.LimitReader(body, maxPageSize))
	if err != nil {
		return nil, err
	}
	return parsePage(text)
}

func parsePage(text []byte) (*page, error) {
	var p page
	if err := xml.Unmarshal(text, &p); err != nil {
		return nil, fmt.Errorf("the server's answer is not an S3 listing: %w", err)
	}
	if p.EncodingType != "url" {
		return &p, nil
	}
	for i, o := range p.Contents {
		key, err := url.QueryUnescape(o.Key)
		if err != nil {
			return nil, fmt.Errorf("a key in the listing: %w", err)
		}
		p.Contents[i].Key = key
	}
	return &p, nil
}
