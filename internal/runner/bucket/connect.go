package bucket

import (
	"cmp"
	"context"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// S3 says where files are in S3, or in a store like it. What is empty is taken from AWS's own variables and files.
type S3 struct {
	Bucket, Prefix            string
	Region, Endpoint, Profile string
	// PathStyle puts the bucket's name in the path, and not in the host.
	PathStyle bool
	// NoInstanceRole keeps the search for credentials from asking the machine's metadata service.
	NoInstanceRole bool
	// CAFile holds certificates to trust beside the system's.
	CAFile string
}

// Connect makes no request. Credentials come from AWS's default chain, as they do for both engines.
func (at S3) Connect(ctx context.Context) (Bucket, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(at.Region), config.WithSharedConfigProfile(at.Profile),
	}
	if at.NoInstanceRole {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fault.Invalid("read AWS's settings for the bucket %s: %w", at.Bucket, err)
	}
	at.Endpoint = cmp.Or(at.Endpoint, configuredEndpoint(ctx, loaded))
	at.Region = loaded.Region
	if at.Endpoint != "" {
		at.Region = cmp.Or(at.Region, "us-east-1")
	}
	address, err := at.url(ctx)
	if err != nil {
		return nil, err
	}
	// The connections are its own, since those of the uplink present the mirror's client certificate.
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: cmp.Or(os.Getenv("AWS_CA_BUNDLE"), at.CAFile)})
	if err != nil {
		return nil, err
	}
	return &s3{
		name:   at.Bucket,
		url:    address,
		prefix: strings.TrimPrefix(strings.Trim(at.Prefix, "/")+"/", "/"),
		region: at.Region,
		keys:   loaded.Credentials,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
		client: &httpget.Client{Transport: transport},
	}, nil
}

// configuredEndpoint returns the endpoint for S3 in AWS's variables and files, or nothing.
func configuredEndpoint(ctx context.Context, loaded aws.Config) string {
	type endpoints interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		return endpoint
	}
	for _, source := range loaded.ConfigSources {
		source, ok := source.(endpoints)
		if !ok {
			continue
		}
		if endpoint, found, _ := source.GetServiceBaseEndpoint(ctx, "S3"); found {
			return endpoint
		}
	}
	return aws.ToString(loaded.BaseEndpoint)
}

func (at S3) url(ctx context.Context) (_ string, err error) {
	if !bucketName.MatchString(at.Bucket) {
		return "", fault.Invalid("%q is not a bucket's name: use letters, digits and . _ -", at.Bucket)
	}
	if at.Endpoint == "" {
		at.Endpoint, err = amazonEndpoint(ctx, at.Region)
	}
	if err != nil {
		return "", err
	}
	u, ok := httpget.ParseURL(at.Endpoint)
	if !ok {
		return "", fault.Invalid("the backend's endpoint is not a URL such as https://HOST")
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	// No certificate covers a name with a dot in it, and an address has no names below it.
	if at.PathStyle || strings.ContainsAny(at.Bucket, "._") || net.ParseIP(u.Hostname()) != nil {
		return u.Scheme + "://" + u.Host + path + "/" + at.Bucket + "/", nil
	}
	return u.Scheme + "://" + at.Bucket + "." + u.Host + path + "/", nil
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// amazonEndpoint takes a region's domain from the SDK's table for STS, which is the same for S3.
func amazonEndpoint(ctx context.Context, region string) (string, error) {
	if region == "" {
		return "", fault.Invalid("nothing names the bucket's region: set AWS_REGION, or add ?region= to its URL")
	}
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region})
	if err != nil {
		return "", fault.Invalid("the bucket's region is %q: %w", region, err)
	}
	return "https://s3." + strings.TrimPrefix(endpoint.URI.Host, "sts."), nil
}
