package images

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/runner/helmchart"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

const (
	// imagesAnnotation is where a chart may list its images, such as those that its operator starts.
	imagesAnnotation = "helm.sh/images"
	// Injected is no image. Istio's webhook replaces it as the pod is created.
	Injected = "auto"
)

// OfChart renders a chart's .tgz, and returns its images, normalised, sorted and each once. Gaps say, each in a
// sentence, why there may be more. Neither they nor an error quote a value.
func OfChart(archive []byte, chart survey.Chart) (found []string, gaps []string, err error) {
	release := helmchart.Release{Name: chart.Release, Namespace: chart.Namespace, Values: chart.Values}
	rendering, err := helmchart.Render(archive, release)
	if err != nil {
		return nil, nil, err
	}
	findings := survey.Findings{ImageGaps: rendering.Failures}
	for _, name := range slices.Sorted(maps.Keys(rendering.Manifests)) {
		addRendered(&findings, name, rendering.Manifests[name])
	}
	for _, name := range slices.Sorted(maps.Keys(rendering.Annotations)) {
		addAnnotated(&findings, name+"/Chart.yaml", rendering.Annotations[name][imagesAnnotation])
	}
	slices.Sort(findings.Images)
	return findings.Images, findings.ImageGaps, nil
}

func addRendered(findings *survey.Findings, file, text string) {
	images, err := InYAML([]byte(text))
	if err != nil {
		findings.AddImageGap("in the output of %s, %v", file, err)
		return
	}
	for _, image := range images {
		addImage(findings, file, image)
	}
}

func addAnnotated(findings *survey.Findings, file, annotation string) {
	var entries []struct {
		Image string `yaml:"image"`
	}
	if err := yaml.Unmarshal([]byte(annotation), &entries); err != nil {
		findings.AddImageGap("%s has a %s annotation that is not a list of images", file, imagesAnnotation)
		return
	}
	for _, entry := range entries {
		addImage(findings, file, entry.Image)
	}
}

func addImage(findings *survey.Findings, file, image string) {
	if strings.Contains(image, survey.Unknown) {
		findings.AddImageGap("%s has an image that depends on a value that is not known yet", file)
		return
	}
	if image == Injected {
		findings.AddImageGap("%s has an image that a webhook chooses when the pod is created", file)
		return
	}
	name, err := Normalise(image)
	if err != nil {
		findings.AddImageGap("%s has an image that is %v", file, err)
		return
	}
	findings.AddImage(name)
}
