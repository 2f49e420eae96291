// Package clientconfig holds the configuration of planton, and of the commands that
// administer a mirror, and remembers where each setting came from.
package clientconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Values are the settings. Each is a flag, a PLANTON_* variable and a key of
// planton.yaml in the home folder, in that order of precedence. A repository's own file comes before the home's.
type Values struct {
	Home           string   `yaml:"home" doc:"The folder for caches and workspaces. The default is ~/.project-planton."`
	Mirror         []string `yaml:"mirror" doc:"The mirror's URL. Several are tried in turn. With none, planton goes to the origin."`
	Token          string   `yaml:"token" secret:"true" doc:"A token for the mirror."`
	TokenFile      string   `yaml:"token-file" holds:"token" doc:"A file that holds the mirror's token."`
	IDToken        string   `yaml:"id-token" secret:"true" doc:"An OIDC ID token for the mirror, used when there is no token."`
	IDTokenFile    string   `yaml:"id-token-file" doc:"A file that holds an OIDC ID token. The default is /var/run/secrets/planton/token, if it exists."`
	CAFile         string   `yaml:"ca-file" doc:"PEM certificates to trust beside the system's."`
	ClientCert     string   `yaml:"client-cert" doc:"A PEM client certificate for the mirror."`
	ClientKey      string   `yaml:"client-key" doc:"Its PEM private key."`
	DirectFallback bool     `yaml:"direct-fallback" doc:"Go round the mirror, to the origin, when it cannot be reached."`

	DownloadsURLs   []string    `yaml:"downloads-url" doc:"A URL to use in place of upstream's download hosts, when there is no mirror."`
	RegistryURL     setting.URL `yaml:"registry-url" doc:"A URL to use in place of https://registry.opentofu.org, when there is no mirror."`
	Registry        []string    `yaml:"registry" doc:"HOST=URL: a URL to use in place of another provider registry, when there is no mirror."`
	GitHubURL       setting.URL `yaml:"github-url" doc:"GitHub, when there is no mirror. The default is https://github.com."`
	GitHubAPIURL    setting.URL `yaml:"github-api-url" doc:"GitHub's API."`
	GitHubToken     string      `yaml:"github-token" secret:"true" doc:"A token for private repositories. GITHUB_TOKEN also sets it."`
	GitHubTokenFile string      `yaml:"github-token-file" holds:"github-token" doc:"A file that holds github-token."`

	IgnoreRepoFile bool `yaml:"ignore-repo-file" doc:"Read no planton.yaml but the home's."`

	Source         string `yaml:"source" doc:"Where components come from, in place of the source that the manifest's apiVersion picks."`
	ModuleVersion  string `yaml:"module-version" doc:"The release to use: a tag, or latest."`
	SourceFallback bool   `yaml:"source-fallback" doc:"Build from git when a release lacks the binary. The default is on with no mirror, and off with one."`
	Defaults       string `yaml:"defaults" default:"auto" doc:"How field defaults are applied: standard, create-parents (as project-planton v0.3.19 to v0.3.29), or auto for what the release's own CLI did."`
	LockFile       string `yaml:"lock-file" doc:"The lock file. The default is the nearest planton.lock at or above the manifest, then the current folder."`
	Locked         bool   `yaml:"locked" doc:"Fail on anything that the lock file lacks."`
	PulumiVersion  string `yaml:"pulumi-version" doc:"Install and use this Pulumi CLI, in place of the one on PATH."`
	LanguageHosts  bool   `yaml:"language-hosts" doc:"Install the Pulumi CLI with its language hosts, which are otherwise fetched from a mirror only when a run may need them."`
	TofuVersion    string `yaml:"tofu-version" doc:"Install and use this OpenTofu CLI, in place of the one on PATH."`

	BackendURL      string `yaml:"backend-url" doc:"Where state is kept, such as s3://BUCKET or file://./state. As a flag it beats the manifest. For Pulumi the default is PULUMI_BACKEND_URL, then its current login."`
	BackendType     string `yaml:"backend-type" doc:"The backend of OpenTofu's state: s3, gcs, azurerm or local. As flags, it and --backend-bucket, --backend-region and --backend-endpoint beat the manifest."`
	BackendBucket   string `yaml:"backend-bucket" doc:"Its bucket or container."`
	BackendRegion   string `yaml:"backend-region" doc:"Its region, or auto for a store like S3."`
	BackendEndpoint string `yaml:"backend-endpoint" doc:"The URL of a store like S3."`

	Sources    []source.Source   `yaml:"sources" doc:"Sources of your own, for use without a mirror."`
	Registries []source.Registry `yaml:"registries" doc:"Provider registries that need a token or a URL, for use without a mirror."`
	Plugins    []source.Rule     `yaml:"plugins" doc:"Corrections to the plugins derived from any component."`
}

// Config is Values and their provenance.
type Config struct {
	Values
	// From says, by key, what set a value: [FromFlag], a variable's name or the file's path.
	From map[string]string
	// RepoFile is the repository's planton.yaml, if one applies. Its rules, RepoPlugins, are the first of Plugins.
	RepoFile    string
	RepoPlugins []source.Rule
}

const (
	fileName  = "planton.yaml"
	usualHome = ".project-planton"
)

// FromFlag marks a value that the caller passed.
const FromFlag = "flag"

// EnvName returns the environment variable for a key.
func EnvName(key string) string {
	return "PLANTON_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// Load reads the settings. flags are by key.
func Load(flags map[string]string) (*Config, error) {
	home, err := findHome(flags["home"])
	if err != nil {
		return nil, err
	}
	s := &Config{Values: *setting.Defaults[Values](), From: map[string]string{}}
	if err := s.readFile(filepath.Join(home, fileName)); err != nil {
		return nil, err
	}
	if err := s.override(flags); err != nil {
		return nil, err
	}
	s.Home, err = filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	if s.From["source-fallback"] == "" {
		s.SourceFallback = len(s.Mirror) == 0
	}
	if !slices.Contains([]string{"auto", "standard", "create-parents"}, s.Defaults) {
		return nil, fault.Invalid("defaults: write auto, standard or create-parents")
	}
	if err := setting.CheckURLs("downloads-url", s.DownloadsURLs); err != nil {
		return nil, err
	}
	if err := s.readSecrets(); err != nil {
		return nil, err
	}
	return s, nil
}

func findHome(flag string) (string, error) {
	if home := cmp.Or(flag, os.Getenv(EnvName("home"))); home != "" {
		return home, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Invalid("there is no home folder to keep the cache in: set PLANTON_HOME")
	}
	return filepath.Join(user, usualHome), nil
}

func (s *Config) readFile(file string) error {
	doc, err := yamldoc.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := yamldoc.Decode(doc, &s.Values); err != nil {
		return err
	}
	if s.Home != "" {
		return fault.Invalid("%s: home cannot be set from inside the home folder; use PLANTON_HOME", file)
	}
	for _, each := range setting.Describe[Values]() {
		if slices.ContainsFunc(doc.Fields, func(f yamldoc.Field) bool { return spelling.Same(f.Key, each.Key) }) {
			s.From[each.Key] = file
		}
	}
	return nil
}

// override applies the variables, and then the flags.
func (s *Config) override(flags map[string]string) error {
	settings := setting.Describe[Values]()
	ambient := map[string]string{}
	// GITHUB_TOKEN is not planton's own, so even the file beats it.
	if token := os.Getenv("GITHUB_TOKEN"); token != "" && s.From["github-token"] == "" && s.GitHubTokenFile == "" {
		ambient["github-token"] = token
		s.From["github-token"] = "GITHUB_TOKEN"
	}
	variables := map[string]string{}
	for _, each := range settings {
		if value := os.Getenv(EnvName(each.Key)); value != "" {
			variables[each.Key] = value
			s.From[each.Key] = EnvName(each.Key)
		}
	}
	for key := range flags {
		s.From[key] = FromFlag
	}
	return setting.Apply(&s.Values, setting.Overlay(settings, ambient, variables, flags))
}

func (s *Config) readSecrets() error {
	if err := setting.ReadSecrets(&s.Values); err != nil {
		return err
	}
	for key, file := range map[string]string{"token": s.TokenFile, "github-token": s.GitHubTokenFile} {
		if file == "" {
			delete(s.From, key+"-file") // the token itself may have taken its place
			continue
		}
		s.From[key] = file
	}
	return source.ReadSecrets(s.Sources, s.Registries)
}

// IsFlag reports whether the caller passed a setting, by its key.
func (s *Config) IsFlag(key string) bool { return s.From[key] == FromFlag }

func (s *Config) homeFile() string { return filepath.Join(s.Home, fileName) }

// Path returns a path below the home's pulumi folder, which upstream's CLI also uses.
func (s *Config) Path(elements ...string) string {
	return filepath.Join(append([]string{s.Home, "pulumi"}, elements...)...)
}

// TofuPath returns a path below the home's folder for OpenTofu.
func (s *Config) TofuPath(elements ...string) string {
	return filepath.Join(append([]string{s.Home, "tofu"}, elements...)...)
}

// CredentialFiles returns the files and folders that may hold planton's own credentials. Some may be empty.
func (s *Config) CredentialFiles() []string {
	own := []string{
		s.homeFile(), s.Path(), s.TofuPath(),
		s.ClientKey, s.TokenFile, s.GitHubTokenFile, s.IDTokenFile, remote.DefaultTokenFile,
	}
	// The planton-mirror commands of the same job may have theirs too.
	for _, key := range []string{"admin-token", "github-token", "parent-token", "key-password"} {
		own = append(own, os.Getenv(EnvName("mirror-"+key+"-file")))
	}
	return append(own, source.SecretFiles(s.Sources, s.Registries)...)
}

// Access returns the settings by which the mirror is reached.
func (s *Config) Access() remote.Access {
	key, token := "token", s.Token
	if token == "" {
		key, token = "id-token", s.IDToken
	}
	from := s.From[key]
	if from == FromFlag {
		from = "--" + key
	}
	return remote.Access{URLs: s.Mirror, Token: strings.TrimSpace(token), TokenFrom: from, IDTokenFile: s.IDTokenFile}
}

// AllRegistries joins the settings that list provider registries.
func (s *Config) AllRegistries() (source.Registries, error) {
	return source.NewRegistries(string(s.RegistryURL), s.Registry, s.Registries)
}
