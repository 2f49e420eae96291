package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Registry is a provider registry, and how it is reached.
type Registry struct {
	Host          string   `yaml:"host" doc:"The host in its providers' addresses."`
	URL           string   `yaml:"url" doc:"A URL to use in place of https://HOST."`
	TokenEnv      string   `yaml:"token-env" doc:"The environment variable that holds a bearer token. No other host gets it."`
	TokenFile     string   `yaml:"token-file" doc:"A file that holds that token, in place of token-env."`
	RedirectHosts []string `yaml:"redirect-host" doc:"Other hosts that its files may be on, beside GitHub."`
	AllowUnsigned bool     `yaml:"allow-unsigned" doc:"Take the providers for which it has no signing key, as is done for registry.opentofu.org."`

	// token is what TokenFile held when the configuration was loaded.
	token string
}

// Token returns the registry's credential, if it has one.
func (r Registry) Token() string { return Credential{Env: r.TokenEnv, read: r.token}.Secret() }

// Validate reports what is wrong with a registry.
func (r Registry) Validate() error {
	if _, ok := tofudist.ParseHost(r.Host); !ok {
		return errors.New("a registry needs a host as in a provider's address, such as registry.example.com")
	}
	if r.TokenEnv != "" && !variableName.MatchString(r.TokenEnv) {
		return errors.New("token-env " + takesAName)
	}
	if r.TokenEnv != "" && r.TokenFile != "" {
		return errTwoTokens
	}
	if r.URL == "" {
		return nil
	}
	u, ok := httpget.ParseURL(r.URL)
	if !ok || u.User != nil || u.RawQuery != "" {
		return fmt.Errorf("the URL for %s must start with https:// or http://, and hold no password or query", r.Host)
	}
	host, _ := tofudist.ParseHost(r.Host)
	if host == tofudist.TofuRegistry && tofudist.IsHashiCorps(u.Hostname()) {
		const format = "%s cannot stand in for %s, since one version has other bytes in each: list it as a registry"
		return fmt.Errorf(format, u.Hostname(), host)
	}
	return nil
}

// Registries are the registries that have been listed, by their hosts.
type Registries map[string]Registry

// NewRegistries joins the three settings: registry-url, registry (HOST or HOST=URL) and registries.
// The result always has OpenTofu's own.
func NewRegistries(tofuURL string, short []string, defined []Registry) (Registries, error) {
	all := Registries{}
	listed := append([]Registry{{Host: tofudist.TofuRegistry}}, defined...)
	for _, text := range short {
		host, url, _ := strings.Cut(text, "=")
		listed = append(listed, Registry{Host: host, URL: url})
	}
	listed = append(listed, Registry{Host: tofudist.TofuRegistry, URL: tofuURL, AllowUnsigned: true})
	for _, r := range listed {
		if err := r.Validate(); err != nil {
			return nil, fault.Invalid("registry: %w", err)
		}
		r.Host, _ = tofudist.ParseHost(r.Host)
		all[r.Host] = all[r.Host].overlaidWith(r)
	}
	return all, nil
}

func (r Registry) overlaidWith(later Registry) Registry {
	credited := r
	if later.TokenEnv != "" || later.TokenFile != "" {
		credited = later
	}
	return Registry{
		Host:          later.Host,
		URL:           cmp.Or(later.URL, r.URL),
		TokenEnv:      credited.TokenEnv,
		TokenFile:     credited.TokenFile,
		token:         credited.token,
		RedirectHosts: slices.Concat(r.RedirectHosts, later.RedirectHosts),
		AllowUnsigned: r.AllowUnsigned || later.AllowUnsigned,
	}
}
