package store

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// S3Config locates a bucket.
type S3Config struct {
	// URL is s3://BUCKET/PREFIX.
	URL string
	// Endpoint defaults to AWS.
	Endpoint string
	// Region defaults to the one that the store names.
	Region string
	// Credentials default to those that AWS's own tools would find.
	Credentials *credentials.Credentials
	Transport   *http.Transport
	// Stall is how long the store may say nothing before a request is given up.
	Stall time.Duration
}

// S3 is a Store in an S3-compatible bucket.
type S3 struct {
	bucket, prefix string
	transport      watchedTransport
	// chain is nil if the credentials were given.
	chain *awsChain

	// core is made from host and options, and again if the bucket is in another region.
	core        atomic.Pointer[minio.Core]
	host        string
	options     minio.Options
	regionIsSet bool
}

const (
	// presignLife is how long a presigned URL works.
	presignLife = 5 * time.Minute
	// slowestUpload is the bytes a second below which a Put is given up.
	slowestUpload = 256 << 10
)

// NewS3 makes a client. It does not contact the store: see [Prepare].
func NewS3(cfg S3Config) (*S3, error) {
	bucket, prefix, err := parseBucketURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	endpoint, err := chooseEndpoint(cfg.Endpoint)
	if err != nil {
		return nil, err
	}
	s := &S3{
		bucket:      bucket,
		prefix:      prefix,
		transport:   watch(cfg.Transport, cfg.Stall),
		host:        endpoint.Host,
		regionIsSet: cfg.Region != "",
	}
	s.options = minio.Options{
		Creds:      cfg.Credentials,
		Secure:     endpoint.Scheme != "http",
		MaxRetries: 4,
		Transport:  s.transport,
	}
	region := cmp.Or(cfg.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if cfg.Credentials == nil {
		s.chain, err = newAWSChain(region, cfg.Transport)
		if err != nil {
			return nil, err
		}
		s.options.Creds = credentials.New(s.chain)
	}
	if err := s.useRegion(region); err != nil {
		return nil, err
	}
	return s, nil
}

// parseBucketURL returns a prefix that is empty or ends in a slash.
func parseBucketURL(text string) (bucket, prefix string, err error) {
	rest, ok := strings.CutPrefix(text, "s3://")
	bucket, prefix, _ = strings.Cut(rest, "/")
	if !ok || bucket == "" {
		return "", "", fault.Invalid("the store must be s3://BUCKET/PREFIX, or be left out for local disk")
	}
	prefix = strings.Trim(prefix, "/")
	if prefix != "" {
		prefix += "/"
	}
	return bucket, prefix, nil
}

// chooseEndpoint returns the endpoint that was given, or else the one that AWS's own tools would use.
func chooseEndpoint(given string) (*url.URL, error) {
	text := cmp.Or(given, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fault.Invalid("the S3 endpoint must be a URL with no path, such as https://s3.example.com:9000")
	}
	return endpoint, nil
}

// Close drops idle connections.
func (s *S3) Close() { s.transport.CloseIdleConnections() }

func (s *S3) failure(key string, err error) error {
	if err == nil {
		return nil
	}
	response := minio.ToErrorResponse(err)
	switch {
	case response.Code == minio.NoSuchKey:
		return fault.Absent("the store has no %s", key)
	case response.Code == minio.NoSuchBucket:
		return fault.Unavailable("the bucket %s does not exist: "+
			"create it, or correct --store and --s3-endpoint", s.bucket)
	case isWrongRegion(response):
		return s.wrongRegion(response)
	case response.StatusCode == http.StatusForbidden && s.chain.whyUnsigned() != nil:
		return fault.Unavailable("S3 denied access to the bucket %s, and no AWS credentials were found (%v): "+
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role",
			s.bucket, s.chain.whyUnsigned())
	case response.StatusCode == http.StatusForbidden:
		return fault.Unavailable("S3 denied access to the bucket %s (%s): "+
			"check the AWS_* credentials, and that they may list, get, put and delete", s.bucket, response.Code)
	}
	// Not wrapped: the cause may be io.EOF, which must not pass for a clean end
	return fault.Unavailable("the S3 store: %v", err)
}

// Put implements Store. It is always one request: assets are far below the
// 5 GiB that one can carry, and nothing is left behind when it fails.
func (s *S3) Put(ctx context.Context, key string, data io.ReaderAt, size int64) error {
	// The store checks the sum, so bytes damaged on the way are never kept.
	// A bucket with Object Lock also wants a checksum header, and Content-MD5 is the one that every store knows.
	sum := md5.New()
	blob, err := verify.Stream(io.TeeReader(io.NewSectionReader(data, 0, size), sum))
	if err != nil {
		return s.failure(key, err)
	}
	sending := time.Duration(size/slowestUpload) * time.Second
	ctx, cancel := context.WithTimeout(ctx, 5*s.transport.stall+sending)
	defer cancel()
	body := io.NewSectionReader(data, 0, size)
	contentMD5 := base64.StdEncoding.EncodeToString(sum.Sum(nil))
	options := minio.PutObjectOptions{ContentType: "application/octet-stream", DisableContentSha256: true}
	_, err = s.core.Load().PutObject(ctx, s.bucket, s.prefix+key, body, size, contentMD5, blob.Digest.Hex(), options)
	return s.failure(key, err)
}

// Get implements Store.
func (s *S3) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body, _, _, err := s.core.Load().GetObject(ctx, s.bucket, s.prefix+key, minio.GetObjectOptions{})
	return body, s.failure(key, err)
}

// Stat implements Store.
func (s *S3) Stat(ctx context.Context, key string) (Object, error) {
	info, err := s.core.Load().StatObject(ctx, s.bucket, s.prefix+key, minio.StatObjectOptions{})
	return Object{Key: key, Size: info.Size, Modified: info.LastModified}, s.failure(key, err)
}

// List implements Store.
func (s *S3) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	options := minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true}
	if after != "" {
		options.StartAfter = s.prefix + after
	}
	return func(yield func(Object, error) bool) {
		for info := range s.list(ctx, options) {
			if strings.HasSuffix(info.Key, "/") {
				continue // a folder marker, made by a console or a copying tool
			}
			if info.Err != nil {
				yield(Object{}, s.failure(prefix, info.Err))
				return
			}
			key := strings.TrimPrefix(info.Key, s.prefix)
			if !yield(Object{Key: key, Size: info.Size, Modified: info.LastModified}, nil) {
				return
			}
		}
		// minio-go ends a cancelled listing silently, and a short listing must never pass for a whole one.
		if err := ctx.Err(); err != nil {
			yield(Object{}, err)
		}
	}
}

// list is where a bucket's region is found, since a listing is the first request that [Prepare] makes.
func (s *S3) list(ctx context.Context, options minio.ListObjectsOptions) iter.Seq[minio.ObjectInfo] {
	return func(yield func(minio.ObjectInfo) bool) {
		first := true
		for info := range s.core.Load().ListObjectsIter(ctx, s.bucket, options) {
			if first && s.followRegion(info.Err) {
				s.core.Load().ListObjectsIter(ctx, s.bucket, options)(yield)
				return
			}
			first = false
			if !yield(info) {
				return
			}
		}
	}
}

// Delete implements Store.
func (s *S3) Delete(ctx context.Context, key string) error {
	err := s.failure(key, s.core.Load().RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{}))
	if errors.Is(err, artifact.ErrAbsent) {
		return nil
	}
	return err
}

// Presign returns a URL from which anyone can get the object for five
// minutes, with the given Content-Encoding if that is not empty.
func (s *S3) Presign(ctx context.Context, key, encoding string) (string, error) {
	params := url.Values{}
	if encoding != "" {
		params.Set("response-content-encoding", encoding)
	}
	u, err := s.core.Load().PresignedGetObject(ctx, s.bucket, s.prefix+key, presignLife, params)
	if err != nil {
		return "", s.failure(key, err)
	}
	return u.String(), nil
}
