package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestOnlyAMisnamedFileThatWouldApplyIsFound(t *testing.T) {
	s := tk.Must(Load(map[string]string{"home": homeWith(t, "")}))
	outer := t.TempDir()
	root := filepath.Join(outer, "repo")
	tk.OK(t, os.MkdirAll(filepath.Join(root, ".git"), 0o755))
	tk.WriteFile(t, filepath.Join(outer, misnamedFile), "module-version: v1")
	want := tk.WriteFile(t, filepath.Join(root, misnamedFile), "moduleVersion: v2")
	for name, text := range map[string]string{
		"manifest": "kind: A\nplugins: []",
		"workflow": "on: push\njobs: {}",
		"broken":   "a: [",
	} {
		dir := filepath.Dir(tk.WriteFile(t, filepath.Join(root, name, misnamedFile), text))
		tk.Equal(t, name, strings.Join(s.FindMisnamed(dir), " "), want)
	}

	both := filepath.Join(root, "both")
	tk.WriteFile(t, filepath.Join(both, misnamedFile), "module-version: v3")
	tk.WriteFile(t, filepath.Join(both, fileName), "module-version: v3")
	tk.Equal(t, "beside a planton.yaml", len(s.FindMisnamed(both)), 0)
	s.IgnoreRepoFile = true
	tk.Equal(t, "when such files are ignored", len(s.FindMisnamed(root)), 0)
}
