package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/contract"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// ReadAll reads the named manifests, and those found below the named folders.
// In a folder, a file counts if its apiVersion is in a source's domain and it
// is not meant for another provisioner.
func ReadAll(ctx context.Context, locations []string, sources source.Set, open OpenURL) (manifests []*Manifest, err error) {
	for _, location := range locations {
		if info, err := os.Stat(location); err != nil || !info.IsDir() {
			m, err := Read(ctx, Input{Manifest: location}, open)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, m)
			continue
		}
		err := filepath.WalkDir(location, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && path != location && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			} else if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
				return err
			}
			m, err := readIfManifest(ctx, path, sources)
			if m != nil {
				manifests = append(manifests, m)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(manifests) == 0 {
		return nil, fault.Invalid("no manifest found: name one with -f, or a folder of files whose apiVersion is in a source's domain")
	}
	return manifests, nil
}

// readIfManifest returns nil for a file that is something else. Leaving out a broken manifest would give a lock with a hole in it.
func readIfManifest(ctx context.Context, path string, sources source.Set) (*Manifest, error) {
	m, err := Read(ctx, Input{Manifest: path}, nil)
	if err != nil && looksLikeManifest(path, sources) {
		return nil, err
	}
	if err != nil {
		return nil, nil //nolint:nilerr // it is some other file
	}
	src, ok := sources.ByAPIVersion(m.APIVersion)
	if !ok {
		return nil, nil
	}
	err = m.Steering(src, contract.Guess(m.APIVersion).Steering).CheckProvisioner()
	if errors.Is(err, artifact.ErrRefused) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

var apiVersionLine = regexp.MustCompile(`(?m)^\W*api_?[vV]ersion\W+([\w./-]+)`)

func looksLikeManifest(path string, sources source.Set) bool {
	text, _ := os.ReadFile(path)
	return slices.ContainsFunc(apiVersionLine.FindAllSubmatch(text, -1), func(m [][]byte) bool {
		_, ok := sources.ByAPIVersion(string(m[1]))
		return ok
	})
}
