package gobuild

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// built remembers the binary of one component at one commit.
type built struct {
	Commit string        `json:"commit"`
	File   string        `json:"file"`
	Blob   artifact.Blob `json:"blob"`
}

// fixedRef matches a release's tag or a commit. Anything else may be a branch, which moves.
var fixedRef = regexp.MustCompile(`^(v\d+\.\d+\.\d+.*|[0-9a-f]{40})$`)

// Git builds a component from its source's repository, at tag or else at the
// default branch. A release is built once, and then needs no network.
func (b Builder) Git(
	ctx context.Context, repository string, src source.Source, tag, component string,
) (cache.File, error) {
	ref := cmp.Or(tag, "HEAD")
	stage := filepath.Join(b.CheckoutsDir, strings.Replace(src.Name, "/", "+", 1), strings.ReplaceAll(ref, "/", "~"))
	waiting := func() { b.Report.Noticef("Waiting for another build of %s %s", src.Name, ref) }
	unlock, err := filelock.Lock(ctx, stage+".lock", waiting)
	if err != nil {
		return cache.File{}, err
	}
	defer unlock()

	var last built
	notePath := filepath.Join(stage, component+".json")
	if data, err := os.ReadFile(notePath); err == nil {
		_ = json.Unmarshal(data, &last) // a damaged note means building again
	}
	lastBinary := b.file(last.File, last.Blob)
	usable := last.File != "" && lastBinary.Check() == nil
	if usable && fixedRef.MatchString(tag) {
		return lastBinary, nil
	}

	// A checkout that was killed cannot be trusted, and a fresh one costs little.
	co := checkout{dir: filepath.Join(stage, "checkout")}
	defer os.RemoveAll(co.dir)
	commit, err := co.fetch(ctx, repository, ref)
	if err != nil {
		return cache.File{}, err
	}
	if usable && commit == last.Commit {
		return lastBinary, nil
	}
	pkg, err := co.find(ctx, src, component)
	if err != nil {
		return cache.File{}, err
	}
	if err := co.populate(ctx, pkg); err != nil {
		return cache.File{}, err
	}
	b.Report.Noticef("Building %s at %.12s; the first build can take minutes", component, commit)
	binary, err := b.build(ctx, filepath.Join(co.dir, pkg), component, "GOWORK=off")
	if err != nil {
		return cache.File{}, err
	}
	return binary, atomicfile.WriteJSON(notePath, 0o644, built{commit, filepath.Base(binary.Path), binary.Content})
}

type checkout struct{ dir string }

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	env := []string{
		"GIT_TERMINAL_PROMPT=0",
		// Inside a git hook these variables would point at the user's own repository.
		"GIT_DIR=" + filepath.Join(c.dir, ".git"),
		"GIT_WORK_TREE=" + c.dir,
		"GIT_INDEX_FILE=" + filepath.Join(c.dir, ".git", "index"),
	}
	return run(ctx, c.dir, env, "git", args...)
}

// fetch gets one commit with its trees and none of its files.
func (c checkout) fetch(ctx context.Context, repository, ref string) (commit string, err error) {
	if err := machine.EmptyDir(c.dir, 0o700); err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"remote", "add", "--", "origin", repository},
		{"fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "--", "origin", ref},
	} {
		if _, err := c.git(ctx, args...); err != nil {
			return "", err
		}
	}
	return c.git(ctx, "rev-parse", "FETCH_HEAD^{commit}")
}

// find returns the folder of a component's program.
func (c checkout) find(ctx context.Context, src source.Source, component string) (string, error) {
	listing, err := c.git(ctx, "ls-tree", "-r", "-d", "--name-only", "FETCH_HEAD")
	if err != nil {
		return "", err
	}
	return findProgram(listing, src, component)
}

// findProgram looks in a list of a repository's folders, one a line.
func findProgram(folders string, src source.Source, component string) (string, error) {
	trees := contract.SourceTrees
	if g, _ := contract.GenerationOf(src.Name); !g.Renamed.IsZero() {
		// git follows the rename, so a later tree would be another source's code.
		trees = trees[len(trees)-1:]
	}
	root := cmp.Or(regexp.QuoteMeta(src.APIRoot), `[\w./-]+`)
	var others []string
	for _, tree := range trees {
		pattern := regexp.MustCompile(`(?m)^` + strings.Replace(tree, "{root}", root, 1) + `$`)
		for _, m := range pattern.FindAllStringSubmatch(folders, -1) {
			if m[1] == component {
				return m[0], nil
			}
			others = append(others, m[1])
		}
	}
	return "", fault.Absent("the repository has no component %s%s", component, spelling.Suggest(component, others))
}

// populate checks out pkg and the packages of the same module that it needs,
// a level of imports at a time. Upstream's whole tree is gigabytes.
func (c checkout) populate(ctx context.Context, pkg string) error {
	patterns, seen := []string{"go.mod", "go.sum"}, map[string]bool{pkg: true}
	for level := []string{pkg}; len(level) > 0; {
		for _, dir := range level {
			patterns = append(patterns, "/"+dir+"/")
		}
		args := append([]string{"sparse-checkout", "set", "--no-cone", "--"}, patterns...)
		if _, err := c.git(ctx, args...); err != nil {
			return err
		}
		if _, err := c.git(ctx, "checkout", "--quiet", "--detach", "FETCH_HEAD"); err != nil {
			return err
		}
		goMod, err := os.ReadFile(filepath.Join(c.dir, "go.mod"))
		if err != nil {
			return fmt.Errorf("the repository is not a Go module: %w", err)
		}
		var next []string
		for _, dir := range level {
			for _, imported := range imports(filepath.Join(c.dir, dir)) {
				if dep, ok := strings.CutPrefix(imported, modfile.ModulePath(goMod)+"/"); ok && !seen[dep] {
					seen[dep] = true
					next = append(next, dep)
				}
			}
		}
		level = next
	}
	return nil
}

// imports lists what a package imports. Files that do not parse are left for the compiler to report.
func imports(dir string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), "*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ImportsOnly)
		if err != nil || strings.HasSuffix(name, "_test.go") {
			continue
		}
		for _, spec := range file.Imports {
			paths = append(paths, strings.Trim(spec.Path.Value, `"`))
		}
	}
	return paths
}
