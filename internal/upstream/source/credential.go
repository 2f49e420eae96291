package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
)

// Credential is a secret for one host among a source's origins.
type Credential struct {
	Host     string `yaml:"host" doc:"The origin's host, with its port if the URL has one, or the word github."`
	Env      string `yaml:"env" doc:"The environment variable that holds the token or password."`
	File     string `yaml:"file" doc:"A file that holds it, in place of env."`
	Username string `yaml:"username" doc:"With this, the secret is the password of Basic authentication. Without, it is a bearer token."`

	// read is what File held when the configuration was loaded.
	read string
}

// Secret returns the token or password, which is empty for the zero Credential.
func (c Credential) Secret() string { return cmp.Or(c.read, strings.TrimSpace(os.Getenv(c.Env))) }

// ReadSecrets reads the files that the credentials of sources and registries name.
func ReadSecrets(sources []Source, registries []Registry) error {
	for i := range sources {
		s := &sources[i]
		if err := readSecret(s.TokenFile, &s.token); err != nil {
			return fmt.Errorf("source %s: token-file: %w", s.Name, err)
		}
		for j, c := range s.Credentials {
			if err := readSecret(c.File, &s.Credentials[j].read); err != nil {
				return fmt.Errorf("source %s: the file for %s: %w", s.Name, c.Host, err)
			}
		}
	}
	for i, r := range registries {
		if err := readSecret(r.TokenFile, &registries[i].token); err != nil {
			return fmt.Errorf("registry %s: token-file: %w", r.Host, err)
		}
	}
	return nil
}

func readSecret(path string, into *string) (err error) {
	if path != "" {
		*into, err = textfile.ReadToken(path)
	}
	return err
}

// SecretFiles returns the paths that ReadSecrets reads. Some may be empty.
func SecretFiles(sources []Source, registries []Registry) []string {
	var paths []string
	for _, s := range sources {
		paths = append(paths, s.TokenFile)
		for _, c := range s.Credentials {
			paths = append(paths, c.File)
		}
	}
	for _, r := range registries {
		paths = append(paths, r.TokenFile)
	}
	return paths
}

// hostOf returns the name by which a credential belongs to an origin. It is empty for one that takes none.
func hostOf(origin string) string {
	if origin == GitHub {
		return GitHub
	}
	if origin == Hosted || origin == Downloads || origin == FromRegistry {
		return ""
	}
	u, err := url.Parse(sampleURL(origin))
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Host)
}

// CredentialFor returns the credential that belongs to one of the source's origins, or the zero one.
func (s Source) CredentialFor(origin string) Credential {
	host := hostOf(origin)
	if host == "" || !s.Uses(origin) {
		return Credential{}
	}
	for _, c := range s.Credentials {
		if strings.EqualFold(c.Host, host) {
			return c
		}
	}
	if host != s.tokenOwner() {
		return Credential{}
	}
	return Credential{Host: host, Env: s.TokenEnv, File: s.TokenFile, read: s.token}
}

// tokenOwner returns the host that token-env is for: that of the first origin
// which is a URL. GitHub has a setting of its own, so it comes last.
func (s Source) tokenOwner() string {
	for _, origin := range s.Places() {
		if host := hostOf(origin); host != "" && host != GitHub {
			return host
		}
	}
	return GitHub
}

// HasCredential reports whether any of the source's origins is given one.
func (s Source) HasCredential() bool {
	return s.TokenEnv != "" || s.TokenFile != "" || len(s.Credentials) > 0
}

// ReadsVariable reports whether one of the source's credentials is in an environment variable.
func (s Source) ReadsVariable(name string) bool {
	return s.TokenEnv == name || slices.ContainsFunc(s.Credentials, func(c Credential) bool { return c.Env == name })
}

// CredentialDoubts describes credentials that may not reach the origin that they are meant for.
func (s Source) CredentialDoubts() (warnings []string) {
	owner := s.tokenOwner()
	key := "token-env"
	if s.TokenFile != "" {
		key = "token-file"
	}
	if s.TokenEnv+s.TokenFile != "" && len(s.hosts()) > 1 {
		const format = "source %s: %s goes to %s alone, and not to its other origins: " +
			"list it under credentials, with its host"
		warnings = append(warnings, fmt.Sprintf(format, s.Name, key, owner))
	}
	for _, c := range append([]Credential{{Host: owner, Env: s.TokenEnv}}, s.Credentials...) {
		if c.Env == "" || c.Secret() != "" {
			continue
		}
		doubt := "token-env " + takesAName
		if variableName.MatchString(c.Env) {
			doubt = "the variable named for " + c.Host + " is not set here, so its secret is not sent"
		}
		warnings = append(warnings, fmt.Sprintf("source %s: %s", s.Name, doubt))
	}
	return warnings
}

// hosts returns those of the source's origins that can be given a credential.
func (s Source) hosts() (hosts []string) {
	for _, origin := range s.Places() {
		if host := hostOf(origin); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// No message repeats what stands for a variable's name, since it may be a pasted secret.
const takesAName = "takes the name of the variable that holds the secret, with no $"

var errTwoTokens = errors.New("token-env and token-file are both set: keep one")

func (s Source) checkCredential(c Credential) error {
	switch {
	case !slices.Contains(s.hosts(), strings.ToLower(c.Host)):
		return fmt.Errorf("a credential's host must be that of one of the source's origins, which are %q", s.hosts())
	case c.Env != "" && c.File != "":
		return errors.New("a credential takes env or file, and not both")
	case c.File == "" && !variableName.MatchString(c.Env):
		return errors.New("a credential needs file, or else env, which " + takesAName)
	case strings.Contains(c.Username, ":"):
		return errors.New("a credential's username cannot have a colon: " +
			"the password goes in the variable that env names")
	case c.Username != "" && strings.EqualFold(c.Host, GitHub):
		return errors.New("GitHub takes a token, and no username")
	}
	return nil
}
