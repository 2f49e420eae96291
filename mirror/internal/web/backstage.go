package web

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

// entity is a Backstage catalog entity of the kind Component.
type entity struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name        string              `yaml:"name"`
		Namespace   string              `yaml:"namespace"`
		Description string              `yaml:"description"`
		Annotations map[string]string   `yaml:"annotations"`
		Links       []map[string]string `yaml:"links"`
	} `yaml:"metadata"`
	Spec map[string]string `yaml:"spec"`
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// entityName fits Backstage's names and namespaces: up to 63 letters and digits, joined by single hyphens.
func entityName(s string) string {
	name := strings.Trim(notAlphanumeric.ReplaceAllString(s, "-"), "-")
	if len(name) > 63 || name == "" {
		name = strings.Trim(name[:min(len(name), 54)], "-") + "x" + verify.Bytes([]byte(s)).Digest.Hex()[:8]
	}
	return name
}

// Backstage returns one entity for each component that the caller may have, at its newest release.
func (s *Site) Backstage(v Visit) ([]byte, error) {
	sources, err := s.sources(v)
	var out []byte
	for _, src := range sources {
		listed := map[string]bool{}
		for e := range s.newest(v, src, func(asset string) bool {
			component, _, ok := componentname.ParseAsset(asset)
			return ok && !listed[component]
		}) {
			listed[e.Component] = true
			doc := entity{APIVersion: "backstage.io/v1alpha1", Kind: "Component",
				Spec: map[string]string{"type": "infrastructure", "lifecycle": "production", "owner": cmp.Or(v.Query.Get("owner"), "group:default/platform")}}
			m := &doc.Metadata
			m.Name, m.Namespace, m.Description = entityName(e.Component), entityName(src), "A Planton component from "+src
			m.Annotations = map[string]string{"planton-mirror/version": e.Name.Tag(), "planton-mirror/digest": e.Content.Digest.String()}
			m.Links = []map[string]string{{"title": "On the mirror", "url": v.Base + "/component?" + url.Values{"source": {src}, "tag": {e.Name.Tag()}, "name": {e.Component}}.Encode()}}
			text, marshalErr := yaml.Marshal(doc)
			out, err = append(append(out, "---\n"...), text...), cmp.Or(err, marshalErr)
		}
	}
	return out, err
}
