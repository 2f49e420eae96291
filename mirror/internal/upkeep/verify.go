package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// verify reads records, rehashes objects, and looks for content that is gone without gc having removed it.
func (r *run) verify(ctx context.Context) error {
	fraction := cmp.Or(r.request.Fraction, 1)
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if err := r.verifyRecords(ctx, s, fraction); err != nil {
		return err
	}
	if err := r.forgetCollected(ctx, s); err != nil {
		return err
	}
	if err := r.forgetSynced(ctx, s.lacks); err != nil {
		return err
	}
	suspects, err := r.upkeep.Activity.Suspects(ctx)
	if err != nil {
		return err
	}
	if err := r.verifyMembers(ctx, s, suspects, fraction); err != nil {
		return err
	}
	e := s.examiner(r.upkeep.Blobs, func(o blobs.Object) bool {
		chosen := suspects[o.Content] || rand.Float64() < fraction
		if chosen {
			r.report.Add("checked", o.Blob.Size)
		}
		return chosen
	})
	r.progress.Begin("checking content", len(s.records))
	// In this order a base is mended before the deltas that need it.
	for _, content := range slices.SortedFunc(maps.Keys(s.records), s.order) {
		if err := r.verifyContent(ctx, s, e, content); err != nil {
			return err
		}
		r.progress.Advance()
		if suspects[content] && len(e.found[content].damaged) == 0 {
			if err := r.upkeep.Activity.Clear(ctx, content); err != nil {
				return err
			}
		}
	}
	return r.upkeep.Activity.SaveSuspects(ctx)
}

func (r *run) checkFraction() error {
	if r.request.Fraction < 0 || r.request.Fraction > 1 {
		return fault.Invalid("the fraction must be above 0 and at most 1")
	}
	return nil
}

// verifyContent reports what is wrong with one content, or mends it.
func (r *run) verifyContent(ctx context.Context, s *survey, e *examiner, content artifact.Digest) error {
	c, err := e.examine(ctx, content)
	if err != nil {
		return err
	}
	if !c.usable() || len(c.bad()) > 0 {
		c, err = e.again(ctx, content) // the store may have changed since the survey
		if err != nil {
			return err
		}
	}
	bad, problem, err := r.diagnose(ctx, s, content, c)
	if err != nil {
		return err
	}
	if problem == "" {
		return nil
	}
	if len(c.damaged) > 0 {
		r.upkeep.Activity.Suspect(content)
	}
	records := s.records[content]
	if !r.repairs() {
		advice := "'verify --repair' mends it"
		if r.config.Offline {
			advice += " if a sound copy is left; if not, " + wire.AskForRepair
		}
		r.failEach(records, problem+"; "+advice)
		return nil
	}
	if err := r.repair(ctx, records, bad); err != nil {
		r.failEach(records, problem+"; "+unrepaired(err))
		return nil
	}
	r.report.Add("repaired", records[0].Original.Size)
	_, err = e.again(ctx, content)
	return err
}

func unrepaired(err error) string {
	if errors.Is(err, fault.ErrOffline) {
		return "an offline mirror cannot fetch it again, so " + wire.AskForRepair
	}
	return "it cannot be repaired, so publish or import it again: " + err.Error()
}

// failEach reports a problem once for every name that has the content.
func (r *run) failEach(records []artifact.Record, problem string) {
	named := map[artifact.Name]bool{}
	for _, record := range records {
		if !named[record.Name] {
			named[record.Name] = true
			r.report.Fail(fault.Corrupt("%s: %s", record.Name, problem))
		}
	}
}

// diagnose returns the objects to replace, and the problem in words. That is empty if there is none.
func (r *run) diagnose(
	ctx context.Context, s *survey, content artifact.Digest, c condition,
) (bad []blobs.Object, problem string, err error) {
	if c.empty() {
		problem, err := r.diagnoseAbsence(ctx, content)
		return nil, problem, err
	}
	for _, o := range c.stranded {
		if s.marks[o.Key()].IsZero() { // otherwise gc is removing it, and its base
			bad = append(bad, o)
			problem = fmt.Sprintf("the base of its delta, %s, is damaged or missing", s.describe(o.Base))
		}
	}
	for _, o := range c.damaged {
		bad = append(bad, o)
		problem = fmt.Sprintf("the stored %s of %s is damaged", o.Kind, content)
	}
	return bad, problem, nil
}

// diagnoseAbsence returns the problem with content that has no object, unless it is collected or held as its files.
func (r *run) diagnoseAbsence(ctx context.Context, content artifact.Digest) (problem string, err error) {
	_, err = r.upkeep.Blobs.Store.Stat(ctx, blobs.CollectedPrefix+content.Hex())
	if !errors.Is(err, artifact.ErrAbsent) {
		return "", err
	}
	asFiles, err := r.upkeep.holdsFiles(ctx, content, rehashNone) // verifyMembers has read them
	if asFiles || err != nil {
		return "", err
	}
	return "its content is missing from the store", nil
}

// describe returns content's first name, or its digest if it has none.
func (s *survey) describe(content artifact.Digest) string {
	if records := s.records[content]; len(records) > 0 {
		return records[0].Name.String()
	}
	return content.String()
}
