// Package sbom describes artifacts and the Go modules in them, as CycloneDX.
package sbom

import (
	"bytes"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Item is an artifact and what it links.
type Item struct {
	Record artifact.Record
	Info   gobin.Info
}

// Encode returns the document. A module that several items link is listed once.
func Encode(items []Item) ([]byte, error) {
	var components []cdx.Component
	var dependencies []cdx.Dependency
	listed := map[string]bool{}
	for _, item := range items {
		r := item.Record
		components = append(components, cdx.Component{BOMRef: r.Name.String(), Type: cdx.ComponentTypeApplication, Group: r.Name.Source(),
			Name: r.Name.Asset(), Version: r.Name.Tag(), Hashes: &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: r.Content.Digest.Hex()}}})
		modules, refs := item.Info.Modules, []string{}
		if item.Info.Go != "" {
			modules = append(slices.Clip(modules), gobin.Module{Path: "stdlib", Version: strings.TrimPrefix(item.Info.Go, "go")})
		}
		for _, m := range modules {
			purl := "pkg:golang/" + m.Path + "@" + source.Escape(m.Version)
			if refs = append(refs, purl); !listed[purl] {
				listed[purl] = true
				components = append(components, cdx.Component{BOMRef: purl, PackageURL: purl, Type: cdx.ComponentTypeLibrary, Name: m.Path, Version: m.Version})
			}
		}
		dependencies = append(dependencies, cdx.Dependency{Ref: r.Name.String(), Dependencies: &refs})
	}
	bom := cdx.NewBOM()
	if len(items) > 0 {
		bom.Components, bom.Dependencies = &components, &dependencies
	}
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}
