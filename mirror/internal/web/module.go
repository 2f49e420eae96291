package web

import (
	"archive/zip"
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// moduleUse is how to get a kind's Terraform module, and what that needs.
type moduleUse struct {
	Fetch, Download paste.Command
	// Unread says why Providers are not known.
	Unread    string
	Providers []tfmodule.Requirement
}

func (s *Site) moduleUse(ctx context.Context, shell paste.Shell, module holdings.Item) *moduleUse {
	use := &moduleUse{
		Fetch:    fetchOf(shell, module),
		Download: shell.Download(source.DownloadPath(module.Record.Name), module.FileName()),
	}
	providers, err := s.providersOf(ctx, module.Record)
	if err != nil {
		use.Unread = whyUnread(err)
	}
	use.Providers = providers
	return use
}

func (s *Site) providersOf(ctx context.Context, module artifact.Record) ([]tfmodule.Requirement, error) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	f, err := s.opts.Blobs.OpenContent(ctx, module.Content)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	files, err := zip.NewReader(f, module.Content.Size)
	if err != nil {
		return nil, fault.Invalid("it is not a sound zip: %w", err)
	}
	parsed, err := tfmodule.Read(files, ".", tofudist.TofuRegistry)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return parsed.Providers, nil
}
