// Package fieldpath reads the fieldPath of a reference, and finds what it names in outputs or in a manifest.
package fieldpath

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// Path is a field's steps. An index is a step, and so is each part of a key that has dots.
type Path []string

// Every stands for all the items of a list.
const Every = "*"

// Split takes a.b[0], a.b.[0], a.b.0 and a["b"] alike.
func Split(text string) Path {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`.[]"`, r) })
}

// Parse is Split for a reference's path, which must start at outputs, spec or metadata.
func Parse(text string) (Path, error) {
	path := Split(text)
	if len(path) > 1 && (path.StartsWith(Path{"spec"}) || path.StartsWith(Path{"metadata"})) {
		return path, nil
	}
	if len(path.InOutputs()) > 0 {
		return path, nil
	}
	const format = "the fieldPath %.200q names no field: write status.outputs.NAME, spec.NAME or metadata.NAME"
	return nil, fault.Invalid(format, text)
}

func (p Path) String() string { return strings.Join(p, ".") }

// StartsWith compares steps without their case and separators.
func (p Path) StartsWith(start Path) bool {
	return len(p) >= len(start) && slices.EqualFunc(p[:len(start)], start, spelling.Same)
}

var outputs = Path{"status", "outputs"}

// InOutputs returns the steps below status.outputs. It is empty for a path into the manifest.
func (p Path) InOutputs() Path {
	if !p.StartsWith(outputs) {
		return nil
	}
	return p[len(outputs):]
}

// IsMany reports whether the path names each item of a list.
func (p Path) IsMany() bool { return slices.Contains(p, Every) }

var mapKey = regexp.MustCompile(`\["((?:[^"\\]|\\.)*)"\]`)

// Names reports whether the path is that of a field in a manifest, which has its maps' keys in quotes, or of the
// value in that field. A field's name may be in any case, and a key may not.
func (p Path) Names(field string) bool {
	steps := Split(field)
	if len(p) == len(steps)+1 && p[len(steps)] == "value" {
		p = p[:len(steps)]
	}
	if len(p) != len(steps) || !p.StartsWith(steps) {
		return false
	}
	for _, at := range mapKey.FindAllStringIndex(field, -1) {
		from, to := len(Split(field[:at[0]])), len(Split(field[:at[1]]))
		if !slices.Equal(p[from:to], steps[from:to]) {
			return false
		}
	}
	return true
}
