package bucket

import (
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// s3 makes its two requests itself, since the SDK's client for S3 would add to the start of every command.
type s3 struct {
	name string
	// url is the bucket's, and prefix starts every key. Each ends with a slash, unless it is empty.
	url, prefix string
	region      string
	keys        aws.CredentialsProvider
	signer      *v4.Signer
	client      *httpget.Client
}

// page is an answer to ListObjectsV2.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
	Contents              []struct {
		Key          string
		LastModified time.Time
	}
}

func (s *s3) List(ctx context.Context, filter Filter) (files []File, _ error) {
	prefix := s.prefix
	if filter.Below != "" {
		prefix += filter.Below + "/"
	}
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {prefix}}
	for {
		p, err := s.page(ctx, query)
		if err != nil {
			return nil, err
		}
		leftOut := ""
		for _, object := range p.Contents {
			key := strings.TrimPrefix(object.Key, s.prefix)
			leftOut = folderAmong(filter.Except, key)
			if leftOut == "" && key != "" && !strings.HasSuffix(key, "/") {
				files = append(files, File{Key: key, Changed: object.LastModified})
			}
		}
		if !p.IsTruncated {
			return files, nil
		}
		if p.NextContinuationToken == "" || p.NextContinuationToken == query.Get("continuation-token") {
			return nil, fault.Unavailable("the list of the bucket %s breaks off, with no way to its next page", s.name)
		}
		// Pulumi's history alone can fill hundreds of pages, so the rest of a folder that is left out is leapt over.
		beyond := s.prefix + leftOut + string(utf8.MaxRune)
		if leftOut != "" && beyond != query.Get("start-after") {
			query.Set("start-after", beyond)
			query.Del("continuation-token")
		} else {
			query.Set("continuation-token", p.NextContinuationToken)
		}
	}
}

// folderAmong returns a key as far as the first folder that has one of some names. It is empty if none has.
func folderAmong(names []string, key string) string {
	parts := strings.Split(key, "/")
	i := slices.IndexFunc(parts[:len(parts)-1], func(part string) bool { return slices.Contains(names, part) })
	if i < 0 {
		return ""
	}
	return strings.Join(parts[:i+1], "/") + "/"
}

func (s *s3) page(ctx context.Context, query url.Values) (p page, _ error) {
	body, err := s.get(ctx, s.url+"?"+query.Encode())
	if err != nil {
		return p, err
	}
	defer body.Close()
	if err := xml.NewDecoder(body).Decode(&p); err != nil {
		return p, fault.Unavailable("%s did not answer with a list of files (%w): check the endpoint", s.url, err)
	}
	if p.EncodingType != "url" {
		return p, nil
	}
	for i, object := range p.Contents {
		p.Contents[i].Key, err = url.QueryUnescape(object.Key)
		if err != nil {
			return p, fault.Corrupt("the list of the bucket %s: %w", s.name, err)
		}
	}
	return p, nil
}

func (s *s3) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	return s.get(ctx, s.url+httpbinding.EscapePath(s.prefix+key, false))
}

var emptyHash = fmt.Sprintf("%x", sha256.Sum256(nil))

func (s *s3) get(ctx context.Context, address string) (io.ReadCloser, error) {
	keys, err := s.keys.Retrieve(ctx)
	if err != nil {
		return nil, fault.Refused("there are no credentials for the bucket %s: %w\n%s", s.name, err, giveKeys)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fault.Invalid("the bucket %q: %w", s.name, err)
	}
	request.Header.Set("X-Amz-Content-Sha256", emptyHash)
	if err := s.signer.SignHTTP(ctx, keys, request, emptyHash, "s3", s.region, time.Now()); err != nil {
		return nil, err
	}
	signed := httpget.Request{URL: request.URL.String(), Header: request.Header, Explain: s.explain}
	body, err := s.client.Open(ctx, signed)
	if err != nil {
		return nil, err
	}
	return body, nil
}

const giveKeys = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or check AWS_PROFILE"

// explain never calls a bucket absent, since a caller takes that for one file.
func (s *s3) explain(response *http.Response) (final bool, _ error) {
	var answer struct{ Code string }
	_ = xml.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) // the status may be all that there is
	region := response.Header.Get("X-Amz-Bucket-Region")
	switch {
	case answer.Code == "NoSuchBucket":
		return true, fault.Invalid("there is no bucket %s at %s: check its name, and the endpoint", s.name, s.url)
	case region != "" && region != s.region && response.StatusCode < http.StatusForbidden:
		return true, fault.Invalid("the bucket %s is in %s, not %s: name that region", s.name, region, s.region)
	case response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized ||
		answer.Code == "ExpiredToken":
		return true, fault.Refused("the bucket %s may not be read (%s)\n%s", s.name, answer.Code, giveKeys)
	case response.StatusCode == http.StatusBadRequest:
		return true, fault.Invalid("%s rejects the request (%s): check the region and the endpoint", s.url, answer.Code)
	}
	return false, nil
}
