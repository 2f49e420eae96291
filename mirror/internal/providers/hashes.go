package providers

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// treePatience is how long an answer waits for the trees of zips that have only just come.
// With patienceWhenHeld, it stays below tofu's 10 s.
const treePatience = 3 * time.Second

// Hashes returns tofu's hashes of each zip in one version's list: zh: always, and h1: if its tree can be had.
// Nothing is downloaded for that. tofu does not say which platform it wants, and one hash that matches is enough.
func (l Lister) Hashes(ctx context.Context, list List) map[tofudist.Package][]string {
	ctx, cancel := context.WithTimeout(ctx, treePatience)
	defer cancel()
	hashes := map[tofudist.Package][]string{}
	for key, zip := range list.Zips {
		if zip.Held {
			if files, err := l.Trees.Of(ctx, zip.Record); err == nil {
				hashes[key] = []string{tofudist.FilesHash(files)}
			}
		}
		hashes[key] = append(hashes[key], tofudist.ZipHash(zip.Record.Original.Digest))
	}
	return hashes
}
