package origin

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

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
	// Registries are the provider registries that may be asked.
	Registries source.Registries
	// AnyRegistry lets the others be asked too. It is for a user's own requests.
	AnyRegistry bool
	// Warn, if set, hears of what is doubtful, and accepted all the same.
	Warn func(message string)
	// RedirectHosts are allowed for every source.
	RedirectHosts []string
	// Clock ages what origins have said. Nil is the system's.
	Clock *clock.Clock
}

// Origins makes the [Origin] of any source, and remembers for all of them what they have learnt.
type Origins struct {
	opts        Options
	access      atomic.Pointer[Access]           // in place of those fields of opts
	public      *memo.Memo[string, bool]         // by repository
	ownReleases *memo.Memo[releaseKey, struct{}] // on GitHub, not made under a later name
	homes       *memo.Memo[releaseKey, home]
	manifests   *memo.Memo[manifestKey, readManifest]
	services    *memo.Memo[string, *url.URL] // where each registry has its providers, by its URL
}

type releaseKey struct{ source, tag string }

// New returns an Origins that has not asked anything yet.
func New(opts Options) *Origins {
	o := &Origins{
		opts:        opts,
		public:      memo.New[string, bool](1024, opts.Clock),
		ownReleases: memo.New[releaseKey, struct{}](1024, opts.Clock),
		homes:       memo.New[releaseKey, home](1024, opts.Clock),
		manifests:   memo.New[manifestKey, readManifest](32, opts.Clock), // about half a megabyte each
		services:    memo.New[string, *url.URL](64, opts.Clock),
	}
	o.SetAccess(Access{GitHubToken: opts.GitHubToken, Registries: opts.Registries, RedirectHosts: opts.RedirectHosts})
	return o
}

// at returns the Origin that one entry of a source's origins stands for.
func (o *Origins) at(src source.Source, text string) Origin {
	_, _, isGitLab := source.GitLab(text)
	switch {
	case text == source.GitHub:
		return gitHub{origins: o, src: src}
	case text == source.Downloads:
		return downloadHosts{origins: o, src: src}
	case text == source.Hosted:
		return hosted{}
	case text == source.FromRegistry:
		return o.registryOf(src)
	case isGitLab:
		return gitLab{origins: o, src: src, text: text}
	default:
		return urlTemplate{origins: o, src: src, text: text}
	}
}

// Of returns all the origins of a source as one, which asks them in order.
func (o *Origins) Of(src source.Source) Origin { return chain{origins: o, src: src} }

// Open is [Origin.Open] for the want's source.
func (o *Origins) Open(ctx context.Context, want Want) (*Download, error) {
	return o.Of(want.Source).Open(ctx, want)
}

// List is [Origin.List] for a tag that has not been parsed.
func (o *Origins) List(ctx context.Context, src source.Source, tag string) (Listing, error) {
	parsed, err := ident.ParseTag(tag)
	if err != nil {
		return Listing{}, fault.Invalid("%w", err)
	}
	return o.Of(src).List(ctx, parsed)
}

// Latest is [Origin.Latest] with the tag as text.
func (o *Origins) Latest(ctx context.Context, src source.Source, engine contract.Engine) (string, error) {
	tag, err := o.Of(src).Latest(ctx, engine)
	return tag.String(), err
}

// Definition returns one of the small files below [contract.DefinitionsPath], which change at each release.
func (o *Origins) Definition(ctx context.Context, src source.Source, path string) ([]byte, error) {
	data, _, err := downloadHosts{origins: o, src: src}.definition(ctx, path)
	return data, err
}

// Client returns the client that origins are reached with, for an Origin in another package.
func (o *Origins) Client() *httpget.Client { return o.opts.HTTP }

// GitURL returns the source's repository, for git.
func (o *Origins) GitURL(src source.Source) string {
	return cmp.Or(src.Git, o.gitHubURL()+"/"+src.Name+".git")
}

// NeedsCredential reports whether the origins' lists of a source may be ones that only a credential shows.
func (o *Origins) NeedsCredential(ctx context.Context, src source.Source) (bool, error) {
	if src.Uses(source.FromRegistry) {
		return o.access.Load().Registries[o.registryOf(src).provider.Host].Token() != "", nil
	}
	if !src.Uses(source.GitHub) || src.HasManifests() {
		return src.HasCredential(), nil
	}
	if o.access.Load().GitHubToken == "" && !src.HasCredential() {
		return false, nil
	}
	public, err := gitHub{origins: o, src: src}.isPublic(ctx)
	return !public, err
}

// request returns a request with no credential.
func (o *Origins) request(src source.Source, target string) httpget.Request {
	return httpget.Request{URL: target, RedirectHosts: slices.Concat(o.access.Load().RedirectHosts, src.RedirectHosts)}
}

// requestTo is request with the credential that belongs to an origin, if there is one.
func (o *Origins) requestTo(src source.Source, origin, target string) httpget.Request {
	credential := src.CredentialFor(origin)
	r := o.request(src, target)
	r.Token = credential.Secret()
	r.Username = credential.Username
	return r
}

func (o *Origins) warn(message string) {
	if o.opts.Warn != nil {
		o.opts.Warn(message)
	}
}
