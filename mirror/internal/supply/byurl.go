package supply

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

// byURL is the supplier of a source of downloads, which no origin knows by that name. It makes no request.
type byURL struct{ source string }

func (b byURL) unknown() error {
	return fault.New(origin.ErrNoList, "%s has no releases: its files are fetched by their URLs", b.source)
}

func (b byURL) Open(context.Context, origin.Want) (*origin.Download, error) { return nil, b.unknown() }

func (b byURL) List(context.Context, ident.Tag) (origin.Listing, error) {
	return origin.Listing{}, b.unknown()
}

func (b byURL) Latest(context.Context, contract.Engine) (ident.Tag, error) {
	return ident.Tag{}, b.unknown()
}

func (b byURL) Releases(context.Context, contract.Engine, int) ([]ident.Tag, error) {
	return nil, b.unknown()
}

func (b byURL) Definition(context.Context, string) ([]byte, error) { return nil, b.unknown() }

func (b byURL) Zips(context.Context, ident.Tag) (Zips, error) { return Zips{}, b.unknown() }

func (byURL) NeedsCredential(context.Context) (bool, error) { return false, nil }
