package lockfile

import (
	"fmt"
	"slices"
)

// The formats. The first has a section for each kind of entry, and knows each file by its SHA-256 alone.
const (
	FirstFormat  = 1
	NewestFormat = 2
)

// document is a lock of the newest format.
type document struct {
	Format  int     `yaml:"format"`
	Entries []Entry `yaml:"entries"`
}

// sections returns a lock's entries by the kind that format 2 gives them, in the order in which it writes them.
func (l *Lock) sections() []section {
	return []section{{"component", &l.Components}, {"plugin", &l.Plugins}, {"cli", &l.Pulumi}}
}

type section struct {
	kind    string
	entries *[]Entry
}

func (d document) lock() (*Lock, error) {
	l := &Lock{Format: d.Format}
	sections := l.sections()
	for _, e := range d.Entries {
		i := slices.IndexFunc(sections, func(s section) bool { return s.kind == e.Kind })
		if i < 0 {
			return nil, fmt.Errorf("the kind of %s is %q, and not component, plugin or cli", e.Name, e.Kind)
		}
		e.Kind = ""
		*sections[i].entries = append(*sections[i].entries, e)
	}
	return l, nil
}

func (l *Lock) document() document {
	d := document{Format: NewestFormat}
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
