package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/go-filesystems/warc/internal/s3test"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// TestS3 runs a transcript with $BUCKET as the folder of s3://bucket/.
func TestS3(t *testing.T) {
	bucket := filepath.Join(t.TempDir(), "bucket")
	Must(0, os.Mkdir(bucket, 0o777))
	s3test.Serve(t, filepath.Dir(bucket))
	withS3 := func(env *testscript.Env) error {
		env.Setenv("BUCKET", bucket)
		for _, name := range []string{
			"AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED",
		} {
			env.Setenv(name, os.Getenv(name))
		}
		return setup(env)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/s3", Setup: withS3, Cmds: commands})
}
