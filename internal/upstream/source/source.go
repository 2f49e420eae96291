// Package source describes the places that releases come from: their origins, and
// the credential that belongs to each. The mirror and planton share it, so both
// mean the same thing by a name.
package source

import (
	"net/url"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Default is the source used when nothing names another.
const Default = contract.FirstSource

// The origins that are words. Any other is a gitlab:// URL or a URL template.
const (
	GitHub = "github"
	Hosted = "hosted"
	// Downloads is upstream's download hosts, in whichever layout a release has.
	Downloads = "downloads"
	// FromRegistry is the origin of a provider that has been given no other. No definition can spell it.
	FromRegistry = "registry"
)

// Source is a named place that releases come from.
type Source struct {
	Name           string       `json:"name" yaml:"name" doc:"OWNER/REPO. A source that is not on GitHub takes any two words."`
	Origins        []string     `json:"origins,omitempty" yaml:"origins" doc:"Where its assets are, tried in order: github (the default), hosted, downloads (upstream's hosts), gitlab://HOST/PROJECT, or a URL template."`
	Domain         string       `json:"domain,omitempty" yaml:"domain" doc:"Manifests whose apiVersion has this domain use the source."`
	DefaultVersion string       `json:"defaultVersion,omitempty" yaml:"default-version" doc:"The tag that planton uses when nothing else names one, or latest."`
	Git            string       `json:"git,omitempty" yaml:"git" doc:"The repository to build from when a release lacks a binary."`
	APIRoot        string       `json:"apiRoot,omitempty" yaml:"api-root" doc:"The folder in that repository that holds provider/*/COMPONENT/v1/iac/pulumi. A catalog/ tree needs none."`
	Plugins        []Rule       `json:"plugins,omitempty" yaml:"plugins" doc:"Corrections to the plugins derived from its components."`
	RedirectHosts  []string     `json:"-" yaml:"redirect-host" doc:"Other hosts that its origins may redirect to."`
	TokenEnv       string       `json:"-" yaml:"token-env" doc:"The environment variable that holds a bearer token for the host of its first URL origin, or for GitHub if it has none."`
	TokenFile      string       `json:"-" yaml:"token-file" doc:"A file that holds that token, in place of token-env."`
	Credentials    []Credential `json:"-" yaml:"credentials" doc:"Tokens and passwords, each for one origin's host."`
	Anonymous      bool         `json:"-" yaml:"anonymous" doc:"Serve what was fetched with a token to anonymous callers too."`

	// token is what TokenFile held when the configuration was loaded.
	token string
}

// Rule corrects the plugin that a linked Go module stands for.
type Rule struct {
	Module  string `json:"module" yaml:"module" doc:"A Go module path. It also matches the modules below it, and the component's own module."`
	Exclude bool   `json:"exclude,omitempty" yaml:"exclude" doc:"The module needs no plugin."`
	Name    string `json:"name,omitempty" yaml:"name" doc:"The plugin's name."`
	Version string `json:"version,omitempty" yaml:"version" doc:"The plugin's version, if it is not the module's."`
	Server  string `json:"server,omitempty" yaml:"server" doc:"The plugin's download URL, as Pulumi writes it."`
}

func builtin() (sources []Source) {
	for _, g := range contract.Generations {
		s := Source{Name: g.Source, Domain: g.Domain, APIRoot: g.APIRoot}
		switch {
		case len(g.Hosts) == 0:
		case g.OnGitHub:
			// Its modules left GitHub on a date, not at a known tag, so both places are tried.
			s.Origins = []string{GitHub, Downloads}
		default:
			s.Origins = []string{Downloads, GitHub}
		}
		sources = append(sources, s)
	}
	return sources
}

// Generation returns what is known of the source's download hosts. A source
// that is not upstream's has today's, should it name them as an origin.
func (s Source) Generation() contract.Generation {
	g, ok := contract.GenerationOf(s.Name)
	if !ok {
		g, _ = contract.GenerationOf(contract.CurrentSource)
	}
	return g
}

// Uses reports whether an origin is among the source's.
func (s Source) Uses(origin string) bool { return slices.Contains(s.Places(), origin) }

// HasManifests reports whether the source's releases may list their own modules, and publish their descriptors.
func (s Source) HasManifests() bool { return s.Uses(Downloads) && s.Generation().HasManifests() }

// Validate reports what is wrong with a definition.
func (s Source) Validate() error {
	if _, err := ident.ParseSource(s.Name); err != nil {
		return fault.Invalid("source: %w", err)
	}
	if s.DefaultVersion != "" {
		if _, err := ident.ParseTag(s.DefaultVersion); err != nil {
			return fault.Invalid("source: %w", err)
		}
	}
	for _, origin := range s.Origins {
		if err := checkOrigin(origin); err != nil {
			return fault.Invalid("source %s: %w", s.Name, err)
		}
	}
	if s.TokenEnv != "" && s.TokenFile != "" {
		return fault.Invalid("source %s: %w", s.Name, errTwoTokens)
	}
	for _, c := range s.Credentials {
		if err := s.checkCredential(c); err != nil {
			return fault.Invalid("source %s: %w", s.Name, err)
		}
	}
	for _, rule := range s.Plugins {
		if rule.Module == "" {
			return fault.Invalid("source %s: a plugin rule needs a module", s.Name)
		}
	}
	return nil
}

// Places returns the origins to try, in order.
func (s Source) Places() []string {
	if len(s.Origins) > 0 {
		return s.Origins
	}
	if _, isProvider := tofudist.ProviderOf(s.Name); isProvider {
		return []string{FromRegistry}
	}
	return []string{GitHub}
}

// IsHosted reports whether assets may be published to the source.
func (s Source) IsHosted() bool { return slices.Contains(s.Origins, Hosted) }

// GitLab splits an origin of the form gitlab://HOST/PROJECT.
func GitLab(origin string) (host, project string, ok bool) {
	rest, ok := strings.CutPrefix(origin, "gitlab://")
	host, project, _ = strings.Cut(rest, "/")
	return host, project, ok && host != "" && project != ""
}

// GitLabAPI returns the URL of a GitLab project's releases.
func GitLabAPI(host, project string) string {
	return "https://" + host + "/api/v4/projects/" + url.PathEscape(project) + "/releases"
}

// Escape makes s one path segment. Object stores read a bare "+" as a space.
func Escape(s string) string { return strings.ReplaceAll(url.PathEscape(s), "+", "%2B") }

// DownloadPath returns the path of an asset on GitHub, and so on a mirror.
func DownloadPath(name artifact.Name) string {
	return "/" + name.Source() + "/releases/download/" + Escape(name.Tag()) + "/" + Escape(name.Asset())
}
