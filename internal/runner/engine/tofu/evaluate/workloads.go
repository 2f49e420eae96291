package evaluate

import "github.com/planton-mirror/planton-mirror/internal/runner/survey"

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

func addManifest(found *survey.Findings, i *instance, argument string) {
	found.AddImageGap("the %s of %s is not scanned", argument, i.of.address)
}
