package download

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Standing fails if pinned content is blocked: by a bundle, or by a mirror that can be asked quickly.
func (d *Downloader) Standing(ctx context.Context, name artifact.Name, content artifact.Digest) error {
	_, err := d.current(ctx, name, content)
	if errors.Is(err, fault.ErrBlocked) {
		return ExplainBlockedPin(name, err)
	}
	return ctx.Err()
}

// current returns the mirror's record of a name, of which the caller holds a copy.
func (d *Downloader) current(ctx context.Context, name artifact.Name, held artifact.Digest) (artifact.Record, error) {
	r := artifact.Record{Name: name, Content: artifact.Blob{Digest: held}}
	if err := d.blockedHere(r); err != nil {
		return artifact.Record{}, err
	}
	err := d.ask(ctx, quickly, func(ctx context.Context) (err error) {
		r, err = d.mirror.Held(ctx, name, held)
		return err
	})
	return r, err
}

// ExplainBlockedPin adds the way out to a block on content that is pinned. It leaves any other error as it is.
func ExplainBlockedPin(name artifact.Name, err error) error {
	if !errors.Is(err, fault.ErrBlocked) {
		return err
	}
	way := "another release with 'planton lock -f MANIFEST --module-version TAG'"
	if _, _, notPlugin := pulumidist.ParseArchive(name.Asset()); notPlugin == nil {
		way = "a release that needs another version of the plugin, with 'planton lock -f MANIFEST --module-version TAG'"
	} else if name.Source() == pulumidist.CLISource {
		way = "another Pulumi with 'planton lock --pulumi-version VERSION'"
	}
	return fmt.Errorf("%w\nIf the lock pins it, move to %s; or ask the mirror's operator to allow it", err, way)
}
