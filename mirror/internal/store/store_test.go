package store

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

func newS3(t *testing.T, endpoint, bucket, key, secret string) Store {
	s := tk.Must(NewS3(S3Config{URL: "s3://" + bucket + "/some/prefix", Endpoint: endpoint, Region: "us-east-1",
		Credentials: credentials.NewStaticV4(key, secret, ""), Transport: &http.Transport{}, Stall: time.Minute}))
	t.Cleanup(s.Close)
	return s
}

func TestDisk(t *testing.T) { conform(t, tk.Must(NewDisk(t.TempDir()))) }

func TestInProcessS3(t *testing.T) {
	server := httptest.NewServer(tests3.Fake(t))
	t.Cleanup(server.Close)
	conform(t, newS3(t, server.URL, tests3.Bucket, tests3.AccessKey, tests3.SecretKey))
}

// TestRealS3 runs on MinIO, or on the server at PLANTON_TEST_S3, with the AWS_* keys and an empty bucket "mirror".
func TestRealS3(t *testing.T) {
	if endpoint := os.Getenv("PLANTON_TEST_S3"); endpoint != "" {
		conform(t, newS3(t, endpoint, tests3.Bucket, os.Getenv("AWS_ACCESS_KEY_ID"),
			os.Getenv("AWS_SECRET_ACCESS_KEY")))
		return
	}
	endpoint := tests3.MinIO(t)
	conform(t, newS3(t, endpoint, tests3.Bucket, tests3.AccessKey, tests3.SecretKey))
	_, err := Prepare(t.Context(), newS3(t, endpoint, tests3.Bucket, tests3.AccessKey, "wrong"))
	tk.Is(t, err, artifact.ErrUnavailable, "AWS_*")
	_, err = Prepare(t.Context(), newS3(t, endpoint, "nowhere", tests3.AccessKey, tests3.SecretKey))
	tk.Is(t, err, artifact.ErrUnavailable, "does not exist")
}

// Signing a URL shows which host would be called, and calls none.
func TestAWSIsReachedByItsUsualName(t *testing.T) {
	for dualStack, host := range map[string]string{"": "mirror.s3.us-east-1.amazonaws.com",
		"true": "mirror.s3.dualstack.us-east-1.amazonaws.com"} {
		t.Setenv("AWS_USE_DUALSTACK_ENDPOINT", dualStack)
		s := newS3(t, "https://s3.amazonaws.com", tests3.Bucket, tests3.AccessKey, tests3.SecretKey).(*S3)
		tk.Contains(t, tk.Must(s.Presign(t.Context(), "key", "")), "https://"+host+"/")
	}
}

// conform is the contract of Store.
func conform(t *testing.T, s Store) {
	ctx := t.Context()
	_, err := s.Get(ctx, "no/such")
	tk.Is(t, err, artifact.ErrAbsent)
	_, err = s.Stat(ctx, "no/such")
	tk.Is(t, err, artifact.ErrAbsent)
	tk.OK(t, s.Delete(ctx, "no/such"))

	data := tk.Data(1, 17<<20) // past the size at which clients turn to multipart
	var writers errgroup.Group
	for range 3 {
		writers.Go(func() error { return s.Put(ctx, "big/object", bytes.NewReader(data), int64(len(data))) })
	}
	tk.OK(t, writers.Wait())
	body := tk.Must(s.Get(ctx, "big/object"))
	tk.Equal(t, "bytes", tk.Must(verify.Stream(body)), verify.Bytes(data))
	tk.OK(t, body.Close())
	tk.Equal(t, "size", tk.Must(s.Stat(ctx, "big/object")).Size, int64(len(data)))
	if s.Put(ctx, "short/object", bytes.NewReader(data[:10]), 20) == nil {
		t.Error("a short Put succeeded")
	}
	tk.Equal(t, "objects after a short Put", len(tk.Must(Keys(ctx, s, "short/", ""))), 0)

	// More than a page, in folders whose names begin alike.
	var nested []string
	writers.SetLimit(16)
	for n := range 1050 {
		key := fmt.Sprintf("n/%s/%04d", []string{"v1", "v1+b~c@d", "v1-x", "v1.1"}[n%4], n)
		nested = append(nested, key)
		writers.Go(func() error { return PutJSON(ctx, s, key, n) })
	}
	tk.OK(t, writers.Wait())
	listed := tk.Must(Keys(ctx, s, "n/", ""))
	tk.Equal(t, "every key is listed once",
		slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(nested))), true)
	tk.Equal(t, "runs of folders",
		len(slices.CompactFunc(listed, func(a, b string) bool { return path.Dir(a) == path.Dir(b) })), 4)

	keys := []string{"l/a", "l/a+b~c@d", "l/a-b", "l/a.b", "l/b"}
	for _, key := range append([]string{"l2/other"}, keys...) {
		tk.OK(t, PutJSON(ctx, s, key, key))
	}
	for i, after := range append([]string{""}, keys...) {
		tk.Equal(t, "keys after "+after, fmt.Sprint(tk.Must(Keys(ctx, s, "l/", after))), fmt.Sprint(keys[i:]))
	}
	tk.OK(t, s.Delete(ctx, keys[0]))
	tk.Equal(t, "keys after a delete", len(tk.Must(Keys(ctx, s, "l/", ""))), len(keys)-1)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := Keys(cancelled, s, "l/", ""); err == nil {
		t.Error("a cancelled listing passed for a whole one")
	}

	tk.Equal(t, "the store's id", tk.Must(Prepare(ctx, s)), tk.Must(Prepare(ctx, s)))
	tk.OK(t, PutJSON(ctx, s, "format.json", format{formatVersion + 1}))
	_, err = Prepare(ctx, s)
	tk.Is(t, err, artifact.ErrRefused, "upgrade")
}
