package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var extensions = []string{".yaml", ".yml", ".json"}

// toolFolders hold history, caches or copies, and nothing that is deployed from there.
var toolFolders = []string{
	".git", ".hg", ".jj", ".svn",
	".history", ".idea", ".vscode", ".Trash",
	".planton", ".planton-mirror", ".project-planton", ".pulumi", ".terraform", ".terragrunt-cache",
	".cache", ".cargo", ".direnv", ".go", ".gradle", ".m2", ".npm", ".tox", ".venv", ".yarn",
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func isToolFolder(path string) bool {
	name := filepath.Base(path)
	// A volume that Kubernetes mounts keeps its files in ..data and the like, and links to them.
	return slices.Contains(toolFolders, name) || strings.HasPrefix(name, "..")
}

// walker finds the files that may be manifests. It follows links.
type walker struct {
	file func(path string) error
	// skips picks the folders to pass over.
	skips func(folder string) bool
	// unreadable hears of a folder, or of a file that may be a manifest, that cannot be opened.
	unreadable func(err error) error
	// dangling hears of any other link that leads nowhere.
	dangling func(path string)
}

// walk visits dir. above holds the real paths of the folders that led to it.
func (w walker) walk(dir string, above []string) error {
	resolved, err := realPath(dir)
	if err != nil {
		return w.unreadable(err)
	}
	loops := func(outer string) bool { return isWithin(outer, resolved) }
	if slices.ContainsFunc(above, loops) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return w.unreadable(err)
	}
	above = append(slices.Clip(above), resolved)
	for _, entry := range entries {
		if err := w.visit(filepath.Join(dir, entry.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) visit(path string, above []string) error {
	candidate := slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && isHidden(path): // such as an editor's lock
	case err != nil && candidate:
		return w.unreadable(err)
	case err != nil:
		w.dangling(path)
	case info.IsDir() && !w.skips(path):
		return w.walk(path, above)
	case info.Mode().IsRegular() && candidate:
		return w.file(path)
	}
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// isWithin reports whether path is dir, or is below it.
func isWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// SamePlace reports whether two paths are one entry of one folder. Two links to a file are two places.
func SamePlace(a, b string) bool {
	if filepath.Base(a) != filepath.Base(b) {
		return false
	}
	dirA, errA := realPath(filepath.Dir(a))
	dirB, errB := realPath(filepath.Dir(b))
	return errA == nil && errB == nil && dirA == dirB
}
