package clientconfig

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

const misnamedFile = "planton.yml"

// FindMisnamed returns each planton.yml with a repository's settings that [Config.FindRepoFile] passes over
// on its way up from dir, and that has no planton.yaml beside it.
func (s *Config) FindMisnamed(dir string) (paths []string) {
	dir, err := filepath.Abs(dir)
	if err != nil || s.IgnoreRepoFile {
		return nil
	}
	for {
		proper := filepath.Join(dir, fileName)
		found, err := s.isRepoFile(proper)
		if found || err != nil {
			return paths
		}
		path := filepath.Join(dir, misnamedFile)
		if !isFile(proper) && holdsSettings(path) {
			paths = append(paths, path)
		}
		if isTop(dir) {
			return paths
		}
		dir = filepath.Dir(dir)
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func holdsSettings(path string) bool {
	if !isFile(path) {
		return false
	}
	doc, err := yamldoc.ReadFile(path)
	if err != nil || doc.Get("kind").Kind != yamldoc.Null {
		return false
	}
	isSetting := func(f yamldoc.Field) bool { return slices.ContainsFunc(RepoKeys, sameAs(f.Key)) }
	return slices.ContainsFunc(doc.Fields, isSetting)
}
