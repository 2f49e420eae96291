package serverconfig

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// validate checks what no single setting shows.
func (c *Config) validate() error {
	if err := CheckSourcePatterns(c.Allow); err != nil {
		return fmt.Errorf("allow: %w", err)
	}
	for _, s := range c.Sources {
		if err := s.Validate(); err != nil {
			return err
		}
	}
	if err := setting.CheckURLs("downloads-url", c.DownloadsURLs); err != nil {
		return err
	}
	if _, err := c.AllRegistries(); err != nil {
		return err
	}
	if err := c.validateDownloads(); err != nil {
		return err
	}
	if err := c.validateStore(); err != nil {
		return err
	}
	if err := c.validateServing(); err != nil {
		return err
	}
	return glob.Check(c.Allow)
}

func (c *Config) validateDownloads() error {
	if _, err := download.ParseAllowlist(c.AllowHosts); err != nil {
		return fmt.Errorf("allow-host: %w", err)
	}
	for _, host := range c.PrivateHosts {
		if _, ok := download.ParseHost(host); !ok {
			return fault.Invalid("private-host: %.80q is not HOST[:PORT], with no scheme, path or wildcard", host)
		}
	}
	return nil
}

// maxS3Object is the most that S3 takes in one request.
const maxS3Object = 5 << 30

func (c *Config) validateStore() error {
	switch {
	case c.Store != "" && !strings.HasPrefix(c.Store, "s3://"):
		return fault.Invalid("store: write s3://BUCKET/PREFIX; for local disk leave it out and set data-dir")
	case c.Store == "" && c.S3Endpoint != "":
		return fault.Invalid("s3-endpoint is set but store is not: add --store s3://BUCKET/PREFIX")
	case c.Store == "" && c.RedirectDownloads:
		return fault.Invalid("redirect-downloads needs an S3 store")
	case c.Store != "" && max(c.MaxAssetSize, c.MaxContentSize) > maxS3Object:
		return fault.Invalid("max-asset-size and max-content-size can be at most 5GiB with S3, " +
			"which takes no more in one request")
	}
	return nil
}

func (c *Config) validateServing() error {
	wantsTLS := c.TLSCert != "" || c.TLSKey != "" || c.TLSClientCA != ""
	switch {
	case c.StallTimeout <= 0:
		return fault.Invalid("stall-timeout must be above zero")
	case wantsTLS && (c.TLSCert == "" || c.TLSKey == ""):
		return fault.Invalid("HTTPS needs both tls-cert and tls-key")
	case c.LogFormat != "text" && c.LogFormat != "json":
		return fault.Invalid("log-format: write text or json")
	case new(slog.Level).UnmarshalText([]byte(c.LogLevel)) != nil:
		return fault.Invalid("log-level: write debug, info, warn or error")
	case c.PolicyRefresh <= 0 || c.PolicyMaxStale < 2*c.PolicyRefresh:
		return fault.Invalid("policy-refresh must be above zero, and policy-max-stale at least twice as long")
	case c.Offline && slices.ContainsFunc(c.OIDC, func(i Issuer) bool { return i.KeysFile == "" }):
		return fault.Invalid("oidc: an offline mirror cannot fetch an issuer's keys; set keys-file")
	}
	return nil
}

// Validate reports what is wrong with a rule.
func (r Rule) Validate() error {
	if r.Name == "" || (r.Action != "allow" && r.Action != "deny") {
		return errors.New("a rule needs a name, and an action of allow or deny")
	}
	return glob.Check(slices.Concat(r.Source, r.Tag, r.Asset))
}

// Validate reports what is wrong with an issuer.
func (i Issuer) Validate() error {
	switch {
	case i.Issuer == "" || i.Audience == "":
		return errors.New("an issuer needs issuer and audience")
	case len(i.Claims) == 0:
		return errors.New("an issuer needs at least one claim rule: " +
			"anyone on GitHub or GitLab can get a token for any audience")
	case i.Scope == string(wire.Admin) && len(i.Sources) > 0:
		return errors.New("the admin scope cannot be limited by source")
	case i.Scope != "" && !wire.Scope(i.Scope).Allows(wire.Read):
		return errors.New("the scope must be read, publish or admin")
	}
	return glob.Check(i.Sources)
}

// CheckSourcePatterns reports the first pattern that no source can match.
func CheckSourcePatterns(patterns []string) error {
	for _, pattern := range patterns {
		if strings.Count(pattern, "/") != 1 && pattern != "*" {
			return fault.Invalid("%q is not OWNER/REPO; for all of an owner's repositories write OWNER/*", pattern)
		}
	}
	return nil
}
