package upkeep

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Delivery is a bundle on its way in.
type Delivery struct {
	Body io.Reader
	// Size is what the sender says that Body has, or zero.
	Size  int64
	Keys  bundle.Keys
	Actor string
	// Progress may be nil. Received, if set, is called once Body is no longer needed, and maybe again.
	Progress *work.Progress
	Received func()
}

// Import reads a bundle into the store. Content is stored as it is verified, but
// gets its names only once the whole bundle has been: until then nothing can be
// seen, and a second try finds the work of the first.
func (u *Upkeep) Import(ctx context.Context, d Delivery) (wire.Report, error) {
	if d.Received == nil {
		d.Received = func() {}
	}
	body := u.readingAhead(ctx, d)
	defer body.Close()
	b, err := bundle.Open(body, d.Keys)
	if err != nil {
		return wire.Report{}, err
	}
	report := wire.Report{Bundle: b.ID, Totals: map[string]wire.Tally{}}
	damage, err := u.checkRequired(ctx, b.Inventory)
	if err != nil {
		return report, err
	}
	plan, err := u.planImport(ctx, b.Inventory)
	if err != nil {
		return report, err
	}
	computed, err := u.importObjects(ctx, b, &report, d.Progress)
	if err != nil {
		return report, err
	}
	d.Received()
	if err := u.dropReplaced(ctx, b.Inventory); err != nil {
		return report, err
	}
	// Decisions go first, so that nothing blocked is ever served.
	if err := u.importDecisions(ctx, b.Inventory, &report); err != nil {
		return report, err
	}
	d.Progress.Begin("recording names", len(b.Records))
	for _, r := range b.Records {
		d.Progress.Advance()
		r.Blake3 = cmp.Or(computed[r.Content], u.knownBlake3(r.Content)) // the sender's is not taken on trust
		if err := u.importRecord(ctx, plan, r, d.Actor, &report); err != nil {
			return report, err
		}
	}
	if err := u.importReferences(ctx, b.Inventory); err != nil {
		return report, err
	}
	for _, err := range damage {
		report.Fail(err)
	}
	named := len(plan.fresh) > 0 || len(plan.mends) > 0
	if named || report.Totals["stored"].Count > 0 || report.Totals["decided"].Count > 0 {
		u.Activity.Add(wire.Entry{Actor: d.Actor, Action: "import", Subject: b.ID})
	}
	return report, nil
}

// knownBlake3 returns what other names here say of content. It may be zero: clients can do without.
func (u *Upkeep) knownBlake3(content artifact.Blob) artifact.Blake3 {
	records, _ := u.Catalog.Holding(content.Digest)
	for _, r := range records {
		if !r.Blake3.IsZero() {
			return r.Blake3
		}
	}
	return artifact.Blake3{}
}

func (u *Upkeep) importDecisions(ctx context.Context, inv *bundle.Inventory, report *wire.Report) error {
	for _, e := range slices.Concat(inv.Events, baselines(inv)) {
		isNew, err := u.Catalog.Replay(ctx, e)
		if err != nil {
			return err
		}
		if isNew && e.Kind != wire.Baseline {
			report.Add("decided", 0)
		}
	}
	return nil
}

// importRecord gives stored content its name.
func (u *Upkeep) importRecord(
	ctx context.Context, plan importPlan, r artifact.Record, actor string, report *wire.Report,
) error {
	if err := plan.unmendable[r.Name]; err != nil {
		report.Fail(err)
		return nil
	}
	objects, err := u.objectsOf(ctx, r)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return fault.Unavailable("%s was collected during the import; run it again", r.Name)
	}
	_, isDerived := derivation.InputOf(r) // blocks on its input are to reach it here too
	_, hasAddress := download.AddressOf(r)
	if !isDerived && !hasAddress {
		r.From = "import"
	}
	r.Irreplaceable = true
	if plan.fresh[r.Name] {
		report.Add("added", r.Original.Size)
		_, err := u.Ingest.Record(ctx, r, actor, objects)
		return err
	}
	outcome := "held"
	if plan.mends[r.Name] {
		outcome = "repaired"
		if _, err := u.Ingest.Record(ctx, r, actor, objects); err != nil {
			return err
		}
	}
	report.Add(outcome, r.Original.Size)
	return u.pinImported(ctx, r, objects)
}

// pinImported protects imported content under a name that the mirror
// once fetched for itself, whose record gc takes for replaceable.
func (u *Upkeep) pinImported(ctx context.Context, r artifact.Record, objects []blobs.Object) error {
	held, err := u.Catalog.Lookup(ctx, r.Name)
	if err != nil {
		return err
	}
	if held.Irreplaceable || held.Content != r.Content {
		return nil
	}
	pin := wire.Event{
		// The id comes from the record, so a second import changes nothing, and an unpin stands.
		ID:      wire.Stamp(held.FirstSeen) + "-" + r.Content.Digest.Hex()[:16],
		Time:    held.FirstSeen,
		Kind:    wire.Pin,
		Subject: r.Content.Digest.String(),
		Actor:   "import",
		Reason:  "it came in a bundle",
	}
	if _, err := u.Catalog.Replay(ctx, pin); err != nil {
		return err
	}
	for _, o := range u.Blobs.Essential(objects) {
		if err := u.Blobs.Confirm(ctx, o, nil); err != nil {
			return err
		}
	}
	return nil
}
