// Package schemas finds a kind's schema, whichever engine is to deploy it and whether or not its program is here.
package schemas

import (
	"context"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Binaries supplies the Go binary of a kind, which holds its descriptors.
type Binaries interface {
	// IsAtHand reports whether the binary is cached or pinned.
	IsAtHand(ref releases.Ref) bool
	// ForSchema returns a binary for any platform, which is kept until release is
	// called. Its path is empty if the program in moduleDir is not written in Go.
	ForSchema(ctx context.Context, ref releases.Ref, moduleDir string) (_ cache.File, release func(), _ error)
}

// Published supplies the schemas that a release publishes by themselves. It returns nil where there is none.
type Published interface {
	PublishedSchema(ctx context.Context, ref releases.Ref) (*schema.Schema, error)
}

// Finder looks in the cheapest place first.
type Finder struct {
	Published Published
	Binaries  Binaries
	// Releases fetches descriptors, under the lock.
	Releases *releases.Releases
	// Dir keeps what was scanned from each binary.
	Dir string
}

// Query says whose schema is wanted.
type Query struct {
	Ref releases.Ref
	// ModuleDir, unless empty, is the user's own program, in place of the release's.
	ModuleDir string
	// Binary, unless its path is empty, is the kind's binary, which the caller has already verified.
	Binary cache.File
	// Comments prefers the published descriptors to a binary at hand, since only they have comments.
	// It is for a reader, who deploys nothing. So after those it takes a kind's own, to save the binary's download.
	Comments bool
	// Descriptors is for a Terraform module, which holds no schema. That comes from
	// the release even with a ModuleDir, without the binary where it can, and never from a build.
	Descriptors bool
}

// Find returns nil for a program that has no schema.
func (f *Finder) Find(ctx context.Context, q Query) (*schema.Schema, error) {
	if q.Binary.Path != "" {
		return f.scan(q.Binary, q.Ref.Kind)
	}
	if q.Descriptors {
		return f.fromDescriptors(ctx, q.Ref)
	}
	if q.ModuleDir == "" && (q.Comments || !f.Binaries.IsAtHand(q.Ref)) {
		s, err := f.Published.PublishedSchema(ctx, q.Ref)
		if s != nil || err != nil {
			return s, err
		}
	}
	if q.ModuleDir == "" && q.Comments {
		s, err := f.inPlaceOfBinary(ctx, q.Ref)
		if s != nil || err != nil {
			return s, err
		}
	}
	binary, release, err := f.Binaries.ForSchema(ctx, q.Ref, q.ModuleDir)
	if err != nil {
		return nil, err
	}
	defer release()
	if binary.Path == "" {
		return nil, nil
	}
	return f.scan(binary, q.Ref.Kind)
}

// scan keeps a schema under the sum by which its binary was checked, since the other may be only a mirror's word.
func (f *Finder) scan(binary cache.File, kind string) (*schema.Schema, error) {
	key := binary.Content.Digest.Hex()
	if !binary.Blake3.IsZero() {
		key = "blake3-" + binary.Blake3.String()
	}
	return schema.Load(binary.Path, filepath.Join(f.Dir, key), kind)
}
