// Package tests3 starts S3 servers. It is apart from testkit so that most tests need not link their clients.
package tests3

import (
	"bytes"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// The bucket and the static credentials of every test S3 server.
const (
	Bucket    = "mirror"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Env holds the credentials as a process takes them. With them set, no metadata address is tried.
var Env = []string{
	"AWS_ACCESS_KEY_ID=" + AccessKey,
	"AWS_SECRET_ACCESS_KEY=" + SecretKey,
	"AWS_REGION=us-east-1",
	"AWS_EC2_METADATA_DISABLED=true",
}

// Fake returns an in-process S3 server's handler, with the bucket made.
func Fake(t testing.TB) http.Handler {
	backend := s3mem.New()
	tk.OK(t, backend.CreateBucket(Bucket))
	return gofakes3.New(backend).Server()
}

// MinIO starts a real MinIO with the bucket made, and returns its URL.
func MinIO(t testing.TB) string {
	t.Helper()
	address := tk.FreeAddress()
	cmd := exec.Command(tk.Need(t, "minio"), "server", "--quiet", "--address", address, t.TempDir())
	cmd.Env = []string{
		"HOME=" + t.TempDir(),
		"MINIO_ROOT_USER=" + AccessKey,
		"MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_BROWSER=off",
		"MINIO_UPDATE=off",
		"MINIO_CI_CD=on",
	}
	tk.Start(t, cmd, address)
	s3 := client(address)
	tk.Eventually(t, "MinIO makes a bucket", func() bool {
		return s3.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}) == nil
	})
	return "http://" + address
}

func client(address string) *minio.Client {
	return tk.Must(minio.New(address, &minio.Options{
		Creds:      credentials.NewStaticV4(AccessKey, SecretKey, ""),
		Region:     "us-east-1",
		MaxRetries: 1,
	}))
}

// Put writes an object into the bucket of the server at a URL.
func Put(t testing.TB, url, key string, data []byte) {
	t.Helper()
	s3 := client(strings.TrimPrefix(url, "http://"))
	_, err := s3.PutObject(t.Context(), Bucket, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	tk.OK(t, err)
}

// Keys lists the bucket of the server at a URL.
func Keys(t testing.TB, url string) (keys []string) {
	t.Helper()
	s3 := client(strings.TrimPrefix(url, "http://"))
	for object := range s3.ListObjects(t.Context(), Bucket, minio.ListObjectsOptions{Recursive: true}) {
		tk.OK(t, object.Err)
		keys = append(keys, object.Key)
	}
	return keys
}

// Size adds up the objects in the bucket of the server at a URL.
func Size(t testing.TB, url string) (total int64) {
	t.Helper()
	s3 := client(strings.TrimPrefix(url, "http://"))
	for object := range s3.ListObjects(t.Context(), Bucket, minio.ListObjectsOptions{Recursive: true}) {
		tk.OK(t, object.Err)
		total += object.Size
	}
	return total
}
