package cache

import (
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

func (c *Cache) treePath(digest artifact.Digest) string { return c.join("trees", digest.Hex()) }

// Tree returns the tree that a pin names, if it is kept. Its digest vouches for it, so it is as good as the lock.
func (c *Cache) Tree(pin lockfile.Pin) (tree.Tree, bool) {
	f, err := os.Open(c.treePath(pin.Tree))
	if err != nil {
		return tree.Tree{}, false
	}
	defer f.Close()
	kept, err := tree.Read(f, pin.Digest)
	return kept, err == nil && kept.Blob().Digest == pin.Tree
}

// KeepTree keeps a tree, if the home can be written.
func (c *Cache) KeepTree(t tree.Tree) {
	_ = atomicfile.WriteUnsynced(c.treePath(t.Blob().Digest), 0o644, t.Encode()) // it can be had again
}
