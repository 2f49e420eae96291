package web

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

// entity is a Backstage catalog entity of the kind Component.
type entity struct {
	APIVersion string            `yaml:"apiVersion"`
	Kind       string            `yaml:"kind"`
	Metadata   entityMetadata    `yaml:"metadata"`
	Spec       map[string]string `yaml:"spec"`
}

type entityMetadata struct {
	Name        string              `yaml:"name"`
	Namespace   string              `yaml:"namespace"`
	Description string              `yaml:"description"`
	Annotations map[string]string   `yaml:"annotations"`
	Links       []map[string]string `yaml:"links"`
}

// Backstage returns one entity for each component that the caller may have, at its newest release.
func (s *Site) Backstage(ctx context.Context, v Visit) ([]byte, error) {
	sources, err := s.sources(v)
	if err != nil {
		return nil, err
	}
	var out []byte
	for _, src := range sources {
		for _, e := range s.components(ctx, v, src) {
			text, err := yaml.Marshal(entityOf(v, e))
			if err != nil {
				return nil, err
			}
			out = append(out, "---\n"...)
			out = append(out, text...)
		}
	}
	return out, nil
}

// components returns one entry for each of a source's components, whatever its platforms.
func (s *Site) components(ctx context.Context, v Visit, src string) []entry {
	var entries []entry
	listed := map[string]bool{}
	for _, asset := range s.assetsOf(src) {
		component, _, ok := componentname.ParseAsset(asset)
		if !ok || listed[component] {
			continue
		}
		if e, ok := s.newest(ctx, v, src, asset); ok {
			listed[component] = true
			entries = append(entries, e)
		}
	}
	return entries
}

func entityOf(v Visit, e entry) entity {
	src := e.Name.Source()
	query := url.Values{"source": {src}, "tag": {e.Name.Tag()}, "name": {e.Component}}
	return entity{
		APIVersion: "backstage.io/v1alpha1",
		Kind:       "Component",
		Metadata: entityMetadata{
			Name:        entityName(e.Component),
			Namespace:   entityName(src),
			Description: "A Planton component from " + src,
			Annotations: map[string]string{
				"planton-mirror/version": e.Name.Tag(),
				"planton-mirror/digest":  e.Content.Digest.String(),
			},
			Links: []map[string]string{{"title": "On the mirror", "url": v.Base + "/component?" + query.Encode()}},
		},
		Spec: map[string]string{
			"type":      "infrastructure",
			"lifecycle": "production",
			"owner":     cmp.Or(v.Query.Get("owner"), "group:default/platform"),
		},
	}
}

const maxEntityName = 63

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// entityName fits Backstage's names and namespaces: letters and digits, joined by single hyphens.
// One that is too long or empty gets a hash, to stay unique.
func entityName(s string) string {
	name := strings.Trim(notAlphanumeric.ReplaceAllString(s, "-"), "-")
	if name != "" && len(name) <= maxEntityName {
		return name
	}
	suffix := "x" + verify.Bytes([]byte(s)).Digest.Hex()[:8]
	stem := name[:min(len(name), maxEntityName-len(suffix))]
	return strings.Trim(stem, "-") + suffix
}
