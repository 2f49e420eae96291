package lockfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// check finds edits that would leave something unpinned without a word.
func (l *Lock) check() error {
	if l.Format < FirstFormat || len(l.Pulumi) > 1 {
		return fmt.Errorf("a lock needs 'format: %d' or %d, and at most one Pulumi CLI", FirstFormat, NewestFormat)
	}
	for _, s := range l.sections() {
		if err := s.check(l.Format); err != nil {
			return err
		}
	}
	for _, e := range l.Modules {
		isForPulumi := func(tool contract.Tool) bool { return tool.Engine() != contract.Terraform }
		if len(e.Tools) == 0 || slices.ContainsFunc(e.Tools, isForPulumi) {
			return fmt.Errorf("the tools of the module %s must be tofu, terraform or both", e.Name)
		}
	}
	for _, e := range l.entries() {
		if err := l.checkNeeds(e); err != nil {
			return err
		}
	}
	return l.checkDownloads()
}

func (s section) check(format int) error {
	seen := map[string]bool{}
	for _, e := range *s.entries {
		hasLaterKeys := e.Kind != "" || e.Sole || e.NoSchema || len(e.Tools) > 0 || e.Version != "" || len(e.For) > 0
		for _, f := range e.Files {
			if format == FirstFormat && (hasLaterKeys || f != f.inFirstFormat()) {
				return fmt.Errorf("%s has keys that format %d lacks", e.Name, FirstFormat)
			}
			if !s.fits(e, f) {
				return fmt.Errorf("%s is not the asset of %s on %s", f.Asset, e.Name, f.Platform)
			}
		}
		key := e.Source + " " + e.Name
		if s.kind == KindProvider {
			key += " " + e.Tag // two modules may need two versions
		}
		if s.kind == KindDownload {
			key = fmt.Sprint(e.URL, e.Index, e.Name, e.Version, e.Tag)
		}
		if e.Source != strings.ToLower(e.Source) || seen[key] {
			return fmt.Errorf("%s must be listed once, with its source in lower case", e.Name)
		}
		seen[key] = true
	}
	return nil
}

func (l *Lock) checkNeeds(e Entry) error {
	for _, need := range e.Needs {
		if _, ok := l.provider(need.Name, need.Tag); !ok || need.Kind != KindProvider {
			return fmt.Errorf("%s needs the %s %s %s, which has no entry", e.Name, need.Kind, need.Name, need.Tag)
		}
	}
	return nil
}

func fitsComponent(e Entry, f File) bool {
	component, on, _ := componentname.ParseAsset(f.Asset)
	return component == e.Name && on.String() == f.Platform
}

func fitsPlugin(e Entry, f File) bool {
	plugin, on, _ := pulumidist.ParseArchive(f.Asset)
	return plugin.String() == e.Name && on.String() == f.Platform
}

func fitsPulumi(e Entry, f File) bool {
	on, _ := platform.Parse(f.Platform)
	archive, checksums, _ := pulumidist.CLINames(e.Tag, on)
	return f.Asset == archive.Asset() || f.Asset == checksums.Asset() && f.Platform == AnyPlatform
}

func fitsModule(e Entry, f File) bool {
	return f.Asset == contract.Module{Engine: contract.Terraform, Kind: e.Name}.Asset() && f.Platform == AnyPlatform
}

func fitsDescriptors(e Entry, f File) bool {
	return f.Asset == contract.DescriptorsAsset(e.Name) && f.Platform == AnyPlatform
}

func fitsProvider(e Entry, f File) bool {
	pin, _ := e.On(f.Platform)
	zip, ok := tofudist.PackageOf(pin.Name)
	return ok && zip.Provider.String() == e.Name && zip.Platform.String() == f.Platform
}

func fitsTofu(e Entry, f File) bool {
	on, _ := platform.Parse(f.Platform)
	archive, checksums, _ := tofudist.CLINames(e.Tag, on)
	if f.Platform == AnyPlatform {
		archive = checksums
	}
	return e.Source == tofudist.CLISource && e.Tag == archive.Tag() && f.Asset == archive.Asset()
}
