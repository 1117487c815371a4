package s3_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/go-filesystems/warc/ext/s3"
	"github.com/go-filesystems/warc/source"
)

func ExampleClient_AddTo() {
	// This stands in for a store, and for the settings that a user has already.
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>2026/a.warc.gz</Key></Contents></ListBucketResult>")
	}))
	defer store.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": store.URL, "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true",
	} {
		_ = os.Setenv(name, value)
	}

	var names source.Resolver
	new(s3.Client).AddTo(&names)
	files, err := names.Expand(context.Background(), "s3://crawls/2026/")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(files)
	// Output: [s3://crawls/2026/a.warc.gz]
}
