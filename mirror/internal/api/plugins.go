package api

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// plugin serves the downloads that PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES sends here.
func (a *API) plugin(r *request) error {
	plugin, platform, err := pulumidist.ParsePluginPath(r.param("*"))
	if err != nil {
		return err
	}
	return a.servePlugin(r, plugin, platform)
}

func (a *API) servePlugin(r *request, plugin pulumidist.Plugin, platform platform.Platform) error {
	sources, err := a.Policy.Sources()
	if err != nil {
		return err
	}
	name, err := pulumidist.PluginName(sources, plugin, platform)
	if err != nil {
		return err
	}
	return a.serveName(r, name)
}

// The routes below are as much of GitHub's and GitLab's APIs as Pulumi uses.

type hubRelease struct {
	Tag    string     `json:"tag_name"`
	Assets []hubAsset `json:"assets,omitempty"`
}

type hubAsset struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

func (a *API) replyLatest(r *request, src string) error {
	tag, err := a.latestOf(r, src, contract.Pulumi)
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, hubRelease{Tag: tag})
}

func (a *API) githubLatest(r *request) error {
	src, err := r.source()
	if err != nil {
		return err
	}
	return a.replyLatest(r, src)
}

// githubRelease lists what Pulumi may look for in a release. For Pulumi's own
// repositories that follows from the name, and costs no API quota.
func (a *API) githubRelease(r *request) error {
	src, tag, err := a.release(r)
	if err != nil {
		return err
	}
	assets, err := a.heldAssets(r, src, tag)
	if err != nil {
		return err
	}
	if r.param("owner") != "pulumi" {
		listed, _ := a.listedAssets(r, src, tag) // Pulumi looks for one name, which those below are likely to include
		assets = append(assets, listed.Assets...)
	}
	repo := strings.TrimPrefix(path.Base(src), "pulumi-")
	for _, kind := range pulumidist.PluginKinds {
		plugin := pulumidist.Plugin{Kind: kind, Name: strings.TrimPrefix(repo, kind+"-"), Version: strings.TrimPrefix(tag, "v")}
		for _, system := range []string{"linux", "darwin", "windows"} {
			assets = append(assets, plugin.Archive(platform.Platform{OS: system, Arch: "amd64"}), plugin.Archive(platform.Platform{OS: system, Arch: "arm64"}))
		}
	}
	release := hubRelease{Tag: tag}
	for _, asset := range slices.Compact(slices.Sorted(slices.Values(assets))) {
		if name, err := artifact.NewName(src, tag, asset); err == nil {
			release.Assets = append(release.Assets, hubAsset{asset, a.baseURL(r) + source.DownloadPath(name)})
		}
	}
	return reply(r, http.StatusOK, release)
}

// baseURL is how the caller reaches the mirror.
func (a *API) baseURL(r *request) string {
	return strings.TrimSuffix(cmp.Or(string(a.Config.PublicURL), r.echo.Scheme()+"://"+r.Host), "/")
}

// gitlabServer undoes the HOST~PROJECT that the overrides put in place of a project's id.
func (r *request) gitlabServer() string {
	return "gitlab://" + strings.Replace(r.param("project"), "~", "/", 1)
}

func (a *API) gitlabLatest(r *request) error {
	sources, err := a.Policy.Sources()
	if err != nil {
		return err
	}
	name, err := pulumidist.PluginName(sources, pulumidist.Plugin{Kind: "resource", Name: "x", Version: "0.0.0", Server: r.gitlabServer()}, platform.Host())
	if err != nil {
		return err
	}
	return a.replyLatest(r, name.Source())
}

func (a *API) gitlabDownload(r *request) error {
	plugin, platform, err := pulumidist.ParseArchive(r.param("asset"))
	if err != nil {
		return err
	}
	plugin.Server = r.gitlabServer()
	return a.servePlugin(r, plugin, platform)
}
