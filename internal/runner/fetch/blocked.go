package fetch

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// CheckNotBlocked fails if pinned content is blocked: by a bundle, or by a mirror that can be asked quickly.
func (f *Fetcher) CheckNotBlocked(ctx context.Context, pin lockfile.Pin) error {
	_, err := f.currentRecord(ctx, pin)
	if errors.Is(err, fault.ErrBlocked) {
		return ExplainBlockedPin(pin, err)
	}
	return ctx.Err()
}

// currentRecord returns the mirror's record of a name, of which the caller holds a copy.
func (f *Fetcher) currentRecord(ctx context.Context, held lockfile.Pin) (artifact.Record, error) {
	if err := f.checkImportedBlocks(held.Record()); err != nil {
		return artifact.Record{}, err
	}
	question := func(ctx context.Context, mirror *remote.Mirror) (artifact.Record, error) {
		return mirror.Held(ctx, held.Name, held.Digest)
	}
	return uplink.Ask(ctx, f.Uplink, uplink.Quickly, question)
}

// checkImportedBlocks applies the blocks that bundles brought, where there is no mirror to do it.
func (f *Fetcher) checkImportedBlocks(r artifact.Record) error {
	if f.Uplink.Mirror == nil && f.Cache.Decisions().Blocks(r) {
		return fault.New(fault.ErrBlocked, "%s is blocked by a bundle that was imported here", r.Name)
	}
	return nil
}

// ExplainBlockedPin adds the way out to a block on content that is pinned. It leaves any other error as it is.
func ExplainBlockedPin(pin lockfile.Pin, err error) error {
	if pin.Digest.IsZero() || !errors.Is(err, fault.ErrBlocked) {
		return err
	}
	const format = "%w\nIf the lock pins it, move to %s; or ask the mirror's operator to allow it"
	return fmt.Errorf(format, err, replacementFor(pin.Name))
}

func replacementFor(name artifact.Name) string {
	const relock = "'planton lock -f MANIFEST --module-version TAG'"
	if download.IsName(name) {
		return "another version, in the manifest or with 'planton lock --upgrade'"
	}
	if _, _, err := pulumidist.ParseArchive(name.Asset()); err == nil {
		return "a release that needs another version of the plugin, with " + relock
	}
	if name.Source() == pulumidist.CLISource {
		return "another Pulumi with 'planton lock --pulumi-version VERSION'"
	}
	if zip, ok := tofudist.PackageOf(name); ok {
		return "another version with 'planton lock --provider " + zip.Provider.String() + "'"
	}
	if name.Source() == tofudist.CLISource {
		return "another OpenTofu with 'planton lock --tofu-version VERSION'"
	}
	return "another release with " + relock
}
