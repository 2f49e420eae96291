// Package images finds the container images in Kubernetes objects and Helm charts, and lists them for the tools that
// copy images into a site's registry.
package images

import (
	"maps"
	"slices"
	"strings"
)

// InYAML returns the images in YAML or JSON documents, as they are written, sorted and each once. It leaves out those
// of Helm's test hooks. An error quotes nothing from the documents.
func InYAML(documents []byte) ([]string, error) {
	parsed, err := parseDocuments(documents)
	if err != nil {
		return nil, err
	}
	found := imageSet{}
	found.scan(parsed)
	return found.sorted(), nil
}

type imageSet map[string]bool

func (s imageSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func (s imageSet) add(image string) {
	image = strings.TrimSpace(image)
	if image != "" {
		s[image] = true
	}
}

// scan goes by shape and not by kind, since a custom resource may hold a pod's spec, or a whole object, anywhere.
func (s imageSet) scan(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.scan(item)
		}
	case map[string]any:
		s.scanFields(value)
	}
}

func (s imageSet) scanFields(fields map[string]any) {
	kind := textAt(fields, "kind")
	if kind == "CustomResourceDefinition" || isTestHook(fields) {
		return
	}
	if kind != "" {
		s.add(textAt(fields, "spec", "image"))
	}
	for _, key := range []string{"containers", "initContainers", "ephemeralContainers"} {
		containers, _ := fields[key].([]any)
		for _, container := range containers {
			s.add(textAt(container, "image"))
		}
	}
	volumes, _ := fields["volumes"].([]any)
	for _, volume := range volumes {
		s.add(textAt(volume, "image", "reference"))
	}
	for _, value := range fields {
		s.scan(value)
	}
}

// isTestHook reports whether only `helm test` creates the object.
func isTestHook(object map[string]any) bool {
	for event := range strings.SplitSeq(textAt(object, "metadata", "annotations", "helm.sh/hook"), ",") {
		switch strings.ToLower(strings.TrimSpace(event)) {
		case "test", "test-success", "test-failure":
		default:
			return false
		}
	}
	return true
}

// textAt returns the string at a path of keys, or "" if there is none.
func textAt(value any, path ...string) string {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	text, _ := value.(string)
	return text
}
