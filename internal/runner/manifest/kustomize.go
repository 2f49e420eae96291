package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// kustomize builds an overlay in-process. Lines in errors are those of its output.
func kustomize(dir string) ([]*yamldoc.Node, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fault.Invalid("kustomize %s: %w", dir, err)
	}
	if resources.Size() == 0 {
		return nil, fault.Invalid("kustomize %s: the overlay yields no manifest", dir)
	}
	var texts []string
	for _, resource := range resources.Resources() {
		// AsYaml would pass through JSON, and turn a typed 1.10 into 1.1.
		text, err := resource.RNode.String()
		if err != nil {
			return nil, fault.Invalid("kustomize %s: %w", dir, err)
		}
		texts = append(texts, text)
	}
	return yamldoc.ReadAll("kustomize "+dir, strings.NewReader(strings.Join(texts, "---\n")))
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// IsOverlay reports whether a folder is one that kustomize builds.
func IsOverlay(dir string) bool {
	has := func(name string) bool { return machine.Exists(filepath.Join(dir, name)) }
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), has)
}

// anchorOf returns what --kustomize-dir would be for an overlay, so that both ways to name it mean the same files.
func anchorOf(overlay string) string {
	absolute, err := filepath.Abs(overlay)
	if err != nil || filepath.Base(filepath.Dir(absolute)) != "overlays" {
		return overlay
	}
	return filepath.Join(overlay, "..", "..")
}
