package origin

import (
	"context"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// urlTemplate is a plain HTTP host, with a URL for each asset and no lists.
type urlTemplate struct {
	origins *Origins
	src     source.Source
	text    string
}

func (t urlTemplate) Open(ctx context.Context, want Want) (*Download, error) {
	target, ok := source.Expand(t.text, want.Name)
	if !ok {
		return nil, artifact.ErrAbsent
	}
	// A release's manifest holds wherever its modules are found.
	listed, err := downloadHosts{origins: t.origins, src: t.src}.listedDigest(ctx, want.Name)
	if err != nil {
		return nil, err
	}
	r := t.origins.requestTo(t.src, t.text, target)
	d := &Download{From: httpget.Redact(target), Digest: listed, Private: r.Token != ""}
	if want.holds(listed) {
		return d, nil
	}
	d.Body, err = want.Open(ctx, r)
	if isDenied(err) {
		return nil, t.explainDenial(err)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (t urlTemplate) explainDenial(err error) error {
	if t.text == t.origins.pluginFallbackTemplate() {
		return artifact.ErrAbsent // its bucket answers 403 for a missing file
	}
	return fmt.Errorf("%w: check the credentials of %s; "+
		"each belongs to one host, and one with a username is sent as Basic", err, t.src.Name)
}

func (urlTemplate) List(context.Context, ident.Tag) (Listing, error) { return Listing{}, ErrNoList }

func (urlTemplate) Latest(context.Context, contract.Engine) (ident.Tag, error) {
	return ident.Tag{}, ErrNoList
}

func (urlTemplate) Releases(context.Context, contract.Engine, int) ([]ident.Tag, error) {
	return nil, ErrNoList
}

// pluginFallbackTemplate is empty if there is no fallback.
func (o *Origins) pluginFallbackTemplate() string {
	if o.opts.PluginFallbackURL != "" {
		return strings.TrimSuffix(o.opts.PluginFallbackURL, "/") + "/{asset}"
	}
	if o.gitHubURL() == publicGitHub {
		return pulumidist.PluginFallbackURL + "/{asset}"
	}
	return ""
}

// pluginFallback returns the last place to ask for a plugin, if it has one.
func (o *Origins) pluginFallback(src source.Source, name artifact.Name) (Origin, bool) {
	text := o.pluginFallbackTemplate()
	if text == "" {
		return nil, false
	}
	plugin, on, err := pulumidist.ParseArchive(name.Asset())
	if err != nil {
		return nil, false
	}
	// The fallback has one flat folder, so it speaks only for a plugin's default name.
	usual, err := pulumidist.PluginName(nil, plugin, on)
	if err != nil || usual != name {
		return nil, false
	}
	return o.at(src, text), true
}
