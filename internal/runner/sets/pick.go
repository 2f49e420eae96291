package sets

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// pick leaves picked the members that any of the patterns match. With none, it leaves all.
func (s *Set) pick(patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	used := map[string]bool{}
	var names []string
	for _, m := range s.members {
		names = append(names, m.name)
		m.isPicked = false
		for _, pattern := range patterns {
			if m.matches(pattern) {
				m.isPicked = true
				used[pattern] = true
			}
		}
	}
	for _, pattern := range patterns {
		if !used[pattern] {
			const format = "--only %q picks nothing: write NAME, KIND/NAME, ENV/KIND/NAME or a path%s"
			return fault.Invalid(format, pattern, spelling.Suggest(path.Base(pattern), names))
		}
	}
	return nil
}

// matches takes a name, a label or a part of one, or the manifest's file or a folder above it.
func (m *member) matches(pattern string) bool {
	if pattern == m.name || pattern == m.label() {
		return true
	}
	fits := func(pattern, text string) bool {
		matched, _ := path.Match(pattern, text) // a malformed one picks nothing
		return matched
	}
	kind := strings.ToLower(m.kind)
	switch parts := strings.Split(pattern, "/"); {
	case len(parts) == 1 && fits(pattern, m.name):
	case len(parts) == 2 && fits(parts[1], m.name) && (fits(strings.ToLower(parts[0]), kind) || parts[0] == m.env):
	case len(parts) == 3 && fits(parts[2], m.name) && fits(strings.ToLower(parts[1]), kind) && fits(parts[0], m.env):
	default:
		return m.isBelow(pattern)
	}
	return true
}

// isBelow reports whether a pattern of paths has the manifest's file, or a folder above it.
// A bare word is a name, even if there is such a folder.
func (m *member) isBelow(pattern string) bool {
	wanted, errWanted := filepath.Abs(pattern)
	file, errFile := filepath.Abs(m.manifest.Path)
	if errWanted != nil || errFile != nil || m.manifest.Path == "" || pattern == "" {
		return false
	}
	if filepath.Base(pattern) == pattern {
		return wanted == file
	}
	for at := file; at != filepath.Dir(at); at = filepath.Dir(at) {
		if matched, _ := filepath.Match(wanted, at); matched || wanted == at {
			return true
		}
	}
	return false
}
