package evaluate

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// addContainers looks for containers wherever one of the kubernetes provider's workloads has them.
func addContainers(found *survey.Findings, address string, b body) {
	for _, name := range []string{"init_container", "container"} {
		for _, container := range b.blocks(name) {
			image := container.text("image")
			if image.cause != "" {
				found.AddImageGap("an image of %s depends on %s", address, image.cause)
			}
			if image.value != "" {
				found.AddImage(image.value)
			}
		}
	}
	for _, name := range []string{"spec", "template", "job_template"} {
		for _, nested := range b.blocks(name) {
			addContainers(found, address, nested)
		}
	}
}

// addManifest scans an argument that is a Kubernetes object, or its YAML.
func addManifest(found *survey.Findings, i *instance, argument string) {
	var d drafter
	manifest := d.argument(i.body, argument)
	if d.cause != "" && i.isDownloaded(argument) {
		return
	}
	listed, err := imagesIn(manifest)
	if err != nil || manifest.RawEquals(marker) {
		d.lose(cmp.Or(d.cause, "text that is not YAML"))
	}
	if d.isLossy {
		found.AddImageGap("the manifest of %s depends on %s", i.of.address, d.cause)
	}
	for _, image := range listed {
		if isMarked(image) {
			found.AddImageGap("an image of %s depends on %s", i.of.address, d.cause)
		} else {
			found.AddImage(image)
		}
	}
}

func imagesIn(manifest cty.Value) ([]string, error) {
	if text, ok := asString(manifest); ok {
		return images.InYAML([]byte(text))
	}
	document, err := ctyjson.SimpleJSONValue{Value: manifest}.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return images.InYAML(document)
}
