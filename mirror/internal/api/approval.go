package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// approval checks that a name has been seen with the content. With none given, it means the one that is held aside.
// If no such bytes have been seen, the origin is asked: it may have been mended, or be a parent that has approved others.
func (a *API) approval(ctx context.Context, subject, value string) (name, content string, err error) {
	parsed, err := artifact.ParseName(subject)
	if err != nil {
		return "", "", invalid(err)
	}
	var digest artifact.Digest
	if err := digest.UnmarshalText([]byte(value)); err != nil {
		return "", "", invalid(err)
	}
	matching, err := a.candidates(ctx, parsed, digest)
	if err == nil && len(matching) == 0 {
		matching, err = a.freshCandidates(ctx, parsed, digest)
	}
	switch {
	case err != nil:
		return "", "", err
	case len(matching) > 1:
		return "", "", fault.Invalid("%s has several candidates; name one of %s", parsed, strings.Join(matching, ", "))
	case len(matching) == 0:
		return "", "", fault.Absent("no such bytes are held aside for %s, or can be had from its origin; "+
			"'planton-mirror ls --changed' lists what is", parsed)
	}
	return parsed.String(), matching[0], nil
}

// candidates returns the contents of a name that a digest may mean. A zero one means all but the one that is served.
func (a *API) candidates(ctx context.Context, name artifact.Name, digest artifact.Digest) (matching []string, err error) {
	records, err := a.Catalog.Reload(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, fault.Absent("%s matches nothing that the mirror holds%s", name, a.Catalog.Hint(name.String()))
	}
	served := a.Catalog.Winner(records).Content
	for _, record := range records {
		named := record.Content.Digest == digest || record.Original.Digest == digest
		if named || digest.IsZero() && record.Content != served {
			matching = append(matching, record.Content.Digest.String())
		}
	}
	slices.Sort(matching)
	return slices.Compact(matching), nil
}

func (a *API) freshCandidates(ctx context.Context, name artifact.Name, digest artifact.Digest) ([]string, error) {
	_, err := a.Ingest.Refetch(ctx, name, artifact.Digest{})
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("no such bytes are held aside, so the origin was asked: %w", err)
	}
	return a.candidates(ctx, name, digest)
}
