package web

import (
	"context"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

type assetPage struct {
	Item     holdings.Item
	Standing standing
	// From is where it came from. A URL may name a private host, so only a download's is for everyone.
	From string
	// Gone is set if the store is known to hold none of its bytes.
	Gone bool
	// Download is nil for what is not served.
	Download *paste.Command
	Shell    string
	// Requirement is how a module asks for a provider.
	Requirement string
}

// Asset renders one name, of any type.
func (s *Site) Asset(ctx context.Context, v Visit) ([]byte, error) {
	name, err := artifact.ParseName(v.Query.Get("name"))
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	item, err := s.view(v).Named(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	page := assetPage{Item: item, Standing: s.standingOf(v, item), Gone: s.isGone(ctx, item.Record)}
	if v.isAdmin() || !item.URL.IsZero() {
		page.From = item.Record.From
	}
	if !page.Gone {
		page.Standing.Blocks = append(page.Standing.Blocks, s.blocksInside(ctx, v, item.Record)...)
	}
	if item.Refusal == nil && len(page.Standing.Blocks) == 0 {
		shell := s.shell(v, item.Record)
		download := shell.Download(source.DownloadPath(name), item.FileName())
		page.Download = &download
		page.Shell = shell.Name()
	}
	if zip, isProvider := tofudist.PackageOf(name); isProvider {
		page.Requirement = requirementOf(zip)
	}
	return render(s, v, "asset", item.Title+" "+item.Version(), page)
}

func (s *Site) isGone(ctx context.Context, r artifact.Record) bool {
	objects, err := s.opts.Blobs.Objects(ctx, r.Content.Digest)
	if err != nil || len(objects) > 0 {
		return false
	}
	members, err := s.opts.Blobs.Members(ctx, r.Content.Digest) // an archive may have come as its files
	return err == nil && len(members) == 0
}

// blocksInside returns the blocks on the files of a plugin, a provider or a CLI, which stop the whole of it.
func (s *Site) blocksInside(ctx context.Context, v Visit, r artifact.Record) []block {
	d, err := s.opts.Catalog.Decisions()
	if err != nil || !d.BlocksAnyDigest() || !deltabase.IsVersioned(r.Name) {
		return nil
	}
	files, err := s.opts.Trees.Of(ctx, r)
	if err != nil {
		return nil // a download would say what is wrong
	}
	var blocks []block
	for _, file := range files.Files() {
		if e, blocked := d.Get(wire.Block, file.Digest.String()); blocked {
			blocks = append(blocks, s.blockOf(v, r.Name.Asset()+", for its file "+file.Path, e))
		}
	}
	return blocks
}

func requirementOf(zip tofudist.Package) string {
	const format = `terraform {
  required_providers {
    %s = {
      source  = %q
      version = %q
    }
  }
}`
	address := strings.TrimPrefix(zip.Provider.String(), tofudist.TofuRegistry+"/")
	return fmt.Sprintf(format, zip.Provider.Type, address, zip.Version)
}
