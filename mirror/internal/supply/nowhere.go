package supply

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// ErrOffline says that this mirror is offline, where [fault.ErrOffline] may also be a parent's answer.
var ErrOffline = fmt.Errorf("this mirror: %w", fault.ErrOffline)

// NotHeld is an offline mirror's error for a name or an address that it would have to fetch.
func NotHeld(what fmt.Stringer) error {
	return fault.New(ErrOffline, "the mirror is offline and does not hold %s: import a bundle that has it", what)
}

// nowhere is the supplier of an offline mirror.
type nowhere struct{ src source.Source }

func (nowhere) Open(_ context.Context, want origin.Want) (*origin.Download, error) {
	return nil, NotHeld(want.Name)
}

func (nowhere) List(context.Context, ident.Tag) (origin.Listing, error) {
	return origin.Listing{}, fault.New(ErrOffline, "the mirror is offline")
}

func (n nowhere) Latest(context.Context, contract.Engine) (ident.Tag, error) {
	return ident.Tag{}, n.noRelease()
}

func (n nowhere) Releases(context.Context, contract.Engine, int) ([]ident.Tag, error) {
	return nil, n.noRelease()
}

func (n nowhere) noRelease() error {
	return fault.New(ErrOffline, "the mirror is offline and knows no release of %s", n.src.Name)
}

func (nowhere) Definition(_ context.Context, path string) ([]byte, error) {
	return nil, fault.New(ErrOffline, "the mirror is offline, and has no %s%s", contract.DefinitionsPath, path)
}

func (nowhere) NeedsCredential(context.Context) (bool, error) { return false, nil }
