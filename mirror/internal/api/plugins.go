package api

import "github.com/planton-mirror/planton-mirror/internal/source"

// plugin serves the downloads that PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES sends here.
func (a *API) plugin(r *request) error {
	plugin, platform, err := source.ParsePluginPath(r.param("*"))
	if err != nil {
		return err
	}
	return a.servePlugin(r, plugin, platform)
}

func (a *API) servePlugin(r *request, plugin source.Plugin, platform source.Platform) error {
	sources, err := a.Policy.Sources()
	if err != nil {
		return err
	}
	name, err := sources.PluginName(plugin, platform)
	if err != nil {
		return err
	}
	return a.serveName(r, name)
}
