// Package holdings is what one caller may see of what the mirror holds, sorted and searched as people think
// of it. It reads the index, and asks the store nothing.
package holdings

import (
	"cmp"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Type is what an asset is to its user.
type Type string

// The types. A Tool is the CLI of an engine.
const (
	Component Type = "component"
	Module    Type = "module"
	Provider  Type = "provider"
	Chart     Type = "chart"
	Plugin    Type = "plugin"
	Tool      Type = "tool"
	File      Type = "file"
)

// Types are all of them, in the order in which they are shown.
var Types = []Type{Component, Module, Provider, Chart, Plugin, Tool, File}

// Item is a name, and what it stands for.
type Item struct {
	// Record is the one that is served, and Records all that the name has.
	Record  artifact.Record
	Records []artifact.Record

	Type Type
	// Title is what people call it. That of a component or a module is its kind, in lower case.
	Title string
	// Platform is zero for what runs anywhere.
	Platform platform.Platform
	// URL is a download's.
	URL download.Address

	// Refusal says why it is not served. Block is set as well if that is an operator's decision.
	Refusal error
	Block   *wire.Event
	// Replaced is set while other bytes are held aside, on which nobody has ruled.
	Replaced bool
	// Links is the version of the Go module that a search asked for.
	Links string
}

// IsProgram reports whether the item deploys a kind.
func (i Item) IsProgram() bool { return i.Type == Component || i.Type == Module }

// Version is the tag, as short as it can be shown.
func (i Item) Version() string { return ShortTag(i.Record.Name.Tag()) }

// ShortTag cuts a tag that is a digest.
func ShortTag(tag string) string {
	const shown = len("sha256-") + 12
	if isDigestTag(tag) {
		return tag[:shown]
	}
	return tag
}

func isDigestTag(tag string) bool {
	return strings.HasPrefix(tag, "sha256-") && len(tag) == len("sha256-")+64
}

// describe says what a record is, from its name alone.
func describe(r artifact.Record) Item {
	asset := r.Name.Asset()
	if kind, on, ok := componentname.ParseAsset(asset); ok {
		return Item{Record: r, Type: Component, Title: kind, Platform: on}
	}
	if module, ok := contract.ParseModule(asset); ok {
		return Item{Record: r, Type: Module, Title: module.Kind}
	}
	if zip, ok := tofudist.PackageOf(r.Name); ok {
		return Item{Record: r, Type: Provider, Title: zip.Provider.String(), Platform: zip.Platform}
	}
	if address, ok := download.AddressOf(r); ok {
		return describeDownload(r, address)
	}
	if plugin, on, err := pulumidist.ParseArchive(asset); err == nil {
		return Item{Record: r, Type: Plugin, Title: "pulumi-" + plugin.Kind + "-" + plugin.Name, Platform: on}
	}
	if src := r.Name.Source(); src == pulumidist.CLISource || src == tofudist.CLISource {
		return Item{Record: r, Type: Tool, Title: asset}
	}
	return Item{Record: r, Type: File, Title: asset}
}

func describeDownload(r artifact.Record, address download.Address) Item {
	item := Item{Record: r, Type: File, Title: address.Host() + address.Path(), URL: address}
	switch address.Kind() {
	case download.Chart:
		name := strings.TrimSuffix(path.Base(address.Path()), ".tgz")
		item.Type = Chart
		item.Title = address.Host() + "/" + cmp.Or(strings.TrimSuffix(name, "-"+address.Version()), name)
	case download.OCIChart:
		item.Type = Chart
	case download.File:
		item.Title = strings.ReplaceAll(item.Title, address.Version(), "*") // its versions share a title
	}
	return item
}

// FileName is what the item is saved as.
func (i Item) FileName() string {
	switch {
	case i.URL.IsZero():
		return i.Record.Name.Asset()
	case i.URL.IsOCI() && i.Type == Chart:
		return path.Base(i.URL.Path()) + ".tar"
	case path.Base(i.URL.Path()) == "/":
		return i.Record.Name.Asset()
	}
	return path.Base(i.URL.Path())
}
