package store

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	awscredentials "github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// RereadKeys reads AWS's shared files again if the bucket's keys came from there, and returns what puts them to use.
// Other credentials renew themselves, or cannot change. A nil S3 has none.
func (s *S3) RereadKeys() (use func(), err error) {
	if s == nil || s.chain == nil || !s.chain.inFile {
		return func() {}, nil
	}
	ctx := context.Background() // only files are read
	cfg, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fault.Invalid("the AWS configuration: %w", err)
	}
	if !isFixed(cfg.Credentials) {
		return nil, fault.Invalid("AWS's credentials file no longer has keys: put them back, or restart to do without")
	}
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, fault.Invalid("AWS's credentials file: %w", err)
	}
	return func() {
		s.chain.reread.Store(&keys)
		s.options.Creds.Expire()
	}, nil
}

func isFixed(source aws.CredentialsProvider) bool {
	return aws.IsCredentialsProvider(source, awscredentials.StaticCredentialsProvider{})
}

func (c *awsChain) retrieve(ctx context.Context) (aws.Credentials, error) {
	if keys := c.reread.Load(); keys != nil {
		return *keys, nil
	}
	return c.source.Retrieve(ctx)
}
