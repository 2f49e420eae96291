package modules

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// readFolder takes the local modules that the user's calls too, and the files that any of them reaches by ../.
func readFolder(dir, registry, home string) (Module, error) {
	abs, err := filepath.EvalSymlinks(child.Absolute(dir))
	if err != nil {
		return Module{}, fault.Invalid("%w", err)
	}
	top := filepath.VolumeName(abs) + string(filepath.Separator)
	root := cmp.Or(filepath.ToSlash(strings.TrimPrefix(abs, top)), ".")
	disk := os.DirFS(top)
	declared, err := tfmodule.Read(disk, root, registry)
	if err != nil {
		return Module{}, err
	}
	needed := slices.Clone(declared.Dirs)
	for _, each := range declared.Dirs {
		needed = append(needed, reachedFrom(disk, each, root)...)
	}
	base := commonFolder(needed)
	files := &collection{from: disk, files: map[string]File{}}
	files.home, _ = os.Stat(home) // or it is in nobody's way
	for _, each := range needed {
		if err := files.add(each, base); err != nil {
			return Module{}, err
		}
	}
	return Module{Declared: declared, Files: files.files, Root: below(base, root)}, nil
}

// climbing matches a path that starts by leaving a folder, as far as it is plain text.
var climbing = regexp.MustCompile(`(?:"|\}/)(\.\.(?:/[^"$%*?{\[\n]*)?)(.)`)

// reachedFrom returns what the configuration in dir names by ../, from there or from the root.
// Without those, fileset would find nothing, and the resources that it counts would be deleted.
func reachedFrom(disk fs.FS, dir, root string) (reached []string) {
	entries, _ := fs.ReadDir(disk, dir) // it has just been read
	for _, entry := range entries {
		extension := path.Ext(strings.TrimSuffix(entry.Name(), ".json"))
		if extension != ".tf" && extension != ".tofu" && extension != ".tfvars" {
			continue
		}
		text, _ := fs.ReadFile(disk, path.Join(dir, entry.Name())) // gathering the files reports it
		for _, match := range climbing.FindAllStringSubmatch(string(text), -1) {
			relative := match[1]
			if match[2] != `"` && relative != ".." {
				relative = path.Dir(relative) // the rest is computed, and may be anything in that folder
			}
			reached = append(reached, path.Join(dir, relative), path.Join(root, relative))
		}
	}
	return slices.DeleteFunc(reached, func(name string) bool {
		_, err := fs.Stat(disk, name)
		return err != nil
	})
}

func commonFolder(paths []string) string {
	common := paths[0]
	for _, each := range paths {
		for common != "." && !strings.HasPrefix(each+"/", common+"/") {
			common = path.Dir(common)
		}
	}
	return common
}

// below returns a path from a folder that holds it.
func below(base, name string) string {
	if base == "." {
		return name
	}
	return path.Join(".", strings.TrimPrefix(name, base))
}
