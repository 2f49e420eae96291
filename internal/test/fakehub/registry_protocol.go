package fakehub

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// The protocol is spelt out here, and shares no type with the code that it tests.

type platformJSON struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

type versionJSON struct {
	Version   string         `json:"version"`
	Protocols []string       `json:"protocols"`
	Platforms []platformJSON `json:"platforms"`
}

type keyJSON struct {
	Armor string `json:"ascii_armor"`
}

type packageJSON struct {
	Protocols    []string             `json:"protocols"`
	OS           string               `json:"os"`
	Arch         string               `json:"arch"`
	Filename     string               `json:"filename"`
	DownloadURL  string               `json:"download_url"`
	SumsURL      string               `json:"shasums_url"`
	SignatureURL string               `json:"shasums_signature_url"`
	Sum          string               `json:"shasum"`
	Keys         map[string][]keyJSON `json:"signing_keys"`
}

func discovery(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"modules.v1":"/v1/modules/","providers.v1":"/v1/providers/","login.v1":{"client":"tofu"}}`)
}

// guarded checks the token, and calls next with the lock held.
func (r *Registry) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.token != "" && req.Header.Get("Authorization") != "Bearer "+r.token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		next(w, req)
	}
}

func providerOf(req *http.Request) string {
	return req.PathValue("namespace") + "/" + req.PathValue("type")
}

// zipsOf returns the zips of the version that a request names. The caller holds the lock.
func (r *Registry) zipsOf(req *http.Request) []providerZip {
	return slices.DeleteFunc(slices.Clone(r.zips), func(z providerZip) bool {
		return z.provider != providerOf(req) || z.version != req.PathValue("version")
	})
}

func (r *Registry) versions(w http.ResponseWriter, req *http.Request) {
	var versions []versionJSON
	for _, z := range r.zips {
		if z.provider != providerOf(req) {
			continue
		}
		i := slices.IndexFunc(versions, func(v versionJSON) bool { return v.Version == z.version })
		if i < 0 {
			i = len(versions)
			versions = append(versions, versionJSON{Version: z.version, Protocols: []string{"5.0"}})
		}
		versions[i].Platforms = append(versions[i].Platforms, platformJSON{z.os, z.arch})
	}
	if len(versions) == 0 {
		http.NotFound(w, req)
		return
	}
	writeJSON(w, map[string][]versionJSON{"versions": versions})
}

func (r *Registry) download(w http.ResponseWriter, req *http.Request) {
	for _, z := range r.zipsOf(req) {
		if z.os == req.PathValue("os") && z.arch == req.PathValue("arch") {
			writeJSON(w, r.describe(z))
			return
		}
	}
	http.NotFound(w, req)
}

func (r *Registry) describe(z providerZip) packageJSON {
	folder := r.filesURL + "/" + z.provider + "/" + z.version + "/"
	p := packageJSON{
		Protocols:    []string{"5.0"},
		OS:           z.os,
		Arch:         z.arch,
		Filename:     z.file,
		DownloadURL:  folder + z.file,
		SumsURL:      folder + "SHA256SUMS",
		SignatureURL: folder + "SHA256SUMS.sig",
		Sum:          z.digest.Hex(),
		Keys:         map[string][]keyJSON{"gpg_public_keys": nil},
	}
	quirk := r.quirks[z.provider]
	if quirk != NoKey {
		p.Keys["gpg_public_keys"] = []keyJSON{{Armor: listedSigner(quirk).publicKey()}}
	}
	if quirk == WrongChecksum {
		p.Sum = verify.Bytes([]byte("something else")).Digest.Hex()
	}
	return p
}

// file returns the bytes that a request to the host of the files names.
func (r *Registry) file(req *http.Request) (data []byte, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if req.Header.Get("Authorization") != "" {
		r.strayToken = true
	}
	quirk := r.quirks[providerOf(req)]
	var sums strings.Builder
	for _, z := range r.zipsOf(req) {
		if z.file == req.PathValue("file") {
			return z.served(quirk), quirk != MissingZip
		}
		fmt.Fprintf(&sums, "%s  %s\n", z.digest.Hex(), z.file)
	}
	switch req.PathValue("file") {
	case "SHA256SUMS":
		return []byte(sums.String()), sums.Len() > 0
	case "SHA256SUMS.sig":
		return signature(sums.String(), quirk), sums.Len() > 0
	}
	return nil, false
}

func (z providerZip) served(quirk Quirk) []byte {
	if quirk != WrongBytes {
		return z.data
	}
	changed := slices.Clone(z.data)
	changed[len(changed)/2] ^= 1
	return changed
}
