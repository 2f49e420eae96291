// Package origin fetches assets and release lists from where they are published.
//
// Each kind of place is an [Origin] in a file of its own: github.go, gitlab.go, template.go, hosts.go,
// registry.go and hosted.go. A new kind is one more such file and one case in [Origins.at];
// package source validates its text.
package origin

import (
	"context"
	"fmt"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Origin is a place that has the releases of one source. It is safe for concurrent use.
//
// Every error has a kind. Absent means that the origin answered, and has no such thing: an outage, a rate
// limit or an answer that makes no sense is never absent. An origin that keeps no list of the sort that
// is asked for returns [ErrNoList], and makes no request. A credential goes only to the origin that owns it.
type Origin interface {
	// Open starts the download of an asset, whose bytes are not verified yet: the caller
	// reads them to their end, calls [Download.Check], and closes the download.
	Open(ctx context.Context, want Want) (*Download, error)

	// List returns all the assets of a release, or says in the Listing what it lacks.
	List(ctx context.Context, tag ident.Tag) (Listing, error)

	// Latest returns the newest full release whose modules for an engine are complete,
	// as far as the origin can tell. It returns a tag or an error, never neither.
	Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error)

	// Releases returns up to n full releases, newest first. It returns fewer only
	// if there are no more, and is absent if there are none.
	Releases(ctx context.Context, engine contract.Engine, n int) ([]ident.Tag, error)
}

// ErrNoList is the answer of an origin that keeps no list, so that the source's next one is asked. It is absent.
var ErrNoList = fmt.Errorf("the origin keeps no list: %w", artifact.ErrAbsent)

// Listing is what an origin says a release holds.
type Listing struct {
	Assets []Asset
	// Unlisted are the engines whose modules are missing from Assets: they are
	// still being published, or the release is older than manifests.
	Unlisted []contract.Engine
	// Secondhand marks a parent mirror's list, whose digests are of what it holds, and not published ones.
	Secondhand bool
	// HeldOnly marks a parent mirror's list of what it happens to hold.
	HeldOnly bool
	// MayBeShort marks the list of a parent mirror that is too old to report its origin's outages.
	MayBeShort bool
}

// Names returns the assets' names.
func (l Listing) Names() []string {
	var names []string
	for _, asset := range l.Assets {
		names = append(names, asset.Name)
	}
	return names
}

// Asset is an entry in a release's list. A manifest gives only the name and the digest.
type Asset struct {
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	State   string    `json:"state"`
	Updated time.Time `json:"updated_at"`
	// Digest is zero for assets uploaded before GitHub began to hash them.
	Digest artifact.Digest `json:"digest"`
}

func isModule(a Asset) bool {
	_, ok := contract.ParseModule(a.Name)
	return ok
}
