package store

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	// renewBefore is how long before their end credentials are renewed. A presigned URL dies with them.
	renewBefore = presignLife
	// credentialPatience bounds one try for credentials.
	credentialPatience = 30 * time.Second
	// anonymousFor is how long a machine that has no credentials goes without looking again.
	anonymousFor = 5 * time.Minute
)

// awsChain gives minio-go the credentials that AWS's own tools would find. minio-go's chain
// cannot assume a profile's role, and drops every error. It calls the provider under a lock.
type awsChain struct {
	source aws.CredentialsProvider
	clock  *clock.Clock // nil is the system's
	// inFile is set if the source is keys in AWS's shared files. reread takes their place, once it is set.
	inFile bool
	reread atomic.Pointer[aws.Credentials]
	// renewAt is zero for credentials that never end.
	renewAt time.Time
	// found is set once the source has given credentials.
	found bool
	// missing says why requests go unsigned, while they do.
	missing atomic.Pointer[error]
}

// newAWSChain reads the variables and the shared files. region is where STS is asked, if they name none.
func newAWSChain(region string, transport *http.Transport) (*awsChain, error) {
	env, err := awsconfig.NewEnvConfig()
	if err != nil {
		return nil, fault.Invalid("the AWS_* variables: %w", err)
	}
	if env.Credentials.HasKeys() { // these win, so a profile that is missing or broken does not matter
		keys := func(context.Context) (aws.Credentials, error) { return env.Credentials, nil }
		return &awsChain{source: aws.CredentialsProviderFunc(keys)}, nil
	}
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DisableKeepAlives = true // credentials are fetched seldom, and this leaves nothing to close
		if transport.TLSClientConfig != nil && transport.TLSClientConfig.RootCAs != nil {
			t.TLSClientConfig.RootCAs = transport.TLSClientConfig.RootCAs.Clone()
		}
	})
	cfg, err := awsconfig.LoadDefaultConfig(context.Background(), // it reads only files
		awsconfig.WithHTTPClient(client),
		awsconfig.WithDefaultRegion(cmp.Or(region, "us-east-1")),
		awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewBefore }))
	if err != nil {
		return nil, fault.Invalid("the AWS configuration: %w; check AWS_PROFILE and ~/.aws/config", err)
	}
	return &awsChain{source: cfg.Credentials, inFile: isFixed(cfg.Credentials)}, nil
}

// IsExpired implements credentials.Provider.
func (c *awsChain) IsExpired() bool { return !c.renewAt.IsZero() && c.clock.Now().After(c.renewAt) }

// RetrieveWithCredContext implements credentials.Provider. The answer is shared, so no one request may cancel it.
func (c *awsChain) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

// Retrieve implements credentials.Provider.
func (c *awsChain) Retrieve() (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), credentialPatience)
	defer cancel()
	keys, err := c.retrieve(ctx)
	// The machine's role is the last resort. With none, nothing is configured, and some stores ask for nothing.
	if err != nil && !c.found && c.uses(&ec2rolecreds.Provider{}) {
		c.missing.Store(&err)
		c.renewAt = c.clock.Now().Add(anonymousFor)
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	if err != nil {
		return credentials.Value{}, fmt.Errorf("cannot get AWS credentials: %w; %s", err, c.advice())
	}
	c.missing.Store(nil)
	c.found = true
	c.renewAt = time.Time{}
	if keys.CanExpire {
		c.renewAt = keys.Expires // the SDK has taken renewBefore off
	}
	return credentials.Value{
		AccessKeyID:     keys.AccessKeyID,
		SecretAccessKey: keys.SecretAccessKey,
		SessionToken:    keys.SessionToken,
		SignerType:      credentials.SignatureV4,
	}, nil
}

func (c *awsChain) uses(kind aws.CredentialsProvider) bool {
	return aws.IsCredentialsProvider(c.source, kind)
}

func (c *awsChain) advice() string {
	switch {
	case c.uses(&ssocreds.Provider{}):
		return "run 'aws sso login'"
	case c.uses(&stscreds.WebIdentityRoleProvider{}):
		return "check that the role's trust policy names this service account and its issuer"
	case c.uses(&stscreds.AssumeRoleProvider{}):
		return "check the profile's source of credentials, and that the role's trust policy admits it"
	}
	return "check them with 'aws sts get-caller-identity'"
}

// whyUnsigned returns the reason why no credentials were found, or nil if some were.
func (c *awsChain) whyUnsigned() error {
	if c == nil {
		return nil
	}
	if err := c.missing.Load(); err != nil {
		return *err
	}
	return nil
}
