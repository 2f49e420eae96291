package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Publish stores an organisation's own asset. A name is never given other bytes.
func (in *Ingest) Publish(ctx context.Context, name artifact.Name, body io.Reader, actor string) (artifact.Record, error) {
	sources, err := in.Policy.Sources()
	if err != nil {
		return artifact.Record{}, err
	}
	if !sources.Get(name.Source()).IsHosted() {
		return artifact.Record{}, fault.Refused("%s is not a hosted source: start the mirror with --hosted %[1]s", name.Source())
	}
	staged, err := in.Stage(ctx, name, body)
	if err != nil {
		return artifact.Record{}, fmt.Errorf("publish %s: %w", name.Asset(), err)
	}
	defer staged.Discard()
	staged.Record.From, staged.Record.Irreplaceable = "publish", true
	winner, err := in.Catalog.Lookup(ctx, name)
	damaged := errors.Is(err, artifact.ErrCorrupt) // the commit mends a record of these bytes, and refuses any other
	if damaged || errors.Is(err, artifact.ErrAbsent) || err == nil && winner.Content == staged.Record.Content {
		winner, err = in.Commit(ctx, staged, actor)
	}
	if err == nil && winner.Content != staged.Record.Content {
		err = fault.New(fault.ErrConflict, "%s already holds %s, and names are immutable: publish under a new tag", name, winner.Content.Digest)
	}
	return winner, err
}
