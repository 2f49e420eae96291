package decide

import (
	"context"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// blockSubject checks a block, or the lifting of one, and returns what it is about.
func blockSubject(asked wire.Event) (string, error) {
	if !asked.Lifted && strings.TrimSpace(asked.Reason) == "" {
		return "", fault.Invalid("a block needs a reason, which clients will show: pass --reason")
	}
	if provider, version, ok := parseVersion(asked.Subject); ok {
		return provider.At(version), nil
	}
	return parseDigestOrName(asked.Subject)
}

// ParseSubject returns a digest, a name or OWNER/REPO/TAG in its one spelling.
func ParseSubject(text string) (string, error) {
	if release, ok := parseRelease(text); ok {
		return release, nil
	}
	return parseDigestOrName(text)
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
		return "", fault.Invalid("%.100q is neither a digest nor OWNER/REPO/TAG/ASSET%s", text, providerHint(text))
	}
	return name.String(), nil
}

// warningFor says if a block or a pin matches nothing. It stands even so: either may come before the asset does.
func (d *Decider) warningFor(ctx context.Context, e wire.Event) string {
	isBlockOrPin := e.Kind == wire.Block || e.Kind == wire.Pin
	if e.Lifted || !isBlockOrPin {
		return ""
	}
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
