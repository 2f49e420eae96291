package clientconfig

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// FindRepoFile returns the nearest planton.yaml of a repository at or above dir, looking no higher than
// the root of a git checkout. It is empty if there is none.
func (s *Config) FindRepoFile(dir string) (string, error) {
	if s.IgnoreRepoFile {
		return "", nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for {
		path := filepath.Join(dir, fileName)
		found, err := s.isRepoFile(path)
		if err != nil {
			return "", fault.Invalid("read the repository's settings: %w", err)
		}
		if found {
			return path, nil
		}
		if isTop(dir) {
			return "", nil
		}
		dir = filepath.Dir(dir)
	}
}

// isTop reports whether dir is the root of a checkout, or of the file system.
func isTop(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil || dir == filepath.Dir(dir)
}

// isRepoFile passes over a manifest of that name, a home's file, and the original of one that a job has copied there.
func (s *Config) isRepoFile(path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	if err != nil || !info.Mode().IsRegular() || filepath.Base(filepath.Dir(path)) == usualHome {
		return false, nil //nolint:nilerr // there is none
	}
	if info.Size() > yamldoc.MaxSize {
		return true, nil // reading it says so
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	own, err := os.ReadFile(s.homeFile())
	if err == nil && bytes.Equal(data, own) {
		return false, nil
	}
	return !isManifest(data), nil
}

var kindKey = regexp.MustCompile(`(?m)^["']?kind["']?\s*:`)

// isManifest also takes a file of several documents, a broken one, and a component's whole input.
func isManifest(data []byte) bool {
	doc, err := yamldoc.Read(fileName, bytes.NewReader(data))
	if err != nil {
		text, _ := textfile.Guess(data)
		return kindKey.Match(text)
	}
	return doc.Get("kind").Kind != yamldoc.Null || doc.Get("target").Get("kind").Kind != yamldoc.Null
}

// WithRepoFile returns the settings with a repository's file among them: below flags and variables, above the home's.
func (s *Config) WithRepoFile(path string) (*Config, error) {
	said, err := s.readRepoFile(path)
	if err != nil {
		return nil, err
	}
	next := s.Clone()
	next.RepoFile = path
	take := func(key string, field *string, value string) {
		if value != "" && !s.IsOverridden(key) {
			*field = value
			next.From[key] = path
		}
	}
	take("module-version", &next.ModuleVersion, said.ModuleVersion)
	take("pulumi-version", &next.PulumiVersion, said.PulumiVersion)
	take("tofu-version", &next.TofuVersion, said.TofuVersion)
	take("backend-url", &next.BackendURL, anchored(said.BackendURL, filepath.Dir(path)))

	// OpenTofu prefers a type and a bucket to a URL, so those must not be left to beat a URL that outranks them.
	if !s.IsOverridden("backend-url") {
		take("backend-type", &next.BackendType, said.BackendType)
		take("backend-bucket", &next.BackendBucket, said.BackendBucket)
		take("backend-region", &next.BackendRegion, said.BackendRegion)
	}
	if next.IsFromRepo("backend-url") && !s.IsOverridden("backend-type") && !s.IsOverridden("backend-bucket") {
		next.forgetHomeBucket(said)
	}

	if len(said.Plugins) > 0 {
		next.RepoPlugins = said.Plugins
		next.Plugins = slices.Concat(said.Plugins, s.Plugins)
		next.From["plugins"] = path
	}
	return next, nil
}

func (s *Config) forgetHomeBucket(said Values) {
	if said.BackendType != "" || said.BackendBucket != "" {
		return
	}
	s.BackendType = ""
	s.BackendBucket = ""
	delete(s.From, "backend-type")
	delete(s.From, "backend-bucket")
}

// anchored starts a relative file:// URL from dir.
func anchored(url, dir string) string {
	rest, isFile := strings.CutPrefix(url, "file://")
	path, _, _ := strings.Cut(rest, "?")
	if !isFile || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return url
	}
	return "file://" + filepath.ToSlash(filepath.Join(dir, path)) + strings.TrimPrefix(rest, path)
}

// IsFromRepo reports whether the repository's file gave a setting its value.
func (s *Config) IsFromRepo(key string) bool { return s.RepoFile != "" && s.From[key] == s.RepoFile }

// IsOverridden reports whether a flag or planton's own variable did.
func (s *Config) IsOverridden(key string) bool { return s.IsFlag(key) || s.From[key] == EnvName(key) }

// AsFlag returns a copy in which a setting counts as a flag, and so beats a lock.
func (s *Config) AsFlag(key string) *Config {
	other := s.Clone()
	other.From[key] = FromFlag
	return other
}

// Clone returns a copy whose values may be replaced.
func (s *Config) Clone() *Config {
	other := *s
	other.From = maps.Clone(s.From)
	return &other
}
