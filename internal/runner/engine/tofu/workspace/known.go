package workspace

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// Known returns the workspace below parent that a state has had, for a run that knows neither its kind nor its name.
// If it has had none, the kind is one that no component has.
func Known(parent, id string) Spec {
	spec := Spec{Kind: "by-state", Name: "state", ID: id, Root: "."}
	ending := "-" + spec.hash()
	found, _ := fs.Glob(os.DirFS(parent), "*/*"+ending) // the pattern is well formed
	for _, dir := range found {
		if kind := path.Dir(dir); kind != spec.Kind {
			spec.Kind = kind
			spec.Name = strings.TrimSuffix(path.Base(dir), ending)
			break
		}
	}
	return spec
}
