package manifest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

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

	// plain are Kubernetes' own objects.
	plain []*Manifest
	// unversioned have a kind and a spec or metadata, and no apiVersion.
	unversioned []*Manifest
}

// ReadAll reads the named manifests, and those found below the named folders.
// In a folder, a document counts if its apiVersion is in a source's domain.
func ReadAll(ctx context.Context, locations []string, sources source.Set, open OpenURL) (Found, error) {
	var found Found
	for _, location := range locations {
		if err := found.add(ctx, location, sources, open); err != nil {
			return Found{}, err
		}
	}
	found.noteLeftOut()
	return found, nil
}

func (f *Found) add(ctx context.Context, location string, sources source.Set, open OpenURL) error {
	if !isFolder(location) {
		return f.addNamed(ctx, location, sources, open)
	}
	if IsOverlay(location) {
		f.addOverlay(location, sources)
	}
	return f.walk(location, func(path string) error { return f.consider(ctx, Input{Manifest: path}, sources) })
}

func isFolder(location string) bool {
	info, err := os.Stat(location)
	return err == nil && info.IsDir()
}

func (f *Found) walk(dir string, file func(path string) error) error {
	w := walker{
		file:       file,
		skips:      isHidden,
		unreadable: func(err error) error { return fault.Invalid("search for manifests: %w", err) },
		dangling:   func(path string) { f.noticef("Left out %s, a link that leads nowhere", path) },
	}
	return w.walk(dir, nil)
}

func (f *Found) noticef(format string, args ...any) {
	f.Notices = append(f.Notices, fmt.Sprintf(format, args...))
}

// addOverlay adds the kinds that an overlay takes from other folders.
func (f *Found) addOverlay(dir string, sources source.Set) {
	manifests, err := readOverlay(dir, Input{})
	if err != nil {
		f.noticef("Reading only the files of %s: %v", dir, err)
	}
	for _, m := range manifests {
		if _, ok := sources.ByAPIVersion(m.APIVersion); ok {
			f.Manifests = append(f.Manifests, m)
		}
	}
}

func (f *Found) addNamed(ctx context.Context, location string, sources source.Set, open OpenURL) error {
	manifests, err := readEach(ctx, Input{Manifest: location}, open)
	if err != nil {
		return err
	}
	for _, m := range manifests {
		if err := m.checkAPIVersionKey(sources); err != nil {
			return err
		}
		if err := m.checkProvisioner(sources); errors.Is(err, fault.ErrInvalid) {
			return err
		}
	}
	f.Manifests = append(f.Manifests, manifests...)
	return nil
}

// consider passes over a file that is something else.
// Leaving out a broken manifest would give a lock or a set with a hole in it.
func (f *Found) consider(ctx context.Context, in Input, sources source.Set) error {
	manifests, readErr := readEach(ctx, in, nil)
	if readErr != nil {
		mentions, err := mentionsIn(in.Manifest, sources)
		if err != nil || len(mentions) > 0 {
			return readErr
		}
		return nil
	}
	var problems []error
	for _, m := range manifests {
		problems = append(problems, f.sort(m, sources))
	}
	return errors.Join(problems...)
}

// sort puts a document that was found in a folder where it belongs.
func (f *Found) sort(m *Manifest, sources source.Set) error {
	if m.APIVersion == "" {
		return f.considerUnversioned(m, sources)
	}
	_, inDomain := sources.ByAPIVersion(m.APIVersion)
	switch {
	case inDomain:
		if err := m.checkProvisioner(sources); err != nil {
			return err
		}
		f.Manifests = append(f.Manifests, m)
	case contract.IsKubernetes(m.APIVersion):
		f.plain = append(f.plain, m)
	default:
		f.Foreign = append(f.Foreign, m)
	}
	return nil
}

// considerUnversioned is for a file that has a kind and no apiVersion.
func (f *Found) considerUnversioned(m *Manifest, sources source.Set) error {
	if err := m.checkAPIVersionKey(sources); err != nil {
		return err
	}
	if m.target.Get("metadata").Kind == yamldoc.Map || m.target.Get("spec").Kind == yamldoc.Map {
		f.unversioned = append(f.unversioned, m)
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

// noteLeftOut gives one notice for each apiVersion, since a repository may hold hundreds of custom resources.
func (f *Found) noteLeftOut() {
	for _, m := range f.unversioned {
		f.noticef("Left out %s, which has a kind but no apiVersion", m.Where())
	}
	var seen []string
	for _, m := range f.Foreign {
		if !slices.Contains(seen, m.APIVersion) {
			seen = append(seen, m.APIVersion)
			f.noticef("Left out %s and any other file of %s, which is in no source's domain", m.Where(), m.APIVersion)
		}
	}
}

func (m *Manifest) checkProvisioner(sources source.Set) error {
	src, _ := sources.ByAPIVersion(m.APIVersion)
	if _, err := m.Steering(src, contract.Guess(m.APIVersion).Steering).Tool(""); err != nil {
		return fmt.Errorf("%s: %w", m.Where(), err)
	}
	return nil
}
