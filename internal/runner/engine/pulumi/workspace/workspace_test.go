//go:build unix

package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var (
	bucket = backend.Backend{URL: "s3://state"}
	cloud  = backend.Backend{URL: "https://cloud.invalid"}
	dev    = Stack{Project: "site", Name: "dev"}
)

func TestStacksAsTheyAreTyped(t *testing.T) {
	for text, want := range map[string]Stack{
		"dev":          dev,
		"acme/dev":     {"acme", "site", "dev"},
		"acme/web/dev": {"acme", "web", "dev"},
	} {
		tk.Equal(t, text, tk.Must(ParseStack(text, "site", cloud)), want)
	}
}

func TestWhatIsNoStack(t *testing.T) {
	for _, text := range []string{"a/b/c/d", "../dev", "a//dev", "-dev", "a b"} {
		_, err := ParseStack(text, "site", cloud)
		tk.Is(t, err, fault.ErrInvalid, "is not a stack")
	}
	_, err := ParseStack("acme/web/dev", "site", bucket)
	tk.Is(t, err, fault.ErrInvalid, "to organization/web/dev")
}

// The folder holds a stack's configuration, so a release must find those that earlier ones made.
func TestAStacksFolderNeverMoves(t *testing.T) {
	spec := Spec{Stack: dev, Backend: backend.Backend{URL: "s3://state/?region=r&endpoint=minio:9000"}}
	tk.Equal(t, "the folder", spec.dirBelow("/"), "/organization/site/dev-ee16cad163b2")
}

func TestTheSameStackInAnotherBackendHasAnotherFolder(t *testing.T) {
	seen := map[string]string{}
	for _, url := range []string{"s3://state", "s3://other", "s3://state?endpoint=a", "s3://state?profile=a"} {
		dir := Spec{Stack: dev, Backend: backend.Backend{URL: url}}.dirBelow("/")
		tk.Equal(t, "the backend that shares a folder with "+url, seen[dir], "")
		seen[dir] = url
	}
}

func open(t *testing.T, root string, program engine.Program) *Workspace {
	return tk.Must(Open(t.Context(), root, Spec{Stack: dev, Backend: bucket, Program: program}, nil))
}

func TestASecondRunOfAStackWaits(t *testing.T) {
	root := t.TempDir()
	defer open(t, root, engine.Program{}).Close()
	ctx, giveUp := context.WithCancel(t.Context())
	_, err := Open(ctx, root, Spec{Stack: dev, Backend: bucket}, giveUp)
	tk.Is(t, err, context.Canceled)
}

func TestAnInputThatWasLeftBehindIsRemoved(t *testing.T) {
	root := t.TempDir()
	w := open(t, root, engine.Program{})
	tk.WriteFile(t, w.InputPath(), "credentials")
	w.Close()
	open(t, root, engine.Program{}).Close()
	tk.Equal(t, "it is there", machine.Exists(w.InputPath()), false)
}

func TestAModuleIsLinkedOnlyIfItRunsFromSource(t *testing.T) {
	root, module := t.TempDir(), t.TempDir()
	tk.WriteFile(t, filepath.Join(module, projectFile), "name: own\nruntime: nodejs\nmain: src")
	tk.WriteFile(t, filepath.Join(module, "index.js"), "")
	read := func(w *Workspace) string { return string(tk.Must(os.ReadFile(filepath.Join(w.Dir, projectFile)))) }

	w := open(t, root, engine.Program{Dir: module})
	w.Close()
	tk.Equal(t, "the project from source", read(w), "main: src\nname: site\nruntime: nodejs\n")
	tk.Equal(t, "linked", machine.Exists(filepath.Join(w.Dir, "index.js")), true)

	w = open(t, root, engine.Program{Dir: module, Binary: cache.File{Path: "/built"}})
	w.Close()
	tk.Equal(t, "the built project", read(w),
		"name: site\nruntime:\n    name: go\n    options:\n        binary: /built\n")
	tk.Equal(t, "still linked", machine.Exists(filepath.Join(w.Dir, "index.js")), false)
}

// Existing stacks depend on these names.
func TestDerivedStacksAreStableAndDistinct(t *testing.T) {
	tk.Equal(t, "with no env", DerivedStack("", "", "web"), "default.web")
	tk.Equal(t, "with all three", DerivedStack("acme", "prod", "web"), "acme.prod.web")
	tk.Equal(t, "with odd words", DerivedStack("", "prod", "My Web"), "prod.my-web_3dca1beea324")
	long := strings.Repeat("a", 200)
	seen := map[string]bool{}
	for _, words := range [][3]string{
		{"a", "b", "c"}, {"", "a.b", "c"}, {"", "a", "b.c"}, {"", "a", "B"}, {"", "a", "b"}, {"", "日", "本"},
		{"", "a", long}, {"", "a", long + "b"}, {"", "..", "/"},
	} {
		name := DerivedStack(words[0], words[1], words[2])
		tk.Equal(t, name+" is valid", stackPart.MatchString(name), true)
		tk.Equal(t, name+" was taken", seen[name], false)
		seen[name] = true
	}
}
