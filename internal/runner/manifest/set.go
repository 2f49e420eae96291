package manifest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// MaxSet is the most manifests that one command takes.
const MaxSet = 10_000

// Set is all the manifests that an input names, in the order in which they are named or listed.
type Set struct {
	Found
	// Broken are the files that could not be read.
	Broken []Broken
	// IsOneByOne says that each manifest was named, and is alone in its file.
	IsOneByOne bool

	in      Input
	sources func() source.Set
	open    OpenURL
	seen    map[string]bool
}

// Broken is a manifest, or a file of them, with a problem.
type Broken struct {
	Where string
	Err   error
}

// ReadSet reads files, overlays, and all below folders. It goes on after a file that is broken.
// The sources, which a mirror may have to be asked for, are needed only for a folder.
func ReadSet(ctx context.Context, in Input, sources func() source.Set, open OpenURL) (*Set, error) {
	s := &Set{IsOneByOne: true, in: in, sources: sources, open: open, seen: map[string]bool{}}
	if in.StackInput != "" && len(in.Further) > 0 {
		return nil, fault.Invalid("--iac-input would be taken in place of these manifests: pass one or the other")
	}
	if in.StackInput != "" || in.Manifest == "" {
		manifests, err := readEach(ctx, in, open)
		s.addNamed(manifests)
		if err != nil {
			return s, err
		}
		return s, s.checkSize()
	}
	for _, location := range append([]string{in.Manifest}, in.Further...) {
		if err := s.addLocation(ctx, location); err != nil {
			return nil, err
		}
	}
	s.Foreign = slices.DeleteFunc(s.Foreign, s.noteSlip)
	s.unversioned = slices.DeleteFunc(s.unversioned, s.noteSlip)
	s.noteLeftOut()
	if len(s.plain) > 0 {
		s.noticef("Left out %s and any other plain Kubernetes object", s.plain[0].Where())
	}
	return s, s.checkSize()
}

func (s *Set) addLocation(ctx context.Context, location string) error {
	if s.isRepeat(location) {
		return nil
	}
	switch {
	case !isFolder(location):
		manifests, err := readEach(ctx, s.at(location), s.open)
		s.addNamed(manifests)
		s.note(location, err)
	case IsOverlay(location):
		manifests, err := readOverlay(location, s.at(location))
		s.addNamed(manifests)
		s.note(location, err)
	default:
		s.IsOneByOne = false
		return s.walk(location, func(path string) error { return s.addFile(ctx, path) })
	}
	return ctx.Err()
}

func (s *Set) addNamed(manifests []*Manifest) {
	s.IsOneByOne = s.IsOneByOne && len(manifests) <= 1
	s.Manifests = append(s.Manifests, manifests...)
}

func (s *Set) addFile(ctx context.Context, path string) error {
	if isKustomization(path) {
		return fault.Invalid("%s is for kustomize, and its patches are no manifests: "+
			"name one overlay's folder with -f, or the files and folders beside it", filepath.Dir(path))
	}
	if !s.isRepeat(path) {
		s.note(path, s.consider(ctx, s.at(path), s.sources()))
	}
	if err := s.checkSize(); err != nil {
		return err
	}
	return ctx.Err()
}

func (s *Set) at(location string) Input {
	in := s.in
	in.Manifest = location
	in.KustomizeDir = "" // it has been overruled
	return in
}

func (s *Set) note(location string, err error) {
	if err == nil {
		return
	}
	if isURL(location) {
		location = httpget.Redact(location)
	}
	s.Broken = append(s.Broken, Broken{Where: location, Err: err})
}

// noteSlip counts a document as broken, and not as something else, if only a slip keeps it out of the set.
func (s *Set) noteSlip(m *Manifest) bool {
	const mostEdits = 2
	group, _, _ := strings.Cut(m.APIVersion, "/")
	_, domain, _ := strings.Cut(group, ".")
	isNear := func(src source.Source) bool {
		return src.Domain != "" && min(spelling.Distance(domain, src.Domain),
			spelling.Distance(group, src.Domain)) <= mostEdits
	}
	switch {
	case m.APIVersion == "":
		const format = "%s: in a folder, a manifest needs its apiVersion: add it, or move the file away"
		s.note(m.Where(), fault.Invalid(format, m.At()))
	case slices.ContainsFunc(s.sources(), isNear):
		const format = "%s: the apiVersion %s is nearly in a source's domain: mend it, or move the file away"
		s.note(m.Where(), fault.Invalid(format, m.At(), m.APIVersion))
	default:
		return false
	}
	return true
}

// isRepeat reports whether a location has been met before, by whatever path.
// Two links to a file are two manifests, as copies are: each folder may have its own settings.
func (s *Set) isRepeat(location string) bool {
	if dir, err := realPath(filepath.Dir(location)); err == nil {
		location = filepath.Join(dir, filepath.Base(location))
	}
	seen := s.seen[location]
	s.seen[location] = true
	return seen
}

func (s *Set) checkSize() error {
	if len(s.Manifests) <= MaxSet {
		return nil
	}
	return fault.Invalid("a set has at most %d manifests, and this has more: take it a folder at a time", MaxSet)
}
