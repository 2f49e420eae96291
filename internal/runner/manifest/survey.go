package manifest

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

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
		manifests, err := readEach(ctx, Input{Manifest: path}, nil)
		if err != nil {
			mentions, _ := mentionsIn(path, sources) // see above
			all = append(all, mentions...)
		}
		for _, m := range manifests {
			if !contract.IsKubernetes(m.APIVersion) && !errors.Is(m.checkProvisioner(sources), artifact.ErrRefused) {
				all = append(all, Mention{path, m.Kind, m.APIVersion})
			}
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
