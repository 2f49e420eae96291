package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Links is what a manifest says of other resources.
type Links struct {
	References    []schema.Reference
	Mentions      []schema.Mention
	Relationships []Relationship
	// Connection names the cluster that a workload runs on, and ConnectionName is a cluster's own. Both may be empty.
	Connection, ConnectionName string
}

// Relationship is an entry of metadata.relationships. Whatever its type, the other resource comes first.
type Relationship struct {
	yamldoc.Position
	Kind, Env, Name, Type string
}

// Links reads a manifest that has been edited. Without a schema it has no references.
func (m *Manifest) Links(s *schema.Schema, src source.Source) Links {
	var links Links
	if s != nil {
		links.References, links.Mentions = s.Links(m.target)
	}
	metadata := m.target.Get("metadata")
	for _, item := range metadata.Get("relationships").Items {
		links.Relationships = append(links.Relationships, Relationship{
			Position: item.Position,
			Kind:     item.Get("kind").Text,
			Env:      item.Get("env").Text,
			Name:     item.Get("name").Text,
			Type:     item.Get("type").Text,
		})
	}
	links.Connection = m.annotation(contract.Connection, src)
	links.ConnectionName = m.annotation(contract.ConnectionName, src)
	return links
}

// annotation finds a key in the domain of any generation. It is empty if there is none.
func (m *Manifest) annotation(key contract.Key, src source.Source) (value string) {
	annotations := m.target.Get("metadata").Get(string(contract.Annotations))
	for _, s := range source.NewSet(src) {
		value = cmp.Or(value, annotations.Get(key.In(s.Domain)).Text)
	}
	return value
}

// Slug is what references call the resource by, if not by its name.
func (m *Manifest) Slug() string { return m.target.Get("metadata").Get("slug").Text }

// MayRefer reports, with no schema, whether the manifest could have a reference.
func (m *Manifest) MayRefer() bool {
	isValueFrom := func(f yamldoc.Field) bool { return spelling.Same(f.Key, "valueFrom") }
	for n := range m.target.All {
		if slices.ContainsFunc(n.Fields, isValueFrom) {
			return true
		}
	}
	return strings.Contains(spelling.Fold(strings.Join(m.set, ",")), "valuefrom")
}

// Neighbour returns a manifest with no spec for another resource, whose state is in the same backend as m's.
func (m *Manifest) Neighbour(kind, env, name string, src source.Source) *Manifest {
	field := func(key, text string) yamldoc.Field {
		return yamldoc.Field{Key: key, Value: &yamldoc.Node{Kind: yamldoc.Scalar, Text: text, Quoted: true}}
	}
	metadata := mapping(field("org", m.Identity().Org), field("env", env), field("name", name))
	for _, place := range []contract.Place{contract.Labels, contract.Annotations} {
		written := slices.Clone(m.target.Get("metadata").Get(string(place)).Fields)
		kept := slices.DeleteFunc(written, func(f yamldoc.Field) bool { return !namesBackend(f.Key, src) })
		metadata.Fields = append(metadata.Fields, yamldoc.Field{Key: string(place), Value: mapping(kept...)})
	}
	target := mapping(field("kind", kind), yamldoc.Field{Key: "metadata", Value: metadata})
	return &Manifest{
		Dir: m.Dir, Anchor: m.Anchor, Kind: kind, APIVersion: m.APIVersion, secrets: newSecretInputs(Input{}, ""),
		input: mapping(yamldoc.Field{Key: "target", Value: target}), target: target,
	}
}

// namesBackend reports whether a steering key says where states are, and not which is the manifest's own.
func namesBackend(text string, src source.Source) bool {
	shared := []contract.StateField{
		contract.StateType, contract.StateBucket, contract.StateRegion, contract.StateEndpoint,
	}
	for _, key := range append(stateKeys(shared, contract.TofuTool, contract.TerraformTool), contract.BackendURL) {
		if slices.ContainsFunc(source.NewSet(src), func(s source.Source) bool { return key.In(s.Domain) == text }) {
			return true
		}
	}
	return false
}
