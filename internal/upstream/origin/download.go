package origin

import (
	"cmp"
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Opener starts one request. It lets a caller resume from bytes that it kept.
type Opener func(context.Context, httpget.Request) (*httpget.Body, error)

// Want is a request for an asset.
type Want struct {
	// Source is for [Origins.Open]. An Origin knows its own.
	Source source.Source
	Name   artifact.Name
	// Open, if set, makes the requests for the asset's bytes.
	Open Opener
	// Holds, if set, is asked about a digest that the release lists.
	// If the caller has those bytes, none are downloaded.
	Holds func(original artifact.Digest) bool
}

func (w Want) holds(original artifact.Digest) bool {
	return w.Holds != nil && !original.IsZero() && w.Holds(original)
}

// Download is an asset on its way.
type Download struct {
	// Body is nil if the caller said that it holds Digest.
	*httpget.Body
	// From is the stable URL, without secrets.
	From string
	// Digest is what the origin says the bytes hash to, if it says.
	Digest artifact.Digest
	// Private is set when a credential was needed.
	Private bool

	name artifact.Name // zero for a download that this package did not start
	// doubt, if set, makes the origin's digest be read afresh next time.
	doubt func()
}

// Check compares the digest of what arrived with what the origin said, here or
// in a listing. verified is false if it said nothing.
func (d *Download) Check(got, listed artifact.Digest) (verified bool, err error) {
	want := cmp.Or(d.Digest, listed)
	if want.IsZero() {
		if d.Body == nil {
			return false, nil
		}
		return false, checkPlausible(d.name, d.Body)
	}
	if got == want {
		return true, nil
	}
	if d.doubt != nil {
		d.doubt()
	}
	return false, fault.Corrupt("its digest is %s, but the origin lists %s", got, want)
}
