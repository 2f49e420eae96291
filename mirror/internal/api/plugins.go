package api

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// plugin serves the downloads that PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES sends here.
func (a *API) plugin(r *request) error {
	plugin, on, err := pulumidist.ParsePluginPath(r.param("*"))
	if err != nil {
		return err
	}
	return a.servePlugin(r, plugin, on)
}

func (a *API) servePlugin(r *request, plugin pulumidist.Plugin, on platform.Platform) error {
	sources, err := a.Policy.Sources()
	if err != nil {
		return err
	}
	name, err := pulumidist.PluginName(sources, plugin, on)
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
	latest, err := a.latestOf(r, src, contract.Pulumi)
	return answer(r, hubRelease{Tag: latest.Tag}, err)
}

func (a *API) githubLatest(r *request) error {
	src, err := r.source()
	if err != nil {
		return err
	}
	return a.replyLatest(r, src.String())
}

// githubRelease lists what Pulumi may look for in a release. For Pulumi's own
// repositories that follows from the name, and costs no API quota.
func (a *API) githubRelease(r *request) error {
	src, tag, err := a.release(r)
	if err != nil {
		return err
	}
	held, err := a.heldRecords(r, src, tag)
	if err != nil {
		return err
	}
	assets := likelyArchives(src, tag)
	for _, record := range held {
		assets = append(assets, record.Name.Asset())
	}
	if r.param("owner") != "pulumi" {
		listed, _ := a.listedAssets(r, src, tag) // Pulumi looks for one name, which is probably among the likely ones
		assets = append(assets, listed.Assets...)
	}
	slices.Sort(assets)

	release := hubRelease{Tag: tag.String()}
	for _, asset := range slices.Compact(assets) {
		if name, err := artifact.NewName(src.Name, tag.String(), asset); err == nil {
			release.Assets = append(release.Assets, hubAsset{asset, a.baseURL(r) + source.DownloadPath(name)})
		}
	}
	return reply(r, http.StatusOK, release)
}

// likelyArchives returns the names that a release's plugins have if they are named after its repository.
func likelyArchives(src source.Source, tag ident.Tag) []string {
	repo := strings.TrimPrefix(path.Base(src.Name), "pulumi-")
	version := strings.TrimPrefix(tag.String(), "v")
	var archives []string
	for _, kind := range pulumidist.PluginKinds {
		plugin := pulumidist.Plugin{Kind: kind, Name: strings.TrimPrefix(repo, kind+"-"), Version: version}
		for _, system := range []string{"linux", "darwin", "windows"} {
			for _, arch := range []string{"amd64", "arm64"} {
				archives = append(archives, plugin.Archive(platform.Platform{OS: system, Arch: arch}))
			}
		}
	}
	return archives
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
	src, err := pulumidist.GitLabSource(sources, r.gitlabServer())
	if err != nil {
		return err
	}
	return a.replyLatest(r, src.Name)
}

func (a *API) gitlabDownload(r *request) error {
	plugin, on, err := pulumidist.ParseArchive(r.param("asset"))
	if err != nil {
		return err
	}
	plugin.Server = r.gitlabServer()
	return a.servePlugin(r, plugin, on)
}
