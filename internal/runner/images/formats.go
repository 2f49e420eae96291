package images

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Format is a way to list images.
type Format string

const (
	// List is one image a line.
	List Format = "list"
	// Skopeo is the source of `skopeo sync --src yaml`.
	Skopeo Format = "skopeo"
	// Hauler is a manifest for `hauler store sync`.
	Hauler Format = "hauler"
	// Zarf is a zarf.yaml with one component.
	Zarf Format = "zarf"
)

// Formats names them all, for a flag's help.
const Formats = "list, skopeo, hauler or zarf"

// collectionName is what Hauler's manifest and Zarf's package are called.
const collectionName = "planton-images"

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	format := Format(name)
	if !slices.Contains([]Format{List, Skopeo, Hauler, Zarf}, format) {
		return "", unknownFormat(format)
	}
	return format, nil
}

func unknownFormat(format Format) error {
	return fault.Invalid("%q is not a format for images: use %s", format, Formats)
}

// Write lists the images, normalised, sorted and each once. It writes nothing if one is no image reference.
func Write(w io.Writer, format Format, images []string) error {
	references := map[string]reference{}
	for i, image := range images {
		parsed, err := parseReference(image)
		if err != nil {
			return fmt.Errorf("image %d of %d is %w", i+1, len(images), err)
		}
		references[parsed.String()] = parsed
	}
	names := slices.Sorted(maps.Keys(references))
	switch format {
	case List:
		return writeLines(w, names)
	case Skopeo:
		return writeYAML(w, skopeoSource(names, references))
	case Hauler:
		return writeYAML(w, haulerManifest(names))
	case Zarf:
		return writeYAML(w, zarfPackage(names))
	}
	return unknownFormat(format)
}

func writeLines(w io.Writer, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func writeYAML(w io.Writer, document any) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return encoder.Close()
}

type skopeoRegistry struct {
	// Images has the tags and digests of each repository.
	Images map[string][]string `yaml:"images"`
}

func skopeoSource(names []string, references map[string]reference) map[string]skopeoRegistry {
	registries := map[string]skopeoRegistry{}
	for _, name := range names {
		r := references[name]
		if registries[r.registry].Images == nil {
			registries[r.registry] = skopeoRegistry{Images: map[string][]string{}}
		}
		repositories := registries[r.registry].Images
		repositories[r.path] = append(repositories[r.path], r.version())
	}
	return registries
}

type named struct {
	Name string `yaml:"name"`
}

type haulerImages struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   named  `yaml:"metadata"`
	Spec       struct {
		Images []named `yaml:"images"`
	} `yaml:"spec"`
}

func haulerManifest(names []string) haulerImages {
	manifest := haulerImages{APIVersion: "content.hauler.cattle.io/v1", Kind: "Images", Metadata: named{collectionName}}
	for _, name := range names {
		manifest.Spec.Images = append(manifest.Spec.Images, named{name})
	}
	return manifest
}

type zarfConfig struct {
	Kind       string          `yaml:"kind"`
	Metadata   named           `yaml:"metadata"`
	Components []zarfComponent `yaml:"components"`
}

type zarfComponent struct {
	Name     string   `yaml:"name"`
	Required bool     `yaml:"required"`
	Images   []string `yaml:"images"`
}

func zarfPackage(names []string) zarfConfig {
	return zarfConfig{
		Kind:       "ZarfPackageConfig",
		Metadata:   named{collectionName},
		Components: []zarfComponent{{Name: "images", Required: true, Images: names}},
	}
}
