package sbom

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
)

// stdlib stands for Go's standard library, as it does in vulnerability reports.
const stdlib = "stdlib"

// Query picks binaries by a module that they link.
type Query struct {
	path   string
	bounds []bound
}

// bound is one condition on a version.
type bound struct{ operator, version string }

var boundSyntax = regexp.MustCompile(`^\s*(<=|>=|<|>|=|)\s*(\S+)\s*$`)

// ParseQuery reads PATH, PATH@VERSION, or PATH@ and bounds with commas between them.
func ParseQuery(text string) (Query, error) {
	wrong := func(part, what string) error {
		return fault.Invalid("%.100q is not %s: write PATH, PATH@v1.2.3 or 'PATH@>=v1.2.0,<v1.3.0', "+
			"where PATH is a module's or stdlib", part, what)
	}
	path, bounds, hasBounds := strings.Cut(text, "@")
	if module.CheckImportPath(path) != nil {
		return Query{}, wrong(path, "a module's path")
	}
	q := Query{path: path}
	if path == "go" || path == "std" {
		q.path = stdlib
	}
	if !hasBounds {
		return q, nil
	}
	for part := range strings.SplitSeq(bounds, ",") {
		match := boundSyntax.FindStringSubmatch(part)
		if match == nil || !semver.IsValid(q.semantic(match[2])) {
			return Query{}, wrong(part, "a version or a bound")
		}
		q.bounds = append(q.bounds, bound{match[1], q.semantic(match[2])})
	}
	if q.impossible() {
		const format = "no version is %.100q: a comma means and, so search for each range in turn"
		return Query{}, fault.Invalid(format, bounds)
	}
	return q, nil
}

// impossible reports whether a lower bound lies beyond an upper one.
func (q Query) impossible() bool {
	for _, lower := range q.bounds {
		for _, upper := range q.bounds {
			opposed := strings.HasPrefix(lower.operator, ">") && strings.HasPrefix(upper.operator, "<")
			if opposed && (!lower.allows(upper.version) || !upper.allows(lower.version)) {
				return true
			}
		}
	}
	return false
}

// Near returns the modules that the query may have meant, if its own is not among those linked.
// An advisory often names a package, which is inside a module.
func (q Query) Near(linked []string) []string {
	if q.path == stdlib || len(linked) == 0 || slices.Contains(linked, q.path) {
		return nil
	}
	isElsewhere := func(path string) bool { return !strings.HasPrefix(q.path, path+"/") }
	around := slices.DeleteFunc(slices.Clone(linked), isElsewhere)
	if len(around) > 0 {
		return []string{slices.Max(around)}
	}
	near := spelling.Nearest(q.path, linked)
	if host, _, _ := strings.Cut(q.path, "/"); !strings.Contains(host, ".") {
		near = append(near, stdlib)
	}
	return near
}

// goRelease matches Go's own versions, such as go1.26.1, go1.27rc1 and go1.26.1-X:boringcrypto.
var goRelease = regexp.MustCompile(`^(?:go|v)?(\d+(?:\.\d+){0,2})(?:(beta|rc)(\d+))?(?:[ -]X:.*)?$`)

// semantic returns a version in the form that package semver compares.
func (q Query) semantic(version string) string {
	match := goRelease.FindStringSubmatch(version)
	switch {
	case q.path != stdlib || match == nil:
		return "v" + strings.TrimPrefix(version, "v")
	case match[2] == "":
		return "v" + match[1]
	}
	return semver.Canonical("v"+match[1]) + "-" + match[2] + "." + match[3]
}

// Match returns the version of the module that a binary links, if it is one that the query means.
func (q Query) Match(info gobin.Info) (version string, ok bool) {
	for _, m := range slices.Concat(info.Modules, []gobin.Module{{Path: stdlib, Version: info.Go}}) {
		isNotGo := m.Path == stdlib && m.Version == ""
		if m.Path != q.path || isNotGo {
			continue
		}
		excludes := func(b bound) bool { return !b.allows(q.semantic(m.Version)) }
		if !slices.ContainsFunc(q.bounds, excludes) {
			return m.Version, true
		}
	}
	return "", false
}

// allows takes a version that cannot be read for older than any, so that a search for old ones shows it.
func (b bound) allows(version string) bool {
	order := semver.Compare(version, b.version)
	switch b.operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	}
	// As for the go command, v1.2 means every v1.2.x.
	return order == 0 || b.version == semver.MajorMinor(version) || b.version == semver.Major(version)
}

// Plain reports whether the query is one that every mirror answers: a module, and at most its one full version.
func (q Query) Plain() bool {
	if q.path == stdlib || len(q.bounds) > 1 {
		return false
	}
	if len(q.bounds) == 0 {
		return true
	}
	only := q.bounds[0]
	return only.operator == "" && strings.Count(only.version, ".") >= 2
}
