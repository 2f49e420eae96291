package upkeep

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

// Import reads a bundle into the store. Content is stored as it is verified, but
// gets its names only once the whole bundle has been: until then nothing can be
// seen, and a second try finds the work of the first.
func (u *Upkeep) Import(ctx context.Context, body io.Reader, keys bundle.Keys, actor string) (report wire.Report, err error) {
	in := u.Ingest
	b, err := bundle.Open(body, keys)
	if err != nil {
		return report, err
	}
	report = wire.Report{Bundle: b.ID, Totals: map[string]wire.Tally{}}
	damage, err := u.checkRequired(ctx, b.Inventory)
	if err != nil {
		return report, err
	}
	plan, err := u.checkImport(ctx, b.Inventory)
	if err != nil {
		return report, err
	}
	named := map[artifact.Digest][]artifact.Record{}
	for _, r := range b.Records {
		named[r.Content.Digest] = append(named[r.Content.Digest], r)
	}
	err = b.Each(func(o bundle.Object, body io.Reader) error {
		stored, err := u.importObject(ctx, o, named[o.Content.Digest], body)
		if stored {
			report.Add("stored", o.Size)
		}
		return err
	})
	if err != nil {
		return report, err
	}
	if err := u.dropReplaced(ctx, b.Inventory); err != nil {
		return report, err
	}

	// Decisions go first, so that nothing blocked is ever served.
	for _, e := range slices.Concat(b.Events, baselines(b.Inventory)) {
		if isNew, err := in.Catalog.Replay(ctx, e); err != nil {
			return report, err
		} else if isNew && e.Kind != wire.Baseline {
			report.Add("decided", 0)
		}
	}
	for _, r := range b.Records {
		if err := u.importRecord(ctx, plan, r, actor, &report); err != nil {
			return report, err
		}
	}
	for _, err := range damage {
		report.Fail(err)
	}
	if len(plan.fresh)+len(plan.mends)+report.Totals["stored"].Count+report.Totals["decided"].Count > 0 {
		in.Activity.Add(wire.Entry{Actor: actor, Action: "import", Subject: b.ID})
	}
	return report, nil
}

// importPlan says what an import does with each name that is not simply held.
type importPlan struct {
	fresh map[artifact.Name]bool
	// mends are the names with a damaged record that the import rewrites.
	mends map[artifact.Name]bool
	// unmendable are those whose damaged record is of other bytes. They stay as they are, and stop no other name.
	unmendable map[artifact.Name]error
}

// importRecord gives stored content its name.
func (u *Upkeep) importRecord(ctx context.Context, plan importPlan, r artifact.Record, actor string, report *wire.Report) error {
	in := u.Ingest
	if err := plan.unmendable[r.Name]; err != nil {
		report.Fail(err)
		return nil
	}
	objects, err := in.Blobs.Objects(ctx, r.Content.Digest)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return fault.Unavailable("%s was collected during the import; run it again", r.Name)
	}
	r.From = "import"
	r.Irreplaceable = true
	if plan.fresh[r.Name] {
		report.Add("added", r.Original.Size)
		_, err := in.Record(ctx, r, actor, objects)
		return err
	}
	outcome := "held"
	if plan.mends[r.Name] {
		outcome = "repaired"
		if _, err := in.Record(ctx, r, actor, objects); err != nil {
			return err
		}
	}
	report.Add(outcome, r.Original.Size)
	return u.keep(ctx, r, objects)
}

// keep protects imported content under a name that the mirror once fetched for itself, whose record gc takes for replaceable.
func (u *Upkeep) keep(ctx context.Context, r artifact.Record, objects []blobs.Object) error {
	in := u.Ingest
	held, err := in.Catalog.Lookup(ctx, r.Name)
	if err == nil && !held.Irreplaceable && held.Content == r.Content {
		// The id comes from the record, so a second import changes nothing, and an unpin stands.
		_, err = in.Catalog.Replay(ctx, wire.Event{ID: wire.Stamp(held.FirstSeen) + "-" + r.Content.Digest.Hex()[:16], Time: held.FirstSeen,
			Kind: wire.Pin, Subject: r.Content.Digest.String(), Actor: "import", Reason: "it came in a bundle"})
		for _, o := range objects {
			err = cmp.Or(err, in.Blobs.Confirm(ctx, o, nil))
		}
	}
	return err
}

// checkImport finds what would stop an import before any of it is read.
func (u *Upkeep) checkImport(ctx context.Context, inv *bundle.Inventory) (importPlan, error) {
	in := u.Ingest
	plan := importPlan{
		fresh:      map[artifact.Name]bool{},
		mends:      map[artifact.Name]bool{},
		unmendable: map[artifact.Name]error{},
	}
	var lasting, largest int64
	for _, r := range inv.Records {
		records, err := in.Catalog.Reload(ctx, r.Name)
		if errors.Is(err, artifact.ErrCorrupt) {
			records, _, err = in.Catalog.PlanMend(ctx, r)
			if errors.Is(err, artifact.ErrCorrupt) {
				plan.unmendable[r.Name] = err
				continue
			}
			plan.mends[r.Name] = true
		}
		if err != nil {
			return plan, err
		}
		if slices.ContainsFunc(records, func(held artifact.Record) bool { return held.Content == r.Content }) {
			continue
		}
		if len(records) > 0 {
			if err := inv.CheckConflict(in.Catalog.Winner(records), r); err != nil {
				return plan, err
			}
		}
		plan.fresh[r.Name] = true
		lasting += r.Original.Size
		largest = max(largest, 2*r.Content.Size+r.Original.Size)
	}
	if in.Blobs.Path == nil {
		lasting = 0 // it goes to the bucket
	}
	return plan, bundle.CheckSpace(u.Config.DataDir, lasting+largest-in.Blobs.Cache.Used()) // the cache gives way
}

// importObject stores an object's content, unless the store has it sound already.
func (u *Upkeep) importObject(ctx context.Context, o bundle.Object, records []artifact.Record, body io.Reader) (stored bool, err error) {
	in := u.Ingest
	c, err := newExaminer(in.Blobs).examine(ctx, o.Content.Digest)
	if err != nil {
		return false, err
	}
	for _, held := range c.sound {
		serves := o.Encoding != bundle.Original || held.Kind == blobs.Original && held.Blob == o.Blob
		if serves && (held.Kind != blobs.Delta || in.Blobs.Prove(ctx, held, o.Content) == nil) {
			return false, nil
		}
	}
	var staged *ingest.Staged
	if i := slices.IndexFunc(records, func(r artifact.Record) bool { return r.Original == o.Blob }); o.Encoding == bundle.Original && i >= 0 {
		if staged, err = in.Stage(ctx, records[i].Name, body); err == nil {
			err = verify.Match(staged.Record.Content, o.Content)
		}
	} else {
		var base *filecache.File
		staged, err = in.StageContent(ctx, records[0], func(w io.Writer) error {
			return o.Decode(w, body, func() (_ *os.File, err error) {
				if base, err = in.Blobs.OpenContent(ctx, o.Base); err != nil {
					return nil, err
				}
				return base.File, nil
			})
		})
		if base != nil {
			base.Close()
		}
	}
	defer staged.Discard()
	if err == nil {
		err = in.Store(ctx, staged)
	}
	return err == nil, err
}
