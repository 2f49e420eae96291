package origin

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// hosted stands for what is published to a mirror. Nothing of it can be had from anywhere else.
type hosted struct{}

func (hosted) Open(context.Context, Want) (*Download, error) { return nil, artifact.ErrAbsent }

func (hosted) List(context.Context, ident.Tag) (Listing, error) { return Listing{}, ErrNoList }

func (hosted) Latest(context.Context, contract.Engine) (ident.Tag, error) {
	return ident.Tag{}, ErrNoList
}

func (hosted) Releases(context.Context, contract.Engine, int) ([]ident.Tag, error) {
	return nil, ErrNoList
}
