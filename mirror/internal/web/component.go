package web

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// shownVersions is how many of a kind's releases its page links to.
const shownVersions = 8

type componentPage struct {
	Name, Source, Tag string
	Versions          []tab
	// Items are the kind's binaries, and then its module.
	Items    []holdings.Item
	Standing standing
	// Binary and Module are nil if the release has none that is served.
	Binary   *binaryUse
	Module   *moduleUse
	Input    kindInput
	Validate paste.Command
	Shell    string
}

// Component renders one kind at one release: its Pulumi binaries, and its Terraform module.
func (s *Site) Component(ctx context.Context, v Visit) ([]byte, error) {
	page := componentPage{
		Name:   spelling.Fold(v.Query.Get("name")),
		Source: strings.ToLower(v.Query.Get("source")),
		Tag:    v.Query.Get("tag"),
	}
	items, err := s.programsOf(v, page)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, fault.Absent("the mirror holds no such component, or you may not read it")
	}
	sources, err := s.opts.Policy.Sources()
	if err != nil {
		return nil, err
	}
	src := sources.Get(page.Source)
	page.Items = items
	page.Versions = s.versionTabs(v, items)
	page.Standing = s.standingOf(v, items...)

	binaries := served(items, holdings.Component)
	modules := served(items, holdings.Module)
	shell := s.shell(v, recordsOf(items)...)
	if len(binaries) > 0 {
		page.Binary = s.binaryUse(ctx, v, shell, src, binaries)
	}
	if len(modules) > 0 {
		page.Module = s.moduleUse(ctx, shell, modules[0])
	}
	if len(binaries)+len(modules) > 0 {
		page.Input = s.inputOf(ctx, v, src, page.Tag, page.Name, binaries)
	}
	page.Validate = shell.Program(inRelease(items[0], "planton", "validate", "-f", page.Name+".yaml")...)
	page.Shell = shell.Name()
	return render(s, v, "component", page.Name+" "+page.Tag, page)
}

func (s *Site) programsOf(v Visit, page componentPage) ([]holdings.Item, error) {
	if page.Name == "" || page.Source == "" || page.Tag == "" {
		return nil, nil
	}
	mentionsKind := func(records []artifact.Record) bool { return strings.Contains(records[0].Name.Asset(), page.Name) }
	var items []holdings.Item
	for item, err := range s.view(v).Items(index.Page{Source: page.Source, Tag: page.Tag}, mentionsKind) {
		if err != nil {
			return nil, err
		}
		if item.IsProgram() && item.Title == page.Name {
			items = append(items, item)
		}
	}
	return items, nil
}

// served returns the items of a type that nothing refuses.
func served(items []holdings.Item, t holdings.Type) []holdings.Item {
	return slices.DeleteFunc(slices.Clone(items), func(i holdings.Item) bool { return i.Type != t || i.Refusal != nil })
}

func recordsOf(items []holdings.Item) []artifact.Record {
	records := make([]artifact.Record, len(items))
	for i, item := range items {
		records[i] = item.Record
	}
	return records
}

// inRelease adds the flags that make planton take an item's release.
func inRelease(item holdings.Item, words ...string) []string {
	return append(words, "--source", item.Record.Name.Source(), "--module-version", item.Record.Name.Tag())
}

// fetchOf returns the command that fetches a binary or a module.
func fetchOf(shell paste.Shell, program holdings.Item) paste.Command {
	words := inRelease(program, "planton", "fetch", program.Title)
	if program.Type == holdings.Module {
		return shell.Program(append(words, "--provisioner", "tofu")...)
	}
	return shell.Program(append(words, "--platform", program.Platform.String())...)
}

// versionTabs returns the newest releases that have any of a kind's assets, and none if there is only the page's.
func (s *Site) versionTabs(v Visit, items []holdings.Item) []tab {
	own := items[0].Record.Name
	tags := []string{own.Tag()}
	for _, item := range items {
		asset := item.Record.Name.Asset()
		others, _ := s.opts.Catalog.Tags(own.Source(), asset) // damage starts a rebuild, which the page then says
		for _, tag := range others[max(0, len(others)-shownVersions):] {
			name, _ := artifact.NewName(own.Source(), tag, asset) // the index holds only valid names
			if _, err := s.view(v).Named(name); err == nil {
				tags = append(tags, tag)
			}
		}
	}
	slices.SortFunc(tags, func(a, b string) int { return tagorder.Compare(b, a) })
	var tabs []tab
	for i, tag := range slices.Compact(tags) {
		if i < shownVersions || tag == own.Tag() {
			tabs = append(tabs, tab{Label: tag, Link: v.with("tag", tag), Current: tag == own.Tag()})
		}
	}
	if len(tabs) == 1 {
		return nil
	}
	return tabs
}

// binaryUse is how to get one of a kind's binaries, and what that needs.
type binaryUse struct {
	Platforms []tab
	// Lacking is the visitor's platform, if the commands are for another.
	Lacking         string
	Fetch, Download paste.Command
	// Unread says why Build and Plugins are not known.
	Unread  string
	Build   gobin.Info
	Plugins []pulumidist.Plugin
}

func (s *Site) binaryUse(
	ctx context.Context, v Visit, shell paste.Shell, src source.Source, binaries []holdings.Item,
) *binaryUse {
	chosen := nearest(binaries, shell.On)
	use := &binaryUse{
		Fetch:    fetchOf(shell, chosen),
		Download: shell.Download(source.DownloadPath(chosen.Record.Name), chosen.FileName()),
	}
	if chosen.Platform != shell.On {
		use.Lacking = shell.On.String()
	}
	for _, binary := range binaries {
		label := binary.Platform.String()
		isCurrent := binary.Platform == chosen.Platform
		use.Platforms = append(use.Platforms, tab{Label: label, Link: v.with("platform", label), Current: isCurrent})
	}
	use.Platforms = slices.Compact(use.Platforms) // the earliest releases name one platform in two ways

	ctx, cancel := context.WithTimeout(ctx, schemaPatience)
	defer cancel()
	build, err := s.opts.Derive.Modules(ctx, chosen.Record)
	if err != nil {
		use.Unread = whyUnread(err)
		return use
	}
	use.Build = build
	use.Plugins = pulumidist.Plugins(build, src.Plugins)
	return use
}

// nearest returns the binary for a platform. Failing that it takes one for the same system, and then for CI.
func nearest(binaries []holdings.Item, wanted platform.Platform) holdings.Item {
	for _, fits := range []func(holdings.Item) bool{
		func(i holdings.Item) bool { return i.Platform == wanted },
		func(i holdings.Item) bool { return i.Platform.OS == wanted.OS },
		func(i holdings.Item) bool { return i.Platform == derivation.TwinPlatform },
	} {
		if i := slices.IndexFunc(binaries, fits); i >= 0 {
			return binaries[i]
		}
	}
	return binaries[0]
}
