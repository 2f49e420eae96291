package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Found is the result of a search.
type Found struct {
	Manifests []*Manifest
	// Foreign have an apiVersion that is neither Kubernetes' own nor in a source's domain.
	Foreign []*Manifest
	// Notices name all that was left out and may have been meant.
	Notices []string
}

// ReadAll reads the named manifests, and those found below the named folders.
// In a folder, a file counts if its apiVersion is in a source's domain and it
// is not meant for another provisioner.
func ReadAll(ctx context.Context, locations []string, sources source.Set, open OpenURL) (Found, error) {
	var found Found
	w := walker{
		file:       func(path string) error { return found.consider(ctx, path, sources) },
		skips:      isHidden,
		unreadable: func(err error) error { return fault.Invalid("search for manifests: %w", err) },
		dangling:   func(path string) { found.noticef("Left out %s, a link that leads nowhere", path) },
	}
	for _, location := range locations {
		info, err := os.Stat(location)
		if err == nil && info.IsDir() {
			err = w.walk(location, nil)
		} else {
			err = found.addNamed(ctx, location, sources, open)
		}
		if err != nil {
			return Found{}, err
		}
	}
	found.noteForeign()
	return found, nil
}

func (f *Found) noticef(format string, args ...any) {
	f.Notices = append(f.Notices, fmt.Sprintf(format, args...))
}

func (f *Found) addNamed(ctx context.Context, location string, sources source.Set, open OpenURL) error {
	m, err := Read(ctx, Input{Manifest: location}, open)
	if err != nil {
		return err
	}
	if err := m.checkAPIVersionKey(sources); err != nil {
		return err
	}
	if err := m.checkProvisioner(sources); errors.Is(err, fault.ErrInvalid) {
		return err
	}
	f.Manifests = append(f.Manifests, m)
	return nil
}

// consider passes over a file that is something else.
// Leaving out a broken manifest would give a lock with a hole in it.
func (f *Found) consider(ctx context.Context, path string, sources source.Set) error {
	m, readErr := Read(ctx, Input{Manifest: path}, nil)
	if readErr != nil {
		mentions, err := mentionsIn(path, sources)
		if err != nil || len(mentions) > 0 {
			return readErr
		}
		return nil
	}
	if m.APIVersion == "" {
		return f.considerUnversioned(m, sources)
	}
	if _, ok := sources.ByAPIVersion(m.APIVersion); !ok {
		if !contract.IsKubernetes(m.APIVersion) {
			f.Foreign = append(f.Foreign, m)
		}
		return nil
	}
	if err := m.checkProvisioner(sources); err != nil {
		return err
	}
	f.Manifests = append(f.Manifests, m)
	return nil
}

// considerUnversioned is for a file that has a kind and no apiVersion.
func (f *Found) considerUnversioned(m *Manifest, sources source.Set) error {
	if err := m.checkAPIVersionKey(sources); err != nil {
		return err
	}
	if m.target.Get("metadata").Kind == yamldoc.Map || m.target.Get("spec").Kind == yamldoc.Map {
		f.noticef("Left out %s, which has a kind but no apiVersion", m.Path)
	}
	return nil
}

// checkAPIVersionKey fails if the manifest has its apiVersion under a misspelt key.
func (m *Manifest) checkAPIVersionKey(sources source.Set) error {
	if m.APIVersion != "" {
		return nil
	}
	for _, field := range m.target.Fields {
		_, inDomain := sources.ByAPIVersion(field.Value.Text)
		hint := spelling.Suggest(field.Key, []string{"apiVersion"})
		if inDomain && hint != "" {
			return fault.Invalid("%s: unknown field %q%s", field.Position, field.Key, hint)
		}
	}
	return nil
}

// noteForeign gives one notice for each apiVersion, since a repository may hold hundreds of custom resources.
func (f *Found) noteForeign() {
	var seen []string
	for _, m := range f.Foreign {
		if !slices.Contains(seen, m.APIVersion) {
			seen = append(seen, m.APIVersion)
			f.noticef("Left out %s and any other file of %s, which is in no source's domain", m.Path, m.APIVersion)
		}
	}
}

func (m *Manifest) checkProvisioner(sources source.Set) error {
	src, _ := sources.ByAPIVersion(m.APIVersion)
	if _, err := m.Steering(src, contract.Guess(m.APIVersion).Steering).Tool(""); err != nil {
		return fmt.Errorf("%s: %w", m.target.File, err)
	}
	return nil
}

// Mention is a file that a deploy could read as a manifest of a kind, or could once it is mended.
type Mention struct{ Path, Kind, APIVersion string }

// Survey finds the manifests below dir, broken ones and those in hidden folders too.
// It passes over what it cannot open, the folders of well-known tools, and the folders in caches.
func Survey(ctx context.Context, dir string, sources source.Set, caches []string) ([]Mention, error) {
	var all []Mention
	w := walker{unreadable: func(error) error { return nil }, dangling: func(string) {}}
	w.skips = func(folder string) bool {
		isCache := slices.ContainsFunc(caches, func(cache string) bool { return SamePlace(cache, folder) })
		return isCache || isToolFolder(folder)
	}
	w.file = func(path string) error {
		m, err := Read(ctx, Input{Manifest: path}, nil)
		if err != nil {
			mentions, _ := mentionsIn(path, sources) // see above
			all = append(all, mentions...)
		} else if !contract.IsKubernetes(m.APIVersion) && !errors.Is(m.checkProvisioner(sources), artifact.ErrRefused) {
			all = append(all, Mention{path, m.Kind, m.APIVersion})
		}
		return ctx.Err()
	}
	err := w.walk(dir, nil)
	return all, err
}

// A key starts a line, or follows a brace or a comma. Its case may be what is wrong with the file.
var (
	apiVersionKey = regexp.MustCompile(`(?im)(?:^\W*|[{,]\s*"?)api[_-]?version\W+([\w./-]+)`)
	kindKey       = regexp.MustCompile(`(?im)(?:^\W*|[{,]\s*"?)kind\W+([\w-]+)`)
)

// mentionsIn reads a file that does not parse. It returns none unless the text has an apiVersion in a source's domain.
func mentionsIn(path string, sources source.Set) ([]Mention, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamldoc.MaxSize))
	if err != nil {
		return nil, err
	}
	text := string(data)
	var mentions []Mention
	for _, apiVersion := range apiVersionKey.FindAllStringSubmatch(text, -1) {
		if _, ok := sources.ByAPIVersion(apiVersion[1]); !ok {
			continue
		}
		mentions = append(mentions, Mention{Path: path, APIVersion: apiVersion[1]})
		for _, kind := range kindKey.FindAllStringSubmatch(text, -1) {
			mentions = append(mentions, Mention{path, kind[1], apiVersion[1]})
		}
		break
	}
	return mentions, nil
}
