package lockfile

import (
	"fmt"
	"iter"
)

// The formats. The first has a section for each kind of entry, and knows each file by its SHA-256 alone.
const (
	FirstFormat  = 1
	NewestFormat = 2
)

// document is a lock of the newest format.
type document struct {
	Format    int     `yaml:"format"`
	Downloads bool    `yaml:"downloads,omitempty"`
	Entries   []Entry `yaml:"entries"`
}

// The kinds of entry.
const (
	KindComponent   = "component"
	KindPlugin      = "plugin"
	KindModule      = "module"
	KindDescriptors = "descriptors"
	KindProvider    = "provider"
	KindCLI         = "cli"
	KindDownload    = "download"
)

// section is the entries of one kind.
type section struct {
	kind    string
	entries *[]Entry
	// fits reports whether a file is the one that its entry names.
	fits func(Entry, File) bool
}

// sections returns a lock's entries in the order in which format 2 writes them.
func (l *Lock) sections() []section {
	return []section{
		{KindComponent, &l.Components, fitsComponent},
		{KindPlugin, &l.Plugins, fitsPlugin},
		{KindCLI, &l.Pulumi, fitsPulumi},
		{KindModule, &l.Modules, fitsModule},
		{KindDescriptors, &l.Descriptors, fitsDescriptors},
		{KindProvider, &l.Providers, fitsProvider},
		{KindCLI, &l.Tofu, fitsTofu},
		{KindDownload, &l.Downloads, fitsDownload},
	}
}

// Entries yields every entry, with its kind.
func (l *Lock) Entries() iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for _, s := range l.sections() {
			for _, e := range *s.entries {
				if !yield(s.kind, e) {
					return
				}
			}
		}
	}
}

func (d document) lock() (*Lock, error) {
	l := &Lock{Format: d.Format}
	for _, e := range d.Entries {
		entries, ok := l.placeOf(e)
		if !ok {
			const format = "the kind of %s is %q, and not " +
				"component, plugin, module, descriptors, provider, cli or download"
			return nil, fmt.Errorf(format, e.Name, e.Kind)
		}
		e.Kind = ""
		*entries = append(*entries, e)
	}
	l.PinsDownloads = d.Downloads || len(l.Downloads) > 0
	return l, nil
}

func (l *Lock) placeOf(e Entry) (*[]Entry, bool) {
	if e.Kind == KindCLI && e.Name == TofuCLI {
		return &l.Tofu, true
	}
	for _, s := range l.sections() {
		if s.kind == e.Kind {
			return s.entries, true
		}
	}
	return nil, false
}

func (l *Lock) document() document {
	d := document{Format: NewestFormat, Downloads: l.PinsDownloads}
	for _, s := range l.sections() {
		for _, e := range sorted(*s.entries) {
			e.Kind = s.kind
			d.Entries = append(d.Entries, e)
		}
	}
	return d
}

// inFirstFormat returns a sorted copy with nothing that the first format lacks.
func (l *Lock) inFirstFormat() Lock {
	plain := Lock{Format: FirstFormat}
	for i, s := range plain.sections() {
		*s.entries = sorted(*l.sections()[i].entries)
		for _, e := range *s.entries {
			for j, f := range e.Files {
				e.Files[j] = f.inFirstFormat()
			}
		}
	}
	return plain
}

func (f File) inFirstFormat() File {
	return File{Platform: f.Platform, Asset: f.Asset, Digest: f.Digest}
}
