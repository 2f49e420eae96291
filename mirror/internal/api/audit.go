package api

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
)

const (
	usualAuditAge     = 7 * 24 * time.Hour
	usualAuditEntries = 1000
	maxAuditEntries   = 100_000
)

func (a *API) audit(r *request) error {
	since, err := r.duration("since", usualAuditAge)
	if err != nil {
		return err
	}
	digest, err := r.digest("digest")
	if err != nil {
		return err
	}
	limit, err := r.count("limit", usualAuditEntries, maxAuditEntries)
	if err != nil {
		return err
	}
	filter := auditFilter{
		subjects: decide.Spellings(r.query("subject")),
		actor:    r.query("actor"),
		action:   decide.AuditAction(r.query("action")),
	}
	filter.file, err = a.auditedFile(r.Context(), digest)
	if err != nil {
		return err
	}
	entries, err := a.Activity.Search(r.Context(), a.Clock.Now().Add(-since), limit, filter.matches)
	if entries == nil {
		entries = []wire.Entry{}
	}
	return answer(r, entries, err)
}

// auditedFile is every way in which an entry can mean one file.
type auditedFile struct {
	// digests are those of its content and of its originals, and names those that have had it.
	digests, names map[string]bool
}

// auditedFile returns nil for the zero digest. Entries have only the content's, so the catalog supplies the rest.
func (a *API) auditedFile(ctx context.Context, digest artifact.Digest) (*auditedFile, error) {
	if digest.IsZero() {
		return nil, nil
	}
	if err := a.Policy.AwaitWholeIndex(ctx); err != nil {
		return nil, err
	}
	records, err := a.Catalog.WithDigest(digest)
	if err != nil {
		return nil, err
	}
	file := &auditedFile{digests: map[string]bool{digest.String(): true}, names: map[string]bool{}}
	for _, record := range records {
		file.digests[record.Content.Digest.String()] = true
		file.digests[record.Original.Digest.String()] = true
		file.names[record.Name.String()] = true
	}
	return file, nil
}

func (f *auditedFile) matches(e wire.Entry) bool {
	if !e.Digest.IsZero() {
		return f.digests[e.Digest.String()]
	}
	return f.digests[e.Subject] || f.names[e.Subject] // a decision or a refusal
}

// auditFilter picks entries. A field that is zero picks all.
type auditFilter struct {
	file          *auditedFile
	actor, action string
	// subjects are the spellings of one. A release or a source stands for its names too.
	subjects []string
}

func (f auditFilter) matches(e wire.Entry) bool {
	if f.file != nil && !f.file.matches(e) {
		return false
	}
	if len(f.subjects) > 0 && !slices.ContainsFunc(f.subjects, e.IsAbout) {
		return false
	}
	if f.actor != "" && e.Actor != f.actor {
		return false
	}
	return f.action == "" || e.Action == f.action
}
