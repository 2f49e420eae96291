package web

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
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
func (s *Site) Backstage(_ context.Context, v Visit) ([]byte, error) {
	sources, err := s.view(v).Sources()
	if err != nil {
		return nil, err
	}
	var out []byte
	for _, src := range sources {
		for _, e := range s.components(v, src.Name) {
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

// components returns one item for each of a source's components, whatever its platforms.
func (s *Site) components(v Visit, src string) []holdings.Item {
	var items []holdings.Item
	listed := map[string]bool{}
	assets, _ := s.opts.Catalog.Assets(src) // damage starts a rebuild, during which the feed fails
	for _, asset := range assets {
		component, _, ok := componentname.ParseAsset(asset)
		if !ok || listed[component] {
			continue
		}
		if item, ok := s.newest(v, src, asset); ok {
			listed[component] = true
			items = append(items, item)
		}
	}
	return items
}

// newest returns an asset at its latest release that the caller may have.
func (s *Site) newest(v Visit, src, asset string) (holdings.Item, bool) {
	tags, _ := s.opts.Catalog.Tags(src, asset) // as in components
	for _, tag := range slices.Backward(tags) {
		name, _ := artifact.NewName(src, tag, asset) // the index holds only valid names
		item, err := s.view(v).Named(name)
		if err == nil && item.Refusal == nil {
			return item, true
		}
	}
	return holdings.Item{}, false
}

func entityOf(v Visit, e holdings.Item) entity {
	src := e.Record.Name.Source()
	query := url.Values{"source": {src}, "tag": {e.Record.Name.Tag()}, "name": {e.Title}}
	return entity{
		APIVersion: "backstage.io/v1alpha1",
		Kind:       "Component",
		Metadata: entityMetadata{
			Name:        entityName(e.Title),
			Namespace:   entityName(src),
			Description: "A Planton component from " + src,
			Annotations: map[string]string{
				"planton-mirror/version": e.Record.Name.Tag(),
				"planton-mirror/digest":  e.Record.Content.Digest.String(),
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
