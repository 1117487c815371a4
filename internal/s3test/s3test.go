// Package s3test sets tests up to use S3 on loopback, and nowhere else.
package s3test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The credentials that the server accepts.
const (
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Isolate hides the user's own AWS settings from the test, and turns metadata look-ups off.
func Isolate(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// Serve runs "rclone serve s3" with the folders in dir as its buckets, and points
// the environment at it. It skips the test if there is no such rclone.
func Serve(t *testing.T, dir string) {
	t.Helper()
	help, _ := exec.Command("rclone", "serve", "s3", "--help").CombinedOutput()
	if !strings.Contains(string(help), "--auth-key") {
		t.Skip("no rclone that can serve S3")
	}
	Isolate(t)
	address := freeAddress(t)
	server := exec.CommandContext(t.Context(), "rclone", "serve", "s3", dir, "--config", os.DevNull,
		"--addr", address, "--auth-key", AccessKey+","+SecretKey, "--etag-hash", "")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The test's context has ended it.
	awaitListener(t, address)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+address)
	t.Setenv("AWS_ACCESS_KEY_ID", AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", SecretKey)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func awaitListener(t *testing.T, address string) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return
		}
	}
	t.Fatalf("rclone did not start to listen on %s", address)
}
