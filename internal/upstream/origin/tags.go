package origin

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	perPage = 100 // GitHub's and GitLab's largest page
	// maxPages only ends a list that never would.
	maxPages = 1000
)

func errTooLong(src source.Source) error {
	return fault.Refused("a list of %s goes on past %d pages, and a part of it is no use", src.Name, maxPages)
}

// ParseTag reads a tag that an origin gave.
func ParseTag(text string) (ident.Tag, error) {
	tag, err := ident.ParseTag(text)
	if err != nil {
		return ident.Tag{}, fault.Corrupt("the origin's answer: %w", err)
	}
	return tag, nil
}

// ParseTags reads a list of tags that an origin gave.
func ParseTags(texts []string) ([]ident.Tag, error) {
	var tags []ident.Tag
	for _, text := range texts {
		tag, err := ParseTag(text)
		if err != nil {
			return nil, err
		}
		tags = append(tags, tag)
	}
	return tags, nil
}

// releasesFound makes the result of a search into that of [Origin.Releases].
// where, unless it is empty, is a clause that says where the search looked.
func releasesFound(src source.Source, where string, tags []string, err error) ([]ident.Tag, error) {
	if err != nil && !mayBeElsewhere(err) {
		return nil, err
	}
	if err != nil || len(tags) == 0 {
		return nil, fault.Absent("%s has no full release%s: name a version", src.Name, where)
	}
	return ParseTags(tags)
}

// newestOf is [Origin.Latest] for an origin that has only a list to tell it by.
func newestOf(ctx context.Context, o Origin, engine contract.Engine) (ident.Tag, error) {
	tags, err := o.Releases(ctx, engine, 1)
	if err != nil {
		return ident.Tag{}, err
	}
	return tags[0], nil
}

func firstOf(tags []string, n int) []string { return tags[:min(n, len(tags))] }
