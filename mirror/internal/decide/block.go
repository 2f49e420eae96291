package decide

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// blockSubject checks a block, or the lifting of one, and returns what it is about.
func blockSubject(asked wire.Event) (string, error) {
	if !asked.Lifted && strings.TrimSpace(asked.Reason) == "" {
		return "", fault.Invalid("a block needs a reason, which clients will show: pass --reason")
	}
	if provider, version, ok := parseVersion(asked.Subject); ok {
		return provider.At(version), nil
	}
	return ParseSubject(asked.Subject)
}

// ParseSubject returns a digest, a name or OWNER/REPO/TAG in its one spelling.
func ParseSubject(text string) (string, error) {
	if release, ok := parseRelease(text); ok {
		return release, nil
	}
	return parseDigestOrName(text)
}

// Spellings returns what the audit log may call a subject that was typed. For no text there are none.
func Spellings(text string) []string {
	if text == "" {
		return nil
	}
	spellings := []string{text} // a bundle's id, a token's or a URL has no other
	if subject, err := ParseSubject(text); err == nil {
		spellings = append(spellings, subject)
	}
	if src, err := ident.ParseSource(text); err == nil {
		spellings = append(spellings, src.String())
	}
	if provider, version, ok := parseVersion(text); ok {
		spellings = append(spellings, wire.ReleaseSubject(provider.Source(), version))
	}
	return spellings
}

// parseRelease reads OWNER/REPO/TAG. A tag with a slash would read as a name.
func parseRelease(text string) (string, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 {
		return "", false
	}
	src, err := ident.ParseSource(parts[0] + "/" + parts[1])
	if err != nil {
		return "", false
	}
	tag, err := ident.ParseTag(parts[2])
	if err != nil {
		return "", false
	}
	return src.String() + "/" + tag.String(), true
}

func parseDigestOrName(text string) (string, error) {
	if digest, err := artifact.ParseDigest(text); err == nil {
		return digest.String(), nil
	}
	name, err := artifact.ParseName(text)
	if err != nil {
		return "", fault.Invalid("%.100q is not a digest, OWNER/REPO/TAG or OWNER/REPO/TAG/ASSET", text)
	}
	return name.String(), nil
}

// warningFor says where a decision does less than its maker may think.
func (d *Decider) warningFor(ctx context.Context, before *catalog.Decisions, e wire.Event) string {
	switch {
	case e.Kind == wire.Block && e.Lifted:
		return d.stillBlocked(e.Subject)
	case e.Kind == wire.Block:
		return cmp.Or(d.blocksDefault(before, e.Subject), d.matchesNothing(ctx, e))
	case e.Kind == wire.Pin && !e.Lifted:
		return d.matchesNothing(ctx, e)
	}
	return ""
}

// stillBlocked names the blocks that go on reaching a name, or some of a release, whose own block is lifted.
func (d *Decider) stillBlocked(subject string) string {
	current, err := d.Catalog.Decisions()
	if err != nil {
		return ""
	}
	if other, blocked := d.blockOn(current, subject); blocked {
		return fmt.Sprintf("%s is still refused, by the block on %s", subject, other.Subject)
	}
	var within []string
	for _, other := range current.InForce(wire.Block) {
		if strings.HasPrefix(other.Subject, subject+"/") {
			within = append(within, other.Subject)
		}
	}
	if len(within) == 0 {
		return ""
	}
	return "these have blocks of their own, which stay: " + strings.Join(within, ", ")
}

// blockOn returns the block that reaches a subject, if that is a name.
func (d *Decider) blockOn(current *catalog.Decisions, subject string) (wire.Event, bool) {
	name, err := artifact.ParseName(subject)
	if err != nil {
		return wire.Event{}, false
	}
	return current.Block(d.Catalog.IndexedOrBare(name))
}

// blocksDefault says if a release is the one that clients take when they name none. Unlike latest, that does not move.
func (d *Decider) blocksDefault(current *catalog.Decisions, subject string) string {
	for _, src := range d.Policy.SourcesAt(current) {
		if wire.ReleaseSubject(src.Name, src.DefaultVersion) == subject {
			const format = "%s is the default-version of %s, so clients that name no version are refused: change it"
			return fmt.Sprintf(format, src.DefaultVersion, src.Name)
		}
	}
	return ""
}

// matchesNothing says so of a block or a pin. It stands even so: either may come before the asset does.
func (d *Decider) matchesNothing(ctx context.Context, e wire.Event) string {
	matches, err := d.matchesAnything(ctx, e)
	if err != nil {
		return fmt.Sprintf("it is not known whether %s matches anything: %v", e.Subject, err)
	}
	if matches {
		return ""
	}
	return fmt.Sprintf("%s matches nothing that the mirror holds, so the %s counts only if that arrives "+
		"('un%[2]s' lifts it)%[3]s", e.Subject, e.Kind, d.Catalog.Hint(heldAs(e)))
}

func (d *Decider) matchesAnything(ctx context.Context, e wire.Event) (bool, error) {
	if err := d.Policy.AwaitWholeIndex(ctx); err != nil {
		return false, err
	}
	matches, err := d.Catalog.Matches(heldAs(e))
	file, notDigest := artifact.ParseDigest(e.Subject)
	if matches || err != nil || notDigest != nil || e.Kind != wire.Block {
		return matches, err
	}
	return d.Ingest.HoldsFile(ctx, file)
}
