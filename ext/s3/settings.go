package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const (
	credentialsTimeout = 30 * time.Second
	// metadataTimeout is how long a machine that is not in EC2 waits to learn so.
	metadataTimeout = time.Second
)

// settings are what the environment and the AWS files say.
type settings struct {
	endpoint    *url.URL // nil for Amazon's own
	region      string
	credentials *credentials.Credentials // nil for requests without a signature
	client      *http.Client             // fetches credentials
}

func readSettings(base http.RoundTripper) (settings, error) {
	profile, err := readProfile()
	if err != nil {
		return settings{}, err
	}
	s := settings{
		region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"),
		client: &http.Client{Transport: base, Timeout: credentialsTimeout},
	}
	if !isHostLike(s.region) {
		return settings{}, fmt.Errorf("%q is not the name of an AWS region", s.region)
	}
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	if endpoint != "" {
		s.endpoint, err = url.Parse(endpoint)
		if err != nil || s.endpoint.Host == "" || s.endpoint.Scheme != "http" && s.endpoint.Scheme != "https" {
			return settings{}, errors.New("the S3 endpoint (AWS_ENDPOINT_URL) is not an http or https URL")
		}
	}
	s.credentials, err = s.findCredentials(profile)
	return s, err
}

// readProfile returns the keys of the chosen profile, from both AWS files.
func readProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir()
	inHome := func(name string) string {
		if home == "" {
			return os.DevNull
		}
		return filepath.Join(home, ".aws", name)
	}
	files, err := ini.LooseLoad(
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), inHome("config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), inHome("credentials")),
	)
	if err != nil {
		// The parser's message quotes the line, which may hold a secret key.
		return nil, errors.New("the AWS config or credentials file cannot be read, or is malformed")
	}
	chosen := os.Getenv("AWS_PROFILE")
	name := cmp.Or(chosen, "default")
	if chosen != "" && !files.HasSection(name) && !files.HasSection("profile "+name) {
		return nil, fmt.Errorf("the AWS profile %q is in neither the config nor the credentials file", name)
	}
	keys := files.Section("profile " + name).KeysHash()
	maps.Copy(keys, files.Section(name).KeysHash())
	return keys, nil
}

// findCredentials picks the first source of credentials that is set up, in the order of AWS's own tools.
// If that one then fails, it is an error: going on to the next would sign as somebody else.
func (s settings) findCredentials(profile map[string]string) (*credentials.Credentials, error) {
	switch {
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		if os.Getenv("AWS_SECRET_ACCESS_KEY") == "" {
			return nil, errors.New("AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not")
		}
		return credentials.NewEnvAWS(), nil
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return credentials.New(&credentials.IAM{Region: s.region}), nil
	case profile["role_arn"] != "":
		return nil, errors.New(`the AWS profile assumes a role; ` +
			`set its credentials with "aws configure export-credentials --format env"`)
	case cmp.Or(profile["aws_access_key_id"], profile["sso_role_name"], profile["credential_process"]) != "":
		return credentials.NewFileAWSCredentials("", ""), nil
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return credentials.NewIAM(""), nil
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil, nil
	}
	return s.instanceRole(), nil
}

// instanceRole returns the credentials of an EC2 instance's role, or nil if there is none.
func (s settings) instanceRole() *credentials.Credentials {
	ctx, cancel := context.WithTimeout(context.Background(), metadataTimeout)
	defer cancel()
	role := credentials.NewIAM(strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/"))
	if _, err := role.GetWithContext(&credentials.CredContext{Client: s.client, Context: ctx}); err != nil {
		return nil
	}
	return role
}
