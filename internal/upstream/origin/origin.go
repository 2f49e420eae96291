// Package origin fetches assets and release lists from where they are
// published: GitHub, GitLab, upstream's download hosts and plain HTTP hosts.
package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// publicGitHub is the default GitHub.
const publicGitHub = "https://github.com"

// Options say how origins are reached.
type Options struct {
	HTTP *httpget.Client
	// GitHubURL defaults to [publicGitHub].
	GitHubURL string
	// GitHubAPIURL defaults to the API that belongs to GitHubURL.
	GitHubAPIURL string
	GitHubToken  string
	// PluginFallbackURL has the plugins of the pulumi organisation that GitHub
	// lacks. It defaults to Pulumi's own, with the public GitHub only.
	PluginFallbackURL string
	// DownloadsURLs, if set, take the place of upstream's download hosts.
	DownloadsURLs []string
	// RedirectHosts are allowed for every source.
	RedirectHosts []string
}

// Origins reaches the origins of any source.
type Origins struct {
	Options
	public      *memo.Memo[string, bool]         // by repository
	ownReleases *memo.Memo[releaseKey, struct{}] // on GitHub, not made under a later name
	homes       *memo.Memo[releaseKey, home]
	manifests   *memo.Memo[manifestKey, contract.Manifest]
}

// New returns an Origins that has not asked anything yet.
func New(opts Options) *Origins {
	return &Origins{
		Options:     opts,
		public:      memo.New[string, bool](1024, nil),
		ownReleases: memo.New[releaseKey, struct{}](1024, nil),
		homes:       memo.New[releaseKey, home](1024, nil),
		manifests:   memo.New[manifestKey, contract.Manifest](32, nil), // about half a megabyte each
	}
}

// Download is an asset on its way.
type Download struct {
	// Body is nil if the caller said that it holds Digest.
	*httpget.Body
	// From is the stable URL, without secrets.
	From string
	// Digest is what the origin says the bytes hash to, if it says.
	Digest artifact.Digest
	// Private is set when a credential was needed.
	Private bool

	name artifact.Name // zero for a download that [Origins.Open] did not start
	// doubt, if set, makes the origin's digest be read afresh next time.
	doubt func()
}

// Check compares the digest of what arrived with what the origin said, here or
// in a listing. verified is false if it said nothing.
func (d *Download) Check(got, listed artifact.Digest) (verified bool, err error) {
	want := cmp.Or(d.Digest, listed)
	if want.IsZero() && d.Body != nil {
		return false, checkPlausible(d.name, d.Body)
	}
	if want.IsZero() || got == want {
		return !want.IsZero(), nil
	}
	if d.doubt != nil {
		d.doubt()
	}
	return false, fault.Corrupt("its digest is %s, but the origin lists %s", got, want)
}

// Opener starts one request. It lets a caller resume from bytes that it kept.
type Opener func(context.Context, httpget.Request) (*httpget.Body, error)

// Want is a request for an asset.
type Want struct {
	Source source.Source
	Name   artifact.Name
	Open   Opener
	// Holds, if set, is asked about a digest that the release lists. If the caller has those bytes, none are downloaded.
	Holds func(original artifact.Digest) bool
}

func (w Want) holds(original artifact.Digest) bool {
	return w.Holds != nil && !original.IsZero() && w.Holds(original)
}

// Open starts a download from the first origin that has the asset. It is absent
// only if every origin says so.
func (o *Origins) Open(ctx context.Context, want Want) (*Download, error) {
	var outage error
	name := want.Name
	want.Open = plainly(want.Open, name)
	for _, place := range o.places(want.Source, name) {
		d, err := o.openAt(ctx, place, want)
		switch {
		case err == nil:
			d.name = name
			return d, nil
		case errors.Is(err, errFinal):
			return nil, cmp.Or(outage, err)
		case !errors.Is(err, artifact.ErrAbsent):
			outage = cmp.Or(outage, err)
		}
	}
	return nil, cmp.Or(outage, noAsset(name))
}

func noAsset(name artifact.Name) error {
	return fault.Absent("release %s of %s has no asset %s", name.Tag(), name.Source(), name.Asset())
}

// errFinal marks an answer after which no other place is asked.
var errFinal = errors.New("final")

type finalError struct{ error }

func (e finalError) Unwrap() []error { return []error{e.error, errFinal} }

func (o *Origins) fallback() string {
	if o.PluginFallbackURL == "" && o.web() == publicGitHub {
		return pulumidist.PluginFallbackURL + "/{asset}"
	} else if o.PluginFallbackURL == "" {
		return ""
	}
	return strings.TrimSuffix(o.PluginFallbackURL, "/") + "/{asset}"
}

func (o *Origins) places(src source.Source, name artifact.Name) []string {
	places := src.Places()
	if plugin, on, err := pulumidist.ParseArchive(name.Asset()); err == nil && o.fallback() != "" {
		// The fallback has one flat folder, so it speaks only for a plugin's default name.
		if usual, _ := pulumidist.PluginName(nil, plugin, on); usual == name {
			return append(slices.Clip(places), o.fallback())
		}
	}
	return places
}

func (o *Origins) openAt(ctx context.Context, place string, want Want) (*Download, error) {
	switch place {
	case source.GitHub:
		return o.openGitHub(ctx, want.Source, want.Name, want.Open)
	case source.Downloads:
		return o.openOnHosts(ctx, want)
	case source.Hosted:
		return nil, artifact.ErrAbsent
	}
	return o.openTemplate(ctx, place, want)
}

func (o *Origins) openTemplate(ctx context.Context, template string, want Want) (*Download, error) {
	target, ok := source.Expand(template, want.Name)
	if !ok {
		return nil, artifact.ErrAbsent
	}
	r := o.requestTo(want.Source, template, target)
	// A release's manifest holds wherever its modules are found.
	listed, err := o.listedDigest(ctx, want.Source, want.Name)
	if err != nil {
		return nil, err
	}
	d := &Download{From: httpget.Redact(target), Digest: listed, Private: r.Token != ""}
	if want.holds(listed) {
		return d, nil
	}
	d.Body, err = want.Open(ctx, r)
	if template == o.fallback() && isDenied(err) {
		return nil, artifact.ErrAbsent // its bucket answers 403 for a missing file
	}
	if isDenied(err) {
		return nil, fmt.Errorf("%w: check the credentials of %s; each belongs to one host, and one with a username is sent as Basic", err, want.Source.Name)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (o *Origins) request(src source.Source, target string) httpget.Request {
	return httpget.Request{URL: target, RedirectHosts: slices.Concat(o.RedirectHosts, src.RedirectHosts)}
}

// requestTo is request with the credential that belongs to an origin, if there is one.
func (o *Origins) requestTo(src source.Source, origin, target string) httpget.Request {
	r, credential := o.request(src, target), src.CredentialFor(origin)
	r.Token, r.Username = credential.Secret(), credential.Username
	return r
}

// isDenied reports a 401 or 403 that is not a rate limit.
func isDenied(err error) bool {
	status, ok := errors.AsType[*httpget.StatusError](err)
	return ok && !status.Throttled && (status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden)
}
