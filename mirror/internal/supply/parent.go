package supply

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Mirror is what a supplier that is itself a mirror can do beyond [origin.Origin.Open]. Its methods
// call use again, for another of its addresses, if a transfer breaks off, and close what they pass.
type Mirror interface {
	// Record returns the mirror's record of a name, as one to keep here. It waits while the mirror fetches the asset.
	Record(ctx context.Context, name artifact.Name) (artifact.Record, error)

	// Original passes use the bytes as published. It returns [ErrNoOriginal] if the mirror has only the content.
	Original(ctx context.Context, r artifact.Record, use func(*origin.Download) error) error

	// Tree returns the list of an archive's files. It is absent if the mirror has none to give.
	Tree(ctx context.Context, r artifact.Record) (tree.Tree, error)
	// Content passes use an item, in an encoding that [remote.DecodeContent] reads.
	Content(ctx context.Context, item wire.Item, use func(*httpget.Body) error) error
	// Delta passes use a delta to an item from one of bases. It returns [remote.ErrNoDelta] if there is none.
	Delta(ctx context.Context, item wire.Item, bases []wire.Item, use func(base wire.Item, body io.Reader) error) error
}

// ErrNoOriginal is the answer of a mirror that has dropped an asset's published bytes.
var ErrNoOriginal = fmt.Errorf("the parent has the content, but not the bytes as published: %w", artifact.ErrAbsent)

// parent is another mirror, as the origin of one source.
type parent struct {
	mirror   *remote.Mirror
	client   *httpget.Client
	hasToken bool
	src      source.Source
}

var _ Mirror = parent{}

// Open is Original for a caller that knows only [origin.Origin]. It cannot go on at another address.
func (p parent) Open(ctx context.Context, want origin.Want) (*origin.Download, error) {
	r, err := p.Record(ctx, want.Name)
	if err != nil {
		return nil, err
	}
	if want.Holds != nil && want.Holds(r.Original.Digest) {
		return downloadOf(r, nil), nil
	}
	open := want.Open
	if open == nil {
		open = p.client.Open
	}
	var body *httpget.Body
	err = p.mirror.Try(ctx, source.DownloadPath(r.Name), false, func(req httpget.Request) (err error) {
		req.Header.Set("Accept-Encoding", "identity")
		body, err = open(ctx, req)
		return err
	})
	if err != nil {
		return nil, err
	}
	if isRecompressed(body) {
		body.Close()
		return nil, ErrNoOriginal
	}
	return downloadOf(r, body), nil
}

func downloadOf(r artifact.Record, body *httpget.Body) *origin.Download {
	return &origin.Download{Body: body, From: r.From, Digest: r.Original.Digest, Private: r.Private}
}

func isRecompressed(body *httpget.Body) bool { return body.Header.Get(wire.HeaderRecompressed) != "" }

func (p parent) List(ctx context.Context, tag ident.Tag) (origin.Listing, error) {
	listed, err := p.mirror.Assets(ctx, p.src.Name, tag.String())
	if err != nil {
		return origin.Listing{}, err
	}
	listing := origin.Listing{
		Unlisted:   listed.Unlisted,
		Secondhand: true,
		HeldOnly:   listed.HeldOnly,
		MayBeShort: listed.Digests == nil,
	}
	for _, name := range listed.Assets {
		listing.Assets = append(listing.Assets, origin.Asset{Name: name, Digest: listed.Digests[name]})
	}
	return listing, nil
}

// ErrUnconfirmed comes with the latest tag that a parent knows, if it does not say that it has asked the origin.
var ErrUnconfirmed = errors.New("the parent has not asked the origin")

func (p parent) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	latest, err := p.mirror.Newest(ctx, p.src.Name, engine)
	if err != nil {
		return ident.Tag{}, err
	}
	tag, err := origin.ParseTag(latest.Tag)
	if err == nil && !latest.Confirmed {
		return tag, ErrUnconfirmed
	}
	return tag, err
}

func (p parent) Releases(ctx context.Context, engine contract.Engine, n int) ([]ident.Tag, error) {
	path := fmt.Sprintf("/v1/releases/%s?last=%d&engine=%s", p.src.Name, n, engine)
	listed, err := remote.Get[wire.Releases](ctx, p.mirror, path)
	if errors.Is(err, artifact.ErrAbsent) {
		const format = "ask the parent for the releases of %s (if it is too old to list them, name them with --tag): %w"
		return nil, fmt.Errorf(format, p.src.Name, err)
	}
	if err != nil {
		return nil, err
	}
	return origin.ParseTags(listed.Tags)
}

func (p parent) Definition(ctx context.Context, path string) ([]byte, error) {
	var data []byte
	err := p.mirror.Try(ctx, contract.DefinitionsPath+path, false, func(req httpget.Request) (err error) {
		data, err = httpget.Bytes(ctx, p.client, req, contract.MaxDefinition)
		return err
	})
	return data, err
}

func (p parent) NeedsCredential(context.Context) (bool, error) { return p.hasToken, nil }

func (p parent) Record(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	r, err := p.mirror.Resolve(ctx, name, false)
	if err != nil {
		return artifact.Record{}, err
	}
	_, isDerived := derivation.InputOf(r) // blocks on its input are to reach it here too
	if !isDerived && !download.IsName(r.Name) {
		r.From = p.mirror.URL()
	}
	r.Irreplaceable = false // the parent has it
	return r, nil
}

func (p parent) Original(ctx context.Context, r artifact.Record, use func(*origin.Download) error) error {
	return p.mirror.Stream(ctx, source.DownloadPath(r.Name), "", func(body *httpget.Body) error {
		if isRecompressed(body) {
			return ErrNoOriginal
		}
		return use(downloadOf(r, body))
	})
}

func (p parent) Tree(ctx context.Context, r artifact.Record) (tree.Tree, error) {
	return p.mirror.Tree(ctx, r)
}

func (p parent) Content(ctx context.Context, item wire.Item, use func(*httpget.Body) error) error {
	return p.mirror.Stream(ctx, remote.ItemPath(item, "")+remote.AskPacked, "zstd, gzip", use)
}

func (p parent) Delta(
	ctx context.Context, item wire.Item, bases []wire.Item, use func(wire.Item, io.Reader) error,
) error {
	return p.mirror.Delta(ctx, remote.DeltaRequest{Target: item, Bases: bases, Newest: delta.V2}, use)
}
