// Package gobin reads what a Go binary of any platform says about its own build.
package gobin

import (
	"debug/buildinfo"
	"io"
	"os"

	"golang.org/x/mod/semver"
)

// Module is a linked Go module.
type Module struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	// Sum is its hash in go.sum.
	Sum string `json:"sum,omitempty"`
}

// Info is a binary's build information.
type Info struct {
	Go string `json:"go"`
	// Main is the path of the program's own module.
	Main    string   `json:"main"`
	Modules []Module `json:"modules"`
}

// Read returns the build information, and false if r is not a Go binary.
func Read(r io.ReaderAt) (Info, bool) {
	build, err := buildinfo.Read(r)
	if err != nil {
		return Info{}, false
	}
	info := Info{Go: build.GoVersion, Main: build.Main.Path}
	for _, dep := range build.Deps {
		m := Module{dep.Path, dep.Version, dep.Sum}
		if dep.Replace != nil && semver.IsValid(dep.Replace.Version) {
			m.Version, m.Sum = dep.Replace.Version, dep.Replace.Sum
		}
		info.Modules = append(info.Modules, m)
	}
	return info, true
}

// ReadFile is Read for a path.
func ReadFile(path string) (Info, error) {
	f, err := os.Open(path)
	if err != nil {
		return Info{}, err
	}
	defer f.Close()
	info, _ := Read(f)
	return info, nil
}
