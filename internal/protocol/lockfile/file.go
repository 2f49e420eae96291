package lockfile

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Read loads the lock at path.
func Read(path string) (*Lock, error) {
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(path, doc)
}

func decode(path string, doc *yamldoc.Node) (*Lock, error) {
	format, _ := strconv.Atoi(doc.Get("format").Text) // check reports one that is no number
	if format > NewestFormat {
		const text = "%s has format %d and this program knows format %d: upgrade it"
		return nil, fault.Invalid(text, path, format, NewestFormat)
	}
	l, err := decodeAs(format, path, doc)
	if err != nil {
		return nil, damaged(err)
	}
	if err := l.check(); err != nil {
		return nil, damaged(fmt.Errorf("%s: %w", path, err))
	}
	return l, nil
}

func decodeAs(format int, path string, doc *yamldoc.Node) (*Lock, error) {
	if format != NewestFormat {
		l := &Lock{}
		return l, yamldoc.Decode(doc, l)
	}
	var d document
	if err := yamldoc.Decode(doc, &d); err != nil {
		return nil, err
	}
	l, err := d.lock()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

func damaged(cause error) error {
	return fault.Invalid("%w\nRestore the lock from version control, or delete it and run 'planton lock'", cause)
}

// check finds edits that would leave something unpinned without a word.
func (l *Lock) check() error {
	if l.Format < FirstFormat || len(l.Pulumi) > 1 {
		return fmt.Errorf("a lock needs 'format: %d' or %d, and at most one Pulumi CLI", FirstFormat, NewestFormat)
	}
	sections := []struct {
		entries []Entry
		fits    func(Entry, File) bool
	}{{l.Components, fitsComponent}, {l.Plugins, fitsPlugin}, {l.Pulumi, fitsCLI}}
	seen := map[string]bool{}
	for _, section := range sections {
		for _, e := range section.entries {
			for _, f := range e.Files {
				if l.Format == FirstFormat && (e.Kind != "" || f != f.inFirstFormat()) {
					return fmt.Errorf("%s has keys that format %d lacks", e.Name, FirstFormat)
				}
				if !section.fits(e, f) {
					return fmt.Errorf("%s is not the asset of %s on %s", f.Asset, e.Name, f.Platform)
				}
			}
			key := e.Source + " " + e.Name
			if e.Source != strings.ToLower(e.Source) || seen[key] {
				return fmt.Errorf("%s must be listed once, with its source in lower case", e.Name)
			}
			seen[key] = true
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

func fitsCLI(e Entry, f File) bool {
	on, _ := platform.Parse(f.Platform)
	archive, checksums, _ := pulumidist.CLINames(e.Tag, on)
	return f.Asset == archive.Asset() || f.Asset == checksums.Asset() && f.Platform == AnyPlatform
}

// Write saves the lock, sorted, so that the same content always gives the same file.
func (l *Lock) Write(path string) error {
	if l.Format == FirstFormat {
		return writeYAML(path, l.inFirstFormat())
	}
	return writeYAML(path, l.document())
}

func writeYAML[T Lock | document](path string, written T) error {
	out := bytes.NewBufferString("# Written by 'planton lock'. Commit it, and change it by running that again.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(written); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o644, out.Bytes())
}

func sorted(entries []Entry) []Entry {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
	})
	byPlatform := func(a, b File) int { return strings.Compare(a.Platform, b.Platform) }
	for i, e := range entries {
		entries[i].Files = slices.SortedFunc(slices.Values(e.Files), byPlatform)
	}
	return entries
}

// Find returns the nearest lock at or above dir, looking no higher than the root of a git checkout.
func Find(dir string) (string, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	for {
		path := filepath.Join(dir, FileName)
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}
