package lockfile

import (
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Pin is a name and the only content that it may have.
type Pin struct {
	Name   artifact.Name   `json:"name"`
	Digest artifact.Digest `json:"digest,omitzero"`
	// URL is that of a download, whose name alone does not say where it is. Index is the one that lists a chart.
	URL   download.Address `json:"url,omitzero"`
	Index download.Address `json:"index,omitzero"`
	// The rest is known only from a lock of format 2, and Tree only for an archive that has a valid one.
	Size   int64           `json:"-"`
	Blake3 artifact.Blake3 `json:"-"`
	Tree   artifact.Digest `json:"-"`
	// H1 is tofu's own hash of a provider's files.
	H1 string `json:"-"`
}

// Allows reports whether content satisfies the pin. One with no digest allows any.
func (p Pin) Allows(content artifact.Digest) bool { return p.Digest.IsZero() || p.Digest == content }

// Record returns as much of a record as the pin knows.
func (p Pin) Record() artifact.Record {
	return artifact.Record{Name: p.Name, Content: artifact.Blob{Digest: p.Digest, Size: p.Size}, Blake3: p.Blake3}
}

// Want returns what the bytes of a record that the pin allows are checked against. A BLAKE3
// counts only if it is from whoever gave the SHA-256: the pin, or with no digest there, the record.
// An archive is always held to its SHA-256, since what is learned from it is kept under that.
func (p Pin) Want(r artifact.Record) verify.Sums {
	switch {
	case !assetkind.Of(p.Name).Runs():
		return verify.Sums{Blob: r.Content}
	case p.Digest.IsZero():
		return verify.SumsOf(r)
	}
	return verify.Sums{Blob: r.Content, Blake3: p.Blake3}
}

// ErrInconsistent means that bytes have the digest of a pin, and not the rest that it says of them.
var ErrInconsistent = fmt.Errorf("inconsistent: %w", artifact.ErrCorrupt)

const adviseUpdate = "restore the lock from version control, or run 'planton lock --format 2' to derive that again"

// CheckSums fails if the pin says anything else of bytes that have its digest.
func (p Pin) CheckSums(got verify.Sums) error {
	if p.Blake3.IsZero() || got == verify.SumsOf(p.Record()) {
		return nil
	}
	return fault.New(ErrInconsistent, "%s has %d bytes with blake3:%s, but the lock requires %d with blake3:%s: %s",
		p.Name, got.Blob.Size, got.Blake3, p.Size, p.Blake3, adviseUpdate)
}

// CheckTree fails if the pin names another tree than the one that its archive has.
func (p Pin) CheckTree(derived tree.Tree) error {
	if p.Tree.IsZero() || derived.Blob().Digest == p.Tree {
		return nil
	}
	return fault.New(ErrInconsistent, "the list of files in %s is %s, but the lock requires %s: %s",
		p.Name, derived.Blob().Digest, p.Tree, adviseUpdate)
}

// CheckH1 fails if the pin gives a provider's files another hash than the one that they have.
func (p Pin) CheckH1(derived string) error {
	if p.H1 == "" || derived == p.H1 {
		return nil
	}
	return fault.New(ErrInconsistent, "the files of %s have the hash %s, but the lock requires %s: %s",
		p.Name, derived, p.H1, adviseUpdate)
}

// File returns the pin as an entry's file.
func (p Pin) File(platform string) File {
	return File{
		Platform: platform, Asset: p.Name.Asset(), Size: p.Size, Digest: p.Digest, Blake3: p.Blake3, Tree: p.Tree,
		H1: p.H1,
	}
}
