package remote

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// ProviderVersions lists the versions of a provider that the mirror would serve.
func (m *Mirror) ProviderVersions(ctx context.Context, provider tofudist.Provider) (wire.ProviderVersions, error) {
	list, err := Get[wire.ProviderVersions](ctx, m, "/v1/providers/"+provider.String())
	return list, m.explainNoProviders(err)
}

// ProviderArchives describes one version of a provider, without making the mirror download it.
func (m *Mirror) ProviderArchives(
	ctx context.Context, provider tofudist.Provider, version string,
) (wire.ProviderArchives, error) {
	path := wire.ProvidersPath + provider.String() + "/" + source.Escape(version) + ".json"
	archives, err := Get[wire.ProviderArchives](ctx, m, path)
	return archives, m.explainNoProviders(err)
}

// explainNoProviders keeps an older mirror's lack of a route from passing for the lack of a provider.
func (m *Mirror) explainNoProviders(err error) error {
	if isUnknownRoute(err) {
		return fault.Unavailable("the mirror at %s is too old to serve providers: upgrade it", m.URL())
	}
	return err
}
