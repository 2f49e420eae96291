package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// This is as much of the registry protocol as tofu uses. It is for a mirror on plain HTTP, which tofu does not take
// as a network mirror. The mirror has checked the publisher's signature, and gives no key: its list is its own.

const (
	sumsSuffix = "_SHA256SUMS"
	// signatureFile is empty. tofu downloads a signature even if it has no key to check it with.
	signatureFile = "unsigned"
)

type registryPlatform struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

type registryVersion struct {
	Version   string             `json:"version"`
	Platforms []registryPlatform `json:"platforms"`
}

type registryPackage struct {
	OS           string `json:"os"`
	Arch         string `json:"arch"`
	File         string `json:"filename"`
	Sum          string `json:"shasum"`
	ZipURL       string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
}

func (a *API) registryVersions(r *request, provider tofudist.Provider) error {
	list, err := a.providers().All(r.Context(), r.caller, provider)
	if err != nil {
		return err
	}
	var versions []registryVersion
	for _, v := range tofudist.VersionsOf(list.Packages()) {
		entry := registryVersion{Version: v.Number}
		for _, on := range v.Platforms {
			entry.Platforms = append(entry.Platforms, registryPlatform(on))
		}
		versions = append(versions, entry)
	}
	return reply(r, http.StatusOK, map[string][]registryVersion{"versions": versions})
}

func (a *API) registryPackage(r *request) error {
	provider, err := r.provider()
	if err != nil {
		return err
	}
	version := r.param("version")
	on := platform.Platform{OS: r.param("os"), Arch: r.param("arch")}
	wanted := tofudist.Package{Provider: provider, Version: version, Platform: on}
	list, err := a.providers().Version(r.Context(), r.caller, provider, version)
	if err != nil {
		return err
	}
	zip, listed := list.Zips[wanted]
	if !listed {
		return list.WhyNot(wanted)
	}
	described := registryPackage{
		OS: on.OS, Arch: on.Arch, File: zip.Record.Name.Asset(), Sum: zip.Record.Original.Digest.Hex(),
	}
	for file, field := range map[string]*string{
		described.File:       &described.ZipURL,
		version + sumsSuffix: &described.SumsURL,
		signatureFile:        &described.SignatureURL,
	} {
		link, err := a.providerLink(r, provider, file)
		if err != nil {
			return err
		}
		*field = "../../../" + link
	}
	return reply(r, http.StatusOK, described)
}

func (a *API) registrySums(r *request, provider tofudist.Provider, version string) error {
	list, err := a.providers().Version(r.Context(), r.caller, provider, version)
	if err != nil {
		return err
	}
	var lines []string
	for _, zip := range list.Zips {
		lines = append(lines, fmt.Sprintf("%s  %s\n", zip.Record.Original.Digest.Hex(), zip.Record.Name.Asset()))
	}
	slices.Sort(lines)
	r.w.Header()["Cache-Control"] = noStore
	return r.text(strings.Join(lines, ""))
}
