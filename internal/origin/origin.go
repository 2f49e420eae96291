// Package origin fetches assets and release lists from where they are
// published: GitHub, GitLab and plain HTTP hosts.
package origin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// publicGitHub is the default GitHub.
const publicGitHub = "https://github.com"

// Origins reaches the origins of any source.
type Origins struct {
	HTTP *httpget.Client
	// GitHubURL defaults to [publicGitHub].
	GitHubURL string
	// GitHubAPIURL defaults to the API that belongs to GitHubURL.
	GitHubAPIURL string
	GitHubToken  string
	// PluginFallbackURL has the plugins of the pulumi organisation that GitHub
	// lacks. It defaults to Pulumi's own, with the public GitHub only.
	PluginFallbackURL string
	// RedirectHosts are allowed for every source.
	RedirectHosts []string

	public sync.Map // repository → the time.Time until which it is known to be public
}

// Download is an asset on its way.
type Download struct {
	*httpget.Body
	// From is the stable URL, without secrets.
	From string
	// Digest is what the origin says the bytes hash to, if it says.
	Digest artifact.Digest
	// Private is set when a credential was needed.
	Private bool
}

// Opener starts one request. It lets a caller resume from bytes that it kept.
type Opener func(context.Context, httpget.Request) (*httpget.Body, error)

// Open starts the download of name from the first origin that has it. The
// asset is absent only if every origin says so.
func (o *Origins) Open(ctx context.Context, src source.Source, name artifact.Name, open Opener) (*Download, error) {
	var outage error
	for _, place := range o.places(src, name) {
		d, err := o.openAt(ctx, src, place, name, open)
		if err == nil {
			return d, nil
		}
		if !errors.Is(err, artifact.ErrAbsent) {
			outage = cmp.Or(outage, err)
		}
	}
	return nil, cmp.Or(outage, fault.Absent("release %s of %s has no asset %s", name.Tag(), name.Source(), name.Asset()))
}

func (o *Origins) fallback() string {
	if o.PluginFallbackURL == "" && o.web() == publicGitHub {
		return source.PluginFallbackURL + "/{asset}"
	} else if o.PluginFallbackURL == "" {
		return ""
	}
	return strings.TrimSuffix(o.PluginFallbackURL, "/") + "/{asset}"
}

func (o *Origins) places(src source.Source, name artifact.Name) []string {
	places := src.Places()
	if plugin, on, err := source.ParseArchive(name.Asset()); err == nil && o.fallback() != "" {
		// The fallback has one flat folder, so it speaks only for a plugin's default name.
		if usual, _ := source.Set(nil).PluginName(plugin, on); usual == name {
			return append(slices.Clip(places), o.fallback())
		}
	}
	return places
}

func (o *Origins) openAt(ctx context.Context, src source.Source, place string, name artifact.Name, open Opener) (*Download, error) {
	if place == source.GitHub {
		return o.openGitHub(ctx, src, name, open)
	}
	target, ok := source.Expand(place, name)
	if place == source.Hosted || !ok {
		return nil, artifact.ErrAbsent
	}
	r := o.request(src, target)
	if place != o.fallback() {
		r.Token = os.Getenv(src.TokenEnv)
	}
	body, err := open(ctx, r)
	if place == o.fallback() && isDenied(err) {
		return nil, artifact.ErrAbsent // its bucket answers 403 for a missing file
	} else if err != nil {
		return nil, err
	}
	return &Download{Body: body, From: httpget.Redact(target), Private: r.Token != ""}, nil
}

func (o *Origins) request(src source.Source, target string) httpget.Request {
	return httpget.Request{URL: target, RedirectHosts: slices.Concat(o.RedirectHosts, src.RedirectHosts)}
}

// isDenied reports a 401 or 403 that is not a rate limit.
func isDenied(err error) bool {
	status, ok := errors.AsType[*httpget.StatusError](err)
	return ok && !status.Throttled && (status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden)
}

// Latest returns the tag of the source's newest full release. It is absent if
// no origin keeps a list of releases.
func (o *Origins) Latest(ctx context.Context, src source.Source) (string, error) {
	for _, place := range src.Places() {
		if place == source.GitHub {
			return o.latestOnGitHub(ctx, src)
		}
		if host, project, ok := source.GitLab(place); ok {
			r := o.request(src, source.GitLabAPI(host, project)+"/permalink/latest")
			r.Token = os.Getenv(src.TokenEnv)
			var latest release
			_, err := httpget.JSON(ctx, o.HTTP, r, &latest)
			return latest.Tag, err
		}
	}
	return "", fault.Absent("%s has no list of releases: name a version", src.Name)
}

// Check compares the digest of what arrived with what the origin said, here or in a listing.
func (d *Download) Check(got, listed artifact.Digest) error {
	if want := cmp.Or(d.Digest, listed); !want.IsZero() && got != want {
		return fault.Corrupt("its digest is %s, but the origin lists %s", got, want)
	}
	return nil
}
