package gobuild

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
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
func (b Builder) Git(ctx context.Context, repository string, src source.Source, tag, component string) (download.File, error) {
	ref := cmp.Or(tag, "HEAD")
	stage := b.Settings.Path("staging-workspaces", strings.Replace(src.Name, "/", "+", 1), strings.ReplaceAll(ref, "/", "~"))
	unlock, err := filelock.Lock(ctx, stage+".lock", func() { b.Noticef("Waiting for another build of %s %s", src.Name, ref) })
	if err != nil {
		return download.File{}, err
	}
	defer unlock()

	var last built
	notePath := filepath.Join(stage, component+".json")
	if data, err := os.ReadFile(notePath); err == nil {
		_ = json.Unmarshal(data, &last) // a damaged note means building again
	}
	f := download.File{Record: artifact.Record{Content: last.Blob}, Path: b.Settings.Path("builds", last.File)}
	usable := last.File != "" && f.Check() == nil
	if usable && fixedRef.MatchString(tag) {
		return f, nil
	}

	// A checkout that was killed cannot be trusted, and a fresh one costs little.
	co := checkout{dir: filepath.Join(stage, "checkout")}
	defer os.RemoveAll(co.dir)
	commit, err := co.fetch(ctx, repository, ref)
	if err != nil || usable && commit == last.Commit {
		return f, err
	}
	pkg, err := co.find(ctx, src, component)
	if err == nil {
		err = co.populate(ctx, pkg)
	}
	if err != nil {
		return f, err
	}
	b.Noticef("Building %s at %.12s; the first build can take minutes", component, commit)
	if f, err = b.build(ctx, filepath.Join(co.dir, pkg), component, "GOWORK=off"); err != nil {
		return f, err
	}
	data, err := json.Marshal(built{commit, filepath.Base(f.Path), f.Content})
	return f, cmp.Or(err, atomicfile.WriteBytes(notePath, 0o644, data))
}

type checkout struct{ dir string }

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	// Inside a git hook these variables would point at the user's own repository.
	return run(ctx, c.dir, []string{"GIT_TERMINAL_PROMPT=0", "GIT_DIR=" + filepath.Join(c.dir, ".git"), "GIT_WORK_TREE=" + c.dir,
		"GIT_INDEX_FILE=" + filepath.Join(c.dir, ".git", "index")}, "git", args...)
}

// fetch gets one commit with its trees and none of its files.
func (c checkout) fetch(ctx context.Context, repository, ref string) (commit string, err error) {
	if err := errors.Join(os.RemoveAll(c.dir), os.MkdirAll(c.dir, 0o700)); err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"remote", "add", "--", "origin", repository},
		{"fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "--", "origin", ref},
		{"rev-parse", "FETCH_HEAD^{commit}"},
	} {
		if commit, err = c.git(ctx, args...); err != nil {
			return "", err
		}
	}
	return commit, nil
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
		if _, err := c.git(ctx, append([]string{"sparse-checkout", "set", "--no-cone", "--"}, patterns...)...); err != nil {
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
					seen[dep], next = true, append(next, dep)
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
		if file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ImportsOnly); err == nil && !strings.HasSuffix(name, "_test.go") {
			for _, spec := range file.Imports {
				paths = append(paths, strings.Trim(spec.Path.Value, `"`))
			}
		}
	}
	return paths
}
