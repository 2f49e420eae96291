package store

import (
	"cmp"
	"net/http"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// useRegion makes the client that signs for a region. With none, minio-go asks the store.
func (s *S3) useRegion(region string) error {
	options := s.options
	options.Region = region
	core, err := minio.NewCore(s.host, &options)
	if err != nil {
		return fault.Invalid("the S3 endpoint: %w", err)
	}
	// minio-go prefers AWS's dual-stack names. AWS's own tools do not,
	// so private endpoints and egress rules are made for the plain ones.
	core.SetS3EnableDualstack(strings.EqualFold(os.Getenv("AWS_USE_DUALSTACK_ENDPOINT"), "true"))
	s.core.Store(core)
	return nil
}

// followRegion turns to the region that an error names, and reports whether it did.
// AWS_REGION says where this machine is, which may not be where the bucket is. A region that was set is obeyed.
func (s *S3) followRegion(err error) bool {
	response := minio.ToErrorResponse(err)
	if s.regionIsSet || !isWrongRegion(response) || response.Region == "" {
		return false
	}
	return s.useRegion(response.Region) == nil
}

func isWrongRegion(response minio.ErrorResponse) bool {
	switch response.Code {
	case "PermanentRedirect", "IllegalLocationConstraintException", minio.InvalidRegion:
		return true
	case minio.AuthorizationHeaderMalformed:
		return response.Region != "" || strings.Contains(response.Message, "region")
	}
	return response.StatusCode == http.StatusMovedPermanently && response.Region != "" // a HEAD has no body
}

func (s *S3) wrongRegion(response minio.ErrorResponse) error {
	return fault.Unavailable("the bucket %s is in another region (%s): "+
		"pass --s3-region %s, and check any --s3-endpoint",
		s.bucket, response.Code, cmp.Or(response.Region, "REGION"))
}
