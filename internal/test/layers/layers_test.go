// Package layers holds the tests of the code's shape, which docs/architecture.md describes.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const module = "github.com/planton-mirror/planton-mirror/"

// shared are the layers that both programs are built on, the lowest first.
var shared = []string{
	"index/artifact", "internal/base", "internal/codec", "internal/upstream", "internal/protocol", "internal/config",
}

// mayImport says what each folder may import beside itself. The longest folder that holds a package counts.
var mayImport = map[string][]string{
	"index/artifact":     {"internal/base/ident"},
	"internal/base":      shared[:1],
	"internal/codec":     shared[:2],
	"internal/upstream":  shared[:3],
	"internal/protocol":  shared[:4],
	"internal/config":    shared[:5],
	"internal/cli":       shared,
	"internal/admin":     shared,
	"internal/runner":    shared,
	"index":              shared[:2],
	"mirror":             append([]string{"index"}, shared...),
	"client":             append([]string{"internal/runner"}, shared...),
	"cmd/planton":        append([]string{"internal/cli", "internal/runner", "client"}, shared...),
	"cmd/planton-mirror": append([]string{"internal/cli", "internal/admin", "mirror"}, shared...),
}

// notShipped are the folders that no released program links. They may import anything.
var notShipped = []string{"internal/test", "mirror/internal/storetest", "mirror/internal/testrig", "examples"}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

func folderOf(pkg string) string {
	for pkg != "." && mayImport[pkg] == nil {
		pkg = path.Dir(pkg)
	}
	return pkg
}

// packages returns what each of the module's packages imports of the module, leaving out its tests.
func packages(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(tk.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "tools") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		own, err := importsOf(name)
		imports[path.Dir(name)] = append(imports[path.Dir(name)], own...)
		return err
	})
	tk.OK(t, err)
	if len(imports["cmd/planton"]) == 0 {
		t.Fatal("found no imports of cmd/planton")
	}
	return imports
}

func importsOf(name string) (own []string, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(tk.Root(), name), nil, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		if pkg, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
			own = append(own, pkg)
		}
	}
	return own, nil
}

func TestImportsGoOneWay(t *testing.T) {
	for pkg, imports := range packages(t) {
		if within(pkg, notShipped...) {
			continue
		}
		folder := folderOf(pkg)
		if folder == "." {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports {
			allowed := folderOf(imported) == folder || within(imported, mayImport[folder]...)
			if !allowed || within(imported, notShipped...) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}

func TestADeployKnowsNoEngine(t *testing.T) {
	const engines = "internal/runner/engine/"
	for pkg, imports := range packages(t) {
		// These two list the engines, and check each one's tool.
		if !within(pkg, "internal/runner") || within(pkg, "internal/runner/engines", "internal/runner/doctor") {
			continue
		}
		for _, imported := range imports {
			rest, isEngine := strings.CutPrefix(imported, engines)
			name, _, _ := strings.Cut(rest, "/")
			if isEngine && !within(pkg, engines+name) {
				t.Errorf("%s imports %s, and should go through package engine", pkg, imported)
			}
		}
	}
}

func TestWhatEachProgramLeavesOut(t *testing.T) {
	for pkg, banned := range map[string][]string{
		"cmd/planton-mirror": {"github.com/pulumi/"},
		"cmd/planton":        {"labstack/echo", "go.etcd.io/bbolt", "minio-go", "pulumi/sdk/v3/go/common/workspace"},
		"client":             {"github.com/pulumi/", "google.golang.org/grpc"},
		"index/artifact":     {"golang.org/x/"},
	} {
		linked := tk.Must(exec.Command(tk.Need(t, "go"), "list", "-deps", module+pkg).Output())
		for _, word := range banned {
			tk.Equal(t, pkg+" links "+word, strings.Contains(string(linked), word), false)
		}
	}
}

// listed returns the packages in the tables of docs/architecture.md. A row starts
// with their names, which are below the folder in the heading of its table.
func listed() (names []string) {
	text := tk.Must(os.ReadFile(filepath.Join(tk.Root(), "docs", "architecture.md")))
	_, section, _ := strings.Cut(string(text), "\n## Packages\n")
	folder := ""
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "### ") {
			folder = strings.Join(quoted(line), "")
		}
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, name := range quoted(cells[1]) {
				names = append(names, path.Join(folder, name))
			}
		}
	}
	return names
}

func quoted(text string) (words []string) {
	for i, part := range strings.Split(text, "`") {
		if i%2 == 1 {
			words = append(words, part)
		}
	}
	return words
}

func TestTheManualNamesEveryPackage(t *testing.T) {
	names := listed()
	for pkg := range packages(t) {
		if !slices.Contains(names, pkg) {
			t.Errorf("docs/architecture.md does not name %s", pkg)
		}
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(tk.Root(), name)); err != nil {
			t.Errorf("docs/architecture.md names %s, which is not there", name)
		}
	}
}
