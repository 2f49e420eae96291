package providers

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// dropRefused returns one of the refusals if there is nothing else.
func (l Lister) dropRefused(ctx context.Context, caller wire.Caller, list List) error {
	var refusal error
	for key, zip := range list.Zips {
		err := l.check(ctx, caller, zip)
		if err == nil {
			continue
		}
		if !errors.Is(err, artifact.ErrRefused) {
			return err
		}
		delete(list.Zips, key)
		list.refusals[key] = err
		refusal = err
	}
	if len(list.Zips) == 0 {
		return refusal
	}
	return nil
}

func (l Lister) check(ctx context.Context, caller wire.Caller, zip Zip) error {
	if err := l.Policy.Check(caller, zip.Record); err != nil || !zip.Held {
		return err
	}
	d, err := l.Catalog.Decisions()
	if err != nil || !d.BlocksAnyDigest() {
		return err
	}
	// A zip that gc has taken is not fetched again for a list. Its files are checked if it is ever sent.
	files, err := l.Trees.Of(ctx, zip.Record)
	if blobs.Lost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.BlockedFile(zip.Record.Name, files)
}

// WhyNot returns the error for a zip that is not in the list of its version.
func (l List) WhyNot(zip tofudist.Package) error {
	subject := fmt.Sprintf("%s %s for %.40s", zip.Provider, zip.Version, zip.Platform)
	switch {
	case l.refusals[zip] != nil:
		return l.refusals[zip]
	case l.Outage != "":
		return fault.New(fault.ErrOrigin, "the mirror does not hold %s: %s", subject, l.Outage)
	case l.offline:
		const format = "the mirror is offline and does not hold %s: import a bundle that has it"
		return fault.New(fault.ErrOffline, format, subject)
	}
	return fault.Absent("there is no %s", subject)
}
