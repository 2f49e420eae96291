package testkit

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The bucket and the static credentials of every test S3 server.
const (
	Bucket    = "mirror"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// S3Env holds the credentials as a process takes them. With them set, no metadata address is tried.
var S3Env = []string{
	"AWS_ACCESS_KEY_ID=" + AccessKey,
	"AWS_SECRET_ACCESS_KEY=" + SecretKey,
	"AWS_REGION=us-east-1",
	"AWS_EC2_METADATA_DISABLED=true",
}

// FakeS3 returns an in-process S3 server's handler, with the bucket made.
func FakeS3(t testing.TB) http.Handler {
	backend := s3mem.New()
	OK(t, backend.CreateBucket(Bucket))
	return gofakes3.New(backend).Server()
}

// MinIO starts a real MinIO with the bucket made, and returns its URL.
func MinIO(t testing.TB) string {
	t.Helper()
	address := FreeAddress()
	cmd := exec.Command(Need(t, "minio"), "server", "--quiet", "--address", address, t.TempDir())
	cmd.Env = []string{
		"HOME=" + t.TempDir(),
		"MINIO_ROOT_USER=" + AccessKey,
		"MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_BROWSER=off",
		"MINIO_UPDATE=off",
		"MINIO_CI_CD=on",
	}
	Start(t, cmd, address)
	s3 := Must(minio.New(address, &minio.Options{
		Creds:      credentials.NewStaticV4(AccessKey, SecretKey, ""),
		Region:     "us-east-1",
		MaxRetries: 1,
	}))
	Eventually(t, "MinIO makes a bucket", func() bool {
		return s3.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}) == nil
	})
	return "http://" + address
}
