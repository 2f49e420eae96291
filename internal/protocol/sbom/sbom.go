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
		program := application(item.Record)
		components = append(components, program)
		refs := []string{}
		for _, m := range linkedModules(item.Info) {
			linked := library(m)
			refs = append(refs, linked.BOMRef)
			if !listed[linked.BOMRef] {
				listed[linked.BOMRef] = true
				components = append(components, linked)
			}
		}
		dependencies = append(dependencies, cdx.Dependency{Ref: program.BOMRef, Dependencies: &refs})
	}
	bom := cdx.NewBOM()
	if len(items) > 0 {
		bom.Components = &components
		bom.Dependencies = &dependencies
	}
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

// linkedModules counts Go's standard library among them.
func linkedModules(info gobin.Info) []gobin.Module {
	if info.Go == "" {
		return info.Modules
	}
	return slices.Concat(info.Modules, []gobin.Module{{Path: stdlib, Version: strings.TrimPrefix(info.Go, "go")}})
}

func application(r artifact.Record) cdx.Component {
	return cdx.Component{
		BOMRef:  r.Name.String(),
		Type:    cdx.ComponentTypeApplication,
		Group:   r.Name.Source(),
		Name:    r.Name.Asset(),
		Version: r.Name.Tag(),
		Hashes:  &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: r.Content.Digest.Hex()}},
	}
}

func library(m gobin.Module) cdx.Component {
	purl := "pkg:golang/" + m.Path + "@" + source.Escape(m.Version)
	return cdx.Component{
		BOMRef:     purl,
		PackageURL: purl,
		Type:       cdx.ComponentTypeLibrary,
		Name:       m.Path,
		Version:    m.Version,
	}
}
