package sets

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/upstream/fieldpath"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// link is a reference, and where its value comes from.
type link struct {
	reference schema.Reference
	producer  *member
	path      fieldpath.Path
	// isSensitive says that the producer's schema calls the value so, or is not there to ask.
	isSensitive bool

	// values are known without any state, if the path leads into a manifest.
	values []schema.Value
	// err says why the reference can have no value.
	err error
}

// problem words a cause as a problem of the reference's own manifest.
func (l *link) problem(cause error) error {
	return fmt.Errorf("%s: %s.valueFrom: %w", l.reference.Position, l.reference.Path, cause)
}

func (s *Set) linkReferences(m *member) {
	for _, reference := range m.about.Links.References {
		l := &link{reference: reference}
		m.links = append(m.links, l)
		l.path, l.err = pathOf(reference)
		if reference.Kind == "" || reference.Name == "" {
			continue
		}
		l.producer = s.find(reference.Kind, cmp.Or(reference.Env, m.env), reference.Name)
		if l.producer != m || l.path.InOutputs() != nil {
			edge := graph.Edge{On: l.producer.node, Why: reference.Path, Where: reference.Position}
			s.graph.Link(m.node, edge)
		}
	}
}

func pathOf(r schema.Reference) (fieldpath.Path, error) {
	switch {
	case r.Name == "":
		return nil, fault.Invalid("it names no resource: add name")
	case r.Kind == "":
		return nil, fault.Invalid("it names no kind, and the field has no usual one: add kind")
	case r.FieldPath == "" && len(r.Paths) > 1:
		return nil, fault.Invalid("add a fieldPath, which may be %s", strings.Join(r.Paths, " or "))
	case r.FieldPath == "":
		const format = "add a fieldPath, such as status.outputs.NAME: 'planton explain %s' lists them"
		return nil, fault.Invalid(format, r.Kind)
	}
	path, err := fieldpath.Parse(r.FieldPath)
	if err == nil && path.IsMany() && !r.InList {
		const format = "%s is a whole list, and the field takes one value: write an index for the *"
		return nil, fault.Invalid(format, r.FieldPath)
	}
	return path, err
}

// find returns a member, or else stands one in for a resource outside the set.
func (s *Set) find(kind, env, name string) *member {
	k := keyOf(kind, env, name)
	if found := cmp.Or(s.byKey[k], s.outside[k]); found != nil {
		return found
	}
	m := &member{kind: kind, env: env, name: name, hint: s.nearMiss(kind, env, name)}
	m.node = s.graph.Add(graph.Node{Label: m.label(), IsOutside: true})
	s.outside[k] = m
	return m
}

func (s *Set) linkRelationships(m *member) {
	for _, r := range m.about.Links.Relationships {
		env := cmp.Or(r.Env, m.env)
		other := s.byKey[keyOf(r.Kind, env, r.Name)]
		switch {
		case other == m:
		case other != nil:
			why := cmp.Or(r.Type, "a relationship")
			s.graph.Link(m.node, graph.Edge{On: other.node, Why: why, Where: r.Position})
		case !s.IsAlone():
			const format = "%s: %s %s is not in the set, and is taken to exist%s"
			s.report.Noticef(format, r.Position, r.Kind, r.Name, s.nearMiss(r.Kind, env, r.Name))
		}
	}
}

// nearMiss suggests the member that may have been meant by one that the set lacks.
func (s *Set) nearMiss(kind, env, name string) string {
	const mostHints = 100 // each looks at every member, and nobody reads more
	s.hints++
	if s.hints > mostHints {
		return ""
	}
	wanted := keyOf(kind, env, name)
	var names []string
	for _, m := range s.members {
		k := m.key
		if k.slug == wanted.slug && (k.kind == wanted.kind || k.env == wanted.env) {
			return fmt.Sprintf("; did you mean %s?", m.label())
		}
		if k.kind == wanted.kind && k.env == wanted.env {
			names = append(names, m.name)
		}
	}
	return spelling.Suggest(name, names)
}
