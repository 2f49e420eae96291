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
func (in *Ingest) Publish(
	ctx context.Context, name artifact.Name, body io.Reader, actor string,
) (artifact.Record, error) {
	sources, err := in.policy.Sources()
	if err != nil {
		return artifact.Record{}, err
	}
	if !sources.Get(name.Source()).IsHosted() {
		const format = "%s is not a hosted source: start the mirror with --hosted %[1]s"
		return artifact.Record{}, fault.Refused(format, name.Source())
	}
	staged, err := in.Stage(ctx, name, body)
	if err != nil {
		return artifact.Record{}, fmt.Errorf("publish %s: %w", name.Asset(), err)
	}
	defer staged.Discard()
	staged.Record.From = "publish"
	staged.Record.Irreplaceable = true

	if err := in.checkUntaken(ctx, staged.Record); err != nil {
		return artifact.Record{}, err
	}
	winner, err := in.Commit(ctx, staged, actor)
	if err != nil {
		return artifact.Record{}, err
	}
	// Another publisher may have come first meanwhile.
	if err := checkSameContent(winner, staged.Record); err != nil {
		return artifact.Record{}, err
	}
	return winner, nil
}

// checkUntaken fails if a record's name is held with other content.
func (in *Ingest) checkUntaken(ctx context.Context, offered artifact.Record) error {
	held, err := in.catalog.Lookup(ctx, offered.Name)
	switch {
	case errors.Is(err, artifact.ErrAbsent):
		return nil
	case errors.Is(err, artifact.ErrCorrupt):
		return nil // the commit mends a record of these bytes, and refuses any other
	case err != nil:
		return err
	}
	return checkSameContent(held, offered)
}

func checkSameContent(held, offered artifact.Record) error {
	if held.Content == offered.Content {
		return nil
	}
	return fault.New(fault.ErrConflict, "%s already holds %s, and names are immutable: publish under a new tag",
		offered.Name, held.Content.Digest)
}
