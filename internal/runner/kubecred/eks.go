package kubecred

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	eksClusterVar = "PLANTON_EKS_CLUSTER_NAME"
	eksRegionVar  = "PLANTON_EKS_REGION"

	// eksLifetime is a minute short of the 15 for which a cluster accepts a signature.
	eksLifetime = 14 * time.Minute

	// eksQuery has an X-Amz-Expires because the cluster insists on one. STS ignores its value.
	eksQuery = "Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60"
)

var awsChain = origin{
	cloud:      "AWS",
	credential: "the default AWS credential chain",
	fix:        "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or check AWS_PROFILE and run 'aws sso login'",
}

// eksToken signs a request that asks STS who the signer is. The cluster sends it; planton does not.
func eksToken(ctx context.Context) (token, error) {
	cluster, err := required(eksClusterVar, "the cluster's name")
	if err != nil {
		return token{}, err
	}
	region, err := required(eksRegionVar, "the cluster's region")
	if err != nil {
		return token{}, err
	}
	host, err := stsHost(ctx, region)
	if err != nil {
		return token{}, err
	}
	keys, err := awsKeys(ctx, region)
	if err != nil {
		return token{}, err
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/?"+eksQuery, nil)
	if err != nil {
		return token{}, fmt.Errorf("make the request for %s: %w", host, err)
	}
	request.Header.Set("x-k8s-aws-id", cluster)
	bodyHash := fmt.Sprintf("%x", sha256.Sum256(nil))
	now := time.Now()
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, bodyHash, "sts", region, now)
	if err != nil {
		return token{}, awsChain.failed(notSent, err)
	}
	value := "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed))
	return token{value: value, expires: now.Add(eksLifetime)}, nil
}

// stsHost returns a region's own STS host. A cluster accepts only AWS's hosts, so
// AWS_ENDPOINT_URL, which may be set for the sake of a state bucket, has no say.
func stsHost(ctx context.Context, region string) (string, error) {
	// The resolver makes a host of any word, and the cluster would only answer "Unauthorized".
	if !regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`).MatchString(region) {
		return "", fault.Invalid("%s is %q: set it to a region, such as us-east-1", eksRegionVar, region)
	}
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region})
	if err != nil {
		return "", fault.Invalid("%s is %q, which has no STS: %w", eksRegionVar, region, err)
	}
	return endpoint.URI.Host, nil
}

// awsKeys returns the keys in the environment, or else the chain's. With keys given,
// no profile is read, so an inherited AWS_PROFILE cannot get in their way.
func awsKeys(ctx context.Context, region string) (aws.Credentials, error) {
	keys := aws.Credentials{
		AccessKeyID:     os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    os.Getenv("AWS_SESSION_TOKEN"),
	}
	if keys.AccessKeyID == "" && keys.SecretAccessKey == "" {
		return awsChainKeys(ctx, region)
	}
	// The chain would pass over half a pair, and sign as someone else.
	if keys.AccessKeyID == "" {
		return aws.Credentials{}, halfAPair("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID")
	}
	if keys.SecretAccessKey == "" {
		return aws.Credentials{}, halfAPair("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	}
	// A long-term key has no session. This token was inherited, and belongs to keys that the kubeconfig replaced.
	if strings.HasPrefix(keys.AccessKeyID, "AKIA") {
		keys.SessionToken = ""
	}
	return keys, nil
}

func halfAPair(set, unset string) error {
	return fault.Invalid("%s is set without %s: set both or neither", set, unset)
}

func awsChainKeys(ctx context.Context, region string) (aws.Credentials, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return aws.Credentials{}, awsChain.failed(notSent, err)
	}
	keys, err := loaded.Credentials.Retrieve(ctx)
	if err == nil {
		return keys, nil
	}
	// An instance's role is the chain's last resort.
	if aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil)) {
		return aws.Credentials{}, awsChain.missing(err)
	}
	return aws.Credentials{}, awsChain.failed(awsOutcome(err), err)
}

func awsOutcome(err error) outcome {
	var unsent *smithyhttp.RequestSendError
	if errors.As(err, &unsent) {
		return unreachable
	}
	var answered interface{ HTTPStatusCode() int }
	if errors.As(err, &answered) {
		return outcome(answered.HTTPStatusCode())
	}
	return notSent
}
