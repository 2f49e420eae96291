package source

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Set is the defined sources. Earlier ones win.
type Set []Source

// NewSet returns the given sources followed by the built-in ones. A definition
// takes the fields that it leaves empty from a later one of the same name.
func NewSet(defined ...Source) Set {
	var set Set
	for _, s := range slices.Concat(defined, builtin()) {
		s.Name = strings.ToLower(s.Name)
		i := slices.IndexFunc(set, func(other Source) bool { return other.Name == s.Name })
		if i < 0 {
			set = append(set, s)
			continue
		}
		set[i] = set[i].completedBy(s)
	}
	return set
}

// completedBy returns the definition with what it leaves empty taken from a later one.
func (s Source) completedBy(later Source) Source {
	s.Domain = cmp.Or(s.Domain, later.Domain)
	s.APIRoot = cmp.Or(s.APIRoot, later.APIRoot)
	s.Git = cmp.Or(s.Git, later.Git)
	s.DefaultVersion = cmp.Or(s.DefaultVersion, later.DefaultVersion)
	s.Plugins = slices.Concat(s.Plugins, later.Plugins)
	if len(s.Origins) == 0 {
		s.Origins = later.Origins
	}
	return s
}

// Get returns the definition of OWNER/REPO. One that is not defined is a GitHub repository.
func (set Set) Get(name string) Source {
	for _, s := range set {
		if s.Name == name {
			return s
		}
	}
	return Source{Name: name}
}

// Choose returns the source that a user means: the one named, in full or by
// its second word; else the one for a manifest's apiVersion; else the default.
func (set Set) Choose(name, apiVersion string) (Source, error) {
	name = tofudist.SourcePattern(strings.ToLower(name))
	if strings.Contains(name, "/") {
		s := set.Get(name)
		return s, s.Validate()
	}
	if s, ok := set.ByAPIVersion(apiVersion); ok && name == "" {
		return s, nil
	}
	var known []string
	for _, s := range set {
		if path.Base(s.Name) == name {
			return s, nil
		}
		known = append(known, s.Name)
	}
	if name != "" {
		const format = "there is no source %q: use OWNER/REPO, or one of %s"
		return Source{}, fault.Invalid(format, name, strings.Join(known, ", "))
	}
	return set.Get(Default), nil
}

// ByAPIVersion returns the source whose domain an apiVersion is in.
func (set Set) ByAPIVersion(apiVersion string) (Source, bool) {
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	for _, s := range set {
		if s.Domain != "" && strings.HasSuffix("."+group, "."+s.Domain) {
			return s, true
		}
	}
	return Source{}, false
}
