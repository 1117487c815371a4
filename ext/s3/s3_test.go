package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc/internal/s3test"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

// A mock answers requests in place of the network, and keeps them.
type mock struct {
	answer   http.HandlerFunc
	requests []*http.Request
}

func (m *mock) RoundTrip(req *http.Request) (*http.Response, error) {
	m.requests = append(m.requests, req)
	if m.answer == nil {
		return http.DefaultTransport.RoundTrip(req)
	}
	w := httptest.NewRecorder()
	m.answer(w, req)
	return w.Result(), nil
}

func (m *mock) client() *Client {
	return &Client{Remote: remote.Options{Client: &http.Client{Transport: m}, Backoff: time.Millisecond}}
}

func serveText(w http.ResponseWriter, req *http.Request) {
	http.ServeContent(w, req, "", time.Time{}, strings.NewReader("text"))
}

func read(t *testing.T, c *Client, name string, offset, length int64) (string, error) {
	object, err := c.Object(t.Context(), name)
	if err != nil {
		return "", err
	}
	section := object.Section(offset, length)
	defer func() { _ = section.Close() }()
	b, err := io.ReadAll(section)
	return string(b), err
}

func list(t *testing.T, c *Client, prefix string) (names []string, err error) {
	err = c.List(t.Context(), prefix, func(name string, _ int64) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

func TestRclone(t *testing.T) {
	dir := t.TempDir()
	put := func(key string) string {
		path := filepath.Join(dir, "bucket", key)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		WriteFile(t, filepath.Dir(path), filepath.Base(path), "0123456789"+key)
		return "s3://bucket/" + key
	}
	var odd, many []string
	for _, key := range []string{"a b.warc", "a#b", "a%20b", "a&b=c", "a+b", "a@b,c;d", "é/日本"} {
		odd = append(odd, put("odd/"+key))
	}
	for i := range 2100 {
		many = append(many, put(fmt.Sprintf("many/%04d", i)))
	}
	put("many-more")
	s3test.Serve(t, dir)

	t.Run("a range of each key", func(t *testing.T) {
		for _, name := range odd {
			got, err := read(t, new(Client), name, 10, 1000)
			Equal(t, "the error for "+name, err, nil)
			Equal(t, "the bytes of "+name, "s3://bucket/"+got, name)
		}
	})
	t.Run("keys are listed as they are", func(t *testing.T) {
		Equal(t, "names", slices.Sorted(slices.Values(Must(list(t, new(Client), "s3://bucket/odd/")))), odd)
	})
	t.Run("a listing of three pages", func(t *testing.T) {
		var counter mock
		Equal(t, "names", Must(list(t, counter.client(), "s3://bucket/many/")), many)
		Equal(t, "requests", len(counter.requests), 3)
	})
	refusals := []struct {
		name, object, variable, value string
		want                          error
		text                          string
	}{
		{"no such key", "s3://bucket/absent", "AWS_REGION", "", fs.ErrNotExist, "NoSuchKey"},
		{"no such bucket", "s3://absent/key", "AWS_REGION", "", fs.ErrNotExist, "NoSuchBucket"},
		{"a wrong secret", odd[0], "AWS_SECRET_ACCESS_KEY", "wrong", fs.ErrPermission, "SignatureDoesNotMatch"},
		{"no credentials", odd[0], "AWS_ACCESS_KEY_ID", "", fs.ErrPermission, "no AWS credentials were found"},
	}
	for _, row := range refusals {
		t.Run(row.name, func(t *testing.T) {
			t.Setenv(row.variable, row.value)
			var counter mock
			_, err := read(t, counter.client(), row.object, 0, -1)
			if !errors.Is(err, row.want) || !strings.Contains(err.Error(), row.text) {
				t.Errorf("got error %v, want one that is %v and says %q", err, row.want, row.text)
			}
			Equal(t, "requests", len(counter.requests), 1)
		})
	}
}

func TestPrefixIsLikeAFolder(t *testing.T) {
	dir := t.TempDir()
	var want []string
	put := func(key, contents string, isInput bool) {
		folder := filepath.Join(dir, "bucket", filepath.Dir(key))
		Must(0, os.MkdirAll(folder, 0o777))
		WriteFile(t, folder, filepath.Base(key), contents)
		if isInput {
			want = append(want, "s3://bucket/"+key)
		}
	}
	record := Resource("http://a.test/", "text")
	put("crawl/.hidden/a.warc", record, false)
	for i := range 1010 {
		put(fmt.Sprintf("crawl/%04d.warc", i), record, true)
	}
	put("crawl/README", "notes", false)
	put("crawl/more/unnamed", Gzip(record), true)
	put("crawl-2/a.warc", record, false)
	s3test.Serve(t, dir)

	var r source.Resolver
	new(Client).AddTo(&r)
	files := Must(r.Expand(t.Context(), "s3://bucket/crawl/"))
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	Equal(t, "files", names, want)

	var read []string
	src := &source.Source{Files: files[1000:]}
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		read = append(read, rec.File.Name)
		return nil
	}))
	Equal(t, "files of the records", read, want[1000:])

	if _, err := r.Expand(t.Context(), "s3://bucket/absent/"); err == nil {
		t.Error("a prefix without archives gives no error")
	}
}

func TestSettings(t *testing.T) {
	const config = `[default]
region = eu-west-2
[profile work]
region = eu-north-1
endpoint_url = http://store.test:9000/s3/
[profile alone]
aws_access_key_id = CONFIG
aws_secret_access_key = secret
s3 =
  max_concurrent_requests = 20
[profile role]
role_arn = arn:aws:iam::1:role/r
`
	const keys = `[default]
aws_access_key_id = DEFAULT
aws_secret_access_key = secret
[work]
aws_access_key_id = WORK
aws_secret_access_key = secret
`
	rows := []struct {
		name, object string
		env          []string
		url, key     string // of the request
		region       string
		failure      string
	}{
		{name: "the default profile",
			url: "https://b.s3.eu-west-2.amazonaws.com/k", key: "DEFAULT", region: "eu-west-2"},
		{name: "a named profile", env: []string{"AWS_PROFILE=work"},
			url: "http://store.test:9000/s3/b/k", key: "WORK", region: "eu-north-1"},
		{name: "keys in the config file", env: []string{"AWS_PROFILE=alone"},
			url: "https://b.s3.us-east-1.amazonaws.com/k", key: "CONFIG", region: "us-east-1"},
		{name: "the environment comes first",
			env: []string{"AWS_ACCESS_KEY_ID=ENV", "AWS_SECRET_ACCESS_KEY=secret", "AWS_REGION=cn-north-1"},
			url: "https://b.s3.cn-north-1.amazonaws.com.cn/k", key: "ENV", region: "cn-north-1"},
		{name: "the endpoint for S3 comes first",
			env: []string{"AWS_ENDPOINT_URL=http://all.test", "AWS_ENDPOINT_URL_S3=http://s3.test"},
			url: "http://s3.test/b/k", key: "DEFAULT", region: "eu-west-2"},
		{name: "a bucket with dots", object: "s3://a.b/x/../y?z",
			url: "https://s3.eu-west-2.amazonaws.com/a.b/x/../y%3Fz", key: "DEFAULT", region: "eu-west-2"},
		{name: "an unknown profile", env: []string{"AWS_PROFILE=other"}, failure: `profile "other"`},
		{name: "a role", env: []string{"AWS_PROFILE=role"}, failure: "export-credentials"},
		{name: "half a key", env: []string{"AWS_ACCESS_KEY_ID=ENV"}, failure: "AWS_SECRET_ACCESS_KEY"},
		{name: "an endpoint with no scheme", env: []string{"AWS_ENDPOINT_URL=store.test:9000"},
			failure: "http or https"},
		{name: "a bucket that would change the host", object: "s3://u@other.test#/k", failure: "s3://bucket/key"},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			s3test.Isolate(t)
			t.Setenv("AWS_CONFIG_FILE", WriteFile(t, t.TempDir(), "config", config))
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", WriteFile(t, t.TempDir(), "credentials", keys))
			for _, variable := range row.env {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			m := mock{answer: serveText}
			_, err := read(t, m.client(), cmp.Or(row.object, "s3://b/k"), 0, -1)
			if row.failure != "" {
				if err == nil || !strings.Contains(err.Error(), row.failure) {
					t.Errorf("got error %v, want one that says %q", err, row.failure)
				}
				Equal(t, "requests", len(m.requests), 0)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			Equal(t, "URL", m.requests[0].URL.String(), row.url)
			signature := m.requests[0].Header.Get("Authorization")
			if !strings.Contains(signature, "="+row.key+"/") || !strings.Contains(signature, "/"+row.region+"/s3/") {
				t.Errorf("got %q, want the key %s and the region %s", signature, row.key, row.region)
			}
		})
	}
}

func TestBucketInAnotherRegion(t *testing.T) {
	s3test.Isolate(t)
	m := mock{answer: func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		if strings.Contains(req.Host, "eu-west-1") {
			serveText(w, req)
			return
		}
		w.WriteHeader(http.StatusMovedPermanently)
	}}
	c := m.client()
	for range 2 {
		Equal(t, "bytes", Must(read(t, c, "s3://b/k", 0, -1)), "text")
	}
	Equal(t, "requests, of which one learns the region", len(m.requests), 3)
}

func TestRetriesAreSignedAndRedirectsAreNot(t *testing.T) {
	s3test.Isolate(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_SESSION_TOKEN", "token")
	var m mock
	m.answer = func(w http.ResponseWriter, req *http.Request) {
		switch len(m.requests) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			http.Redirect(w, req, "https://mirror.test/k", http.StatusFound)
		default:
			serveText(w, req)
		}
	}
	Equal(t, "bytes", Must(read(t, m.client(), "s3://b/k", 0, -1)), "text")
	var tokens []string
	for _, req := range m.requests {
		tokens = append(tokens, req.Header.Get("X-Amz-Security-Token"))
	}
	Equal(t, "session tokens", tokens, []string{"token", "token", ""})
}

func TestBadListings(t *testing.T) {
	const truncated = "<ListBucketResult><IsTruncated>true</IsTruncated>"
	rows := []struct{ name, body, want string }{
		{"a web page", "<html></html>", "not an S3 listing"},
		{"no token", truncated + "</ListBucketResult>", "incomplete"},
		{"a loop", truncated + "<NextContinuationToken>t</NextContinuationToken></ListBucketResult>", "incomplete"},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			s3test.Isolate(t)
			m := mock{answer: func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, row.body) }}
			if _, err := list(t, m.client(), "s3://b/"); err == nil || !strings.Contains(err.Error(), row.want) {
				t.Errorf("got error %v, want one that says %q", err, row.want)
			}
		})
	}
}

func FuzzListing(f *testing.F) {
	f.Add(`<ListBucketResult><EncodingType>url</EncodingType><Contents><Key>a%20b</Key><Size>1</Size></Contents>
		</ListBucketResult>`)
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePage([]byte(text)); err == nil && len(p.Contents) > strings.Count(text, "Contents") {
			t.Errorf("got %d objects, which is more than the listing has", len(p.Contents))
		}
	})
}

func TestEscapedKeys(t *testing.T) {
	// Amazon writes a space as a plus.
	p := Must(parsePage([]byte(`<ListBucketResult><EncodingType>url</EncodingType>
		<Contents><Key>a+b%2B%01</Key></Contents></ListBucketResult>`)))
	Equal(t, "objects", p.Contents, []object{{Key: "a b+\x01"}})
}
