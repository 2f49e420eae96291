package sets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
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
			edge := graph.Edge{On: l.producer.node, Why: reference.Path, Where: reference.Position.String()}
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
	m := &member{kind: kind, env: env, name: name}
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
			s.graph.Link(m.node, graph.Edge{On: other.node, Why: why, Where: r.Position.String()})
		case !s.IsAlone():
			const format = "%s: %s %s is not in the set, and is taken to exist%s"
			s.report.Noticef(format, r.Position, r.Kind, r.Name, s.nearMiss(r.Kind, env, r.Name))
		}
	}
}

// nearMiss suggests the member that may have been meant by one that the set lacks.
func (s *Set) nearMiss(kind, env, name string) string {
	wanted := keyOf(kind, env, name)
	var names []string
	for _, m := range s.members {
		k := keyOf(m.kind, m.env, m.name)
		if k.slug == wanted.slug && (k.kind == wanted.kind || k.env == wanted.env) {
			return fmt.Sprintf("; did you mean %s?", m.label())
		}
		if k.kind == wanted.kind && k.env == wanted.env {
			names = append(names, m.name)
		}
	}
	return spelling.Suggest(name, names)
}

// settleLinks checks a member's references against their producers, and finds the values that need no state.
func (s *Set) settleLinks(m *member, why purpose) {
	for _, l := range m.links {
		settled := *l
		settled.follow(nil)
		m.settled = append(m.settled, &settled)
		isRefused := why.isStrict && m.isPicked || why.staysIn && settled.producer == nil
		if settled.err == nil || !isRefused || errors.Is(settled.err, errElsewhere) {
			continue
		}
		if s.IsAlone() && errors.Is(settled.err, fault.ErrInvalid) {
			settled.err = fmt.Errorf("%s\n  %w", manifest.NothingResolves(l.reference), settled.err)
		}
		m.complain(l.problem(settled.err))
	}
}

// errElsewhere marks a reference that fails for a problem that is reported with its producer.
var errElsewhere = errors.New("the manifest that it refers to has a problem")

// follow checks a link. If its path is another reference in the producer's spec, the link becomes that one.
func (l *link) follow(followed []*link) {
	if l.err != nil {
		return
	}
	l.err = l.checkPath()
	if l.err != nil || l.path.InOutputs() != nil {
		return
	}
	for _, next := range l.producer.links {
		if !l.path.StartsWith(fieldpath.Split(next.reference.Path)) {
			continue
		}
		if slices.Contains(followed, next) {
			l.err = fault.Invalid("%s of %s refers back to itself", l.path, l.producer.label())
			return
		}
		if next.path.IsMany() {
			l.err = fault.Invalid("%s of %s is a whole list of another's: refer to that", l.path, l.producer.label())
			return
		}
		l.producer = next.producer
		l.path = next.path
		l.err = next.err
		l.follow(append(followed, next))
		return
	}
	l.values, l.err = l.valuesInManifest()
}

func (l *link) checkPath() error {
	producer := l.producer
	if producer.isOutside() && l.path.InOutputs() == nil {
		return fault.Invalid("%s is not in the set, and only its manifest has %s%s\n  %s",
			producer.label(), l.path, producer.hint, nameItToo)
	}
	if producer.about.Schema == nil {
		l.isSensitive = l.isSensitive || producer.isOutside()
		return producer.lost
	}
	isSensitive, err := producer.about.Schema.CheckPath(l.path)
	if err != nil {
		return fault.Invalid("in %s %s, %w", producer.kind, producer.resource.Ref().Tag, err)
	}
	l.isSensitive = l.isSensitive || isSensitive
	return producer.lost
}

const nameItToo = "Name that manifest with -f too; --only picks what is deployed"

func (l *link) valuesInManifest() (values []schema.Value, _ error) {
	if !l.producer.isSound() {
		return nil, errElsewhere
	}
	effective := l.producer.about.Effective
	texts, err := fieldpath.OfDocument(effective.Target).Find(l.path)
	if err != nil {
		return nil, fault.Invalid("%s of %s %w", l.path, l.producer.label(), err)
	}
	for _, text := range texts {
		isSecret := l.isSensitive || slices.Contains(effective.Secrets, text)
		values = append(values, schema.Value{Text: text, Secret: isSecret})
	}
	return values, nil
}
