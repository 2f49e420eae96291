package manifest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// ReadAll reads the named manifests, and those found below the named folders.
// In a folder, a file counts if its apiVersion is in a source's domain and it
// is not labelled for another provisioner.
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
			m, err := Read(ctx, Input{Manifest: path}, open)
			if err != nil && looksLikeManifest(path, sources) {
				return err // leaving it out would give a lock with a hole in it
			} else if err == nil {
				if src, ok := sources.ByAPIVersion(m.APIVersion); ok && m.Labels(src).CheckProvisioner() == nil {
					manifests = append(manifests, m)
				}
			}
			return nil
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

var apiVersionLine = regexp.MustCompile(`(?m)^\W*api_?[vV]ersion\W+([\w./-]+)`)

func looksLikeManifest(path string, sources source.Set) bool {
	text, _ := os.ReadFile(path)
	return slices.ContainsFunc(apiVersionLine.FindAllSubmatch(text, -1), func(m [][]byte) bool {
		_, ok := sources.ByAPIVersion(string(m[1]))
		return ok
	})
}
