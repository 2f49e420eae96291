package downloader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

const (
	// manifestTypes has those of images too, so that one is refused for what it is, and not reported absent.
	manifestTypes = ocichart.ManifestType + ", application/vnd.oci.image.index.v1+json" +
		", application/vnd.docker.distribution.manifest.v2+json" +
		", application/vnd.docker.distribution.manifest.list.v2+json"
	maxManifest = 4 << 20
	maxTags     = 200_000
	maxTagPages = 2000
	// tokenPatience bounds the exchange that comes before the first request.
	tokenPatience = 30 * time.Second
)

// repository is one in a registry, with the anonymous token that it asks for.
type repository struct {
	question Question
	client   *httpget.Client
	name     string
	// base is the URL of its routes, with a slash at the end.
	base string
}

func (d *Downloader) openInRegistry(ctx context.Context, q Question) (*Answer, error) {
	registry, err := name.NewRegistry(q.Address.Host(), name.StrictValidation)
	if err != nil {
		return nil, fault.Invalid("%s: %w", q.Address, err)
	}
	ctx = startingAt(ctx, registry.RegistryStr()) // docker.io stands for another host
	repo, err := d.connect(ctx, registry, q)
	if err != nil {
		return nil, err
	}
	if q.Address.Reference() == "" {
		return repo.tags(ctx)
	}
	return repo.chart(ctx)
}

func (d *Downloader) connect(ctx context.Context, registry name.Registry, q Question) (*repository, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(d.client.Stall, tokenPatience))
	defer cancel()
	path := strings.TrimPrefix(q.Address.Path(), "/")
	scopes := []string{"repository:" + path + ":" + transport.PullScope}
	authorized, err := transport.NewWithContext(ctx, registry, authn.Anonymous, d.guard, scopes)
	if fault.Known(err) {
		return nil, fmt.Errorf("%s: %w", q.Address, err)
	}
	if err != nil {
		return nil, fault.Unavailable("cannot read %s without a credential: %.500s", q.Address, err)
	}
	return &repository{
		question: q,
		client:   &httpget.Client{Transport: authorized, Stall: d.client.Stall, Observe: d.client.Observe},
		name:     path,
		base:     "https://" + registry.RegistryStr() + "/v2/" + path + "/",
	}, nil
}

func (r *repository) chart(ctx context.Context) (*Answer, error) {
	address, known := r.question.Address, r.question.Known
	request := r.question.request(r.base + "manifests/" + address.Reference())
	request.Header.Set("Accept", manifestTypes)
	if known.ETag != "" {
		request.Header.Set("If-None-Match", known.ETag)
	}
	manifest, err := httpget.Bytes(ctx, r.client, request, maxManifest)
	if err != nil {
		return nil, err
	}
	digest := verify.Bytes(manifest).Digest
	if want := address.Digest(); !want.IsZero() && digest != want {
		return nil, fault.Corrupt("%s: the registry sent the manifest %s in its place", address, digest)
	}
	validators := download.Validators{ETag: strconv.Quote(digest.String())}
	if validators == known {
		return nil, ErrUnchanged
	}
	var file bytes.Buffer
	err = ocichart.Write(&file, manifest, func(blob artifact.Blob) (io.ReadCloser, error) {
		return r.client.Open(ctx, r.question.request(r.base+"blobs/"+blob.Digest.String()))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, notAbsent(err))
	}
	answer := answerOf(address.At(digest), file.Bytes())
	answer.Validators = validators
	return answer, nil
}

func (r *repository) tags(ctx context.Context) (*Answer, error) {
	tags := []string{}
	next := r.base + "tags/list"
	for pages := 0; next != ""; pages++ {
		if pages == maxTagPages || len(tags) > maxTags {
			return nil, fault.Refused("%s has too many tags to list: name a version", r.question.Address)
		}
		var page download.TagList
		header, err := httpget.JSON(ctx, r.client, r.question.request(next), &page)
		if err != nil && pages > 0 {
			return nil, notAbsent(err)
		}
		if err != nil {
			return nil, err
		}
		if page.Name == "" && page.Tags == nil {
			return nil, fault.Corrupt("%s did not answer with a list of tags", httpget.Redact(next))
		}
		tags = append(tags, page.Tags...)
		next, err = nextPage(next, header.Get("Link"))
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(tags)
	data, _ := json.Marshal(download.TagList{Name: r.name, Tags: slices.Compact(tags)}) // it holds only strings
	return answerOf(r.question.Address, data), nil
}

var nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next`)

// nextPage returns nothing after the last page.
func nextPage(current, link string) (string, error) {
	match := nextLink.FindStringSubmatch(link)
	if match == nil {
		return "", nil
	}
	base, _ := url.Parse(current) // it has just been fetched
	next, err := base.Parse(match[1])
	if err != nil {
		return "", fault.Unavailable("%s links to something that is not a URL", httpget.Redact(current))
	}
	return next.String(), nil
}

// notAbsent is for a part that the registry itself has named: without it, the whole is not absent.
func notAbsent(err error) error {
	if errors.Is(err, artifact.ErrAbsent) {
		return fault.Unavailable("%w", err)
	}
	return err
}
