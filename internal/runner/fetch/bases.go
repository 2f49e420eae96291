package fetch

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// otherVersions returns those that are held, the nearest first. One with no record is taken to be of the same source.
func otherVersions(o Order) []Unpacked {
	name := o.Pin.Name
	var records []artifact.Record
	byName := map[artifact.Name]Unpacked{}
	for _, held := range o.Held {
		r := &held.Archive.Record
		if r.Name.IsZero() {
			asset := deltabase.AssetAt(name, held.Tag)
			r.Name, _ = artifact.NewName(name.Source(), held.Tag, asset) // or it is left out
		}
		records = append(records, *r)
		byName[r.Name] = held
	}
	var versions []Unpacked
	for _, r := range deltabase.OtherVersions(name, records) {
		versions = append(versions, byName[r.Name])
	}
	return versions
}

// withTrees asks the mirror what the nearest version holds, if that has no record. It may
// hold something else, which costs only the delta: what is made from it is checked.
func (f *Fetcher) withTrees(ctx context.Context, versions []Unpacked) []Unpacked {
	if len(versions) == 0 || len(versions[0].Archive.Tree.Members) > 0 {
		return versions
	}
	nearest := versions[0]
	r, err := f.Uplink.Mirror.Held(ctx, nearest.Archive.Record.Name, artifact.Digest{})
	if err != nil {
		return versions
	}
	files, err := f.Uplink.Mirror.Tree(ctx, r)
	if err != nil {
		return versions
	}
	files.Members = slices.DeleteFunc(files.Members, func(m tree.Member) bool {
		info, err := os.Stat(filepath.Join(nearest.Dir, filepath.FromSlash(m.Path)))
		return err != nil || info.Size() != m.Size
	})
	nearest.Archive = deltabase.Archive{Record: r, Tree: files}
	return append([]Unpacked{nearest}, versions[1:]...)
}
