package installed

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

// listing is what an archive holds, for a lock that pins no tree. It maps each file to its digest, or a link
// to "-> TARGET". Nothing but its place vouches for it, so it is only ever made here, from a verified archive.
type listing map[string]string

const linkMark = "-> "

func (i Installer) listingPath(archive artifact.Digest) string {
	return filepath.Join(i.Cache.Dir, "listings", archive.Hex()+".json")
}

// listed returns what a pinned archive holds. It is kept by digest, so that the archive itself can be pruned.
func (i Installer) listed(ctx context.Context, pin lockfile.Pin) (tree.Tree, error) {
	var kept listing
	data, err := os.ReadFile(i.listingPath(pin.Digest))
	if err == nil && json.Unmarshal(data, &kept) == nil && len(kept) > 0 {
		return kept.tree(), nil
	}
	files, err := i.Fetcher.TreeOfArchive(ctx, pin)
	if err != nil {
		return tree.Tree{}, err
	}
	i.keepListing(files)
	return files, nil
}

func (i Installer) keepListing(files tree.Tree) {
	l := listing{}
	for _, m := range files.Members {
		if m.IsFile() {
			l[m.Path] = m.Digest.String()
		}
		if m.Type == tree.Link {
			l[m.Path] = linkMark + m.Target
		}
	}
	data, _ := json.Marshal(l)                                              // strings cannot fail
	_ = atomicfile.WriteUnsynced(i.listingPath(files.Archive), 0o644, data) // the home may be read-only
}

func (l listing) tree() tree.Tree {
	var files tree.Tree
	for _, path := range slices.Sorted(maps.Keys(l)) {
		m := tree.Member{Path: path, Type: tree.File}
		if target, isLink := strings.CutPrefix(l[path], linkMark); isLink {
			m.Type = tree.Link
			m.Target = target
		}
		m.Digest, _ = artifact.ParseDigest(l[path]) // no file has the zero digest
		files.Members = append(files.Members, m)
	}
	return files
}
