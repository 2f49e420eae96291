package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// kustomize builds an overlay in-process. Lines in errors are those of its output.
func kustomize(dir string) (*yamldoc.Node, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fault.Invalid("kustomize %s: %w", dir, err)
	}
	if resources.Size() != 1 {
		const format = "kustomize %s: the overlay must yield one manifest, and yields %d"
		return nil, fault.Invalid(format, dir, resources.Size())
	}
	// AsYaml would pass through JSON, and turn a typed 1.10 into 1.1.
	text, err := resources.Resources()[0].RNode.String()
	if err != nil {
		return nil, fault.Invalid("kustomize %s: %w", dir, err)
	}
	return yamldoc.Read("kustomize "+dir, strings.NewReader(text))
}
